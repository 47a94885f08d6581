// The JSON Schema, under a real validator.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import Ajv from "ajv";
import { parse } from "yaml";

import { temporaryFolder } from "./harness.js";

const schema = JSON.parse(execFileSync(process.env.PENSTOCK, ["schema"]));
const validate = new Ajv({ strictTypes: false }).compile(schema);

test("it accepts every shipped config", () => {
  const root = fileURLToPath(new URL("../../config", import.meta.url));
  const files = readdirSync(root, { recursive: true }).filter(
    (name) => /(?<!\.test)\.yaml$/.test(name) && !name.startsWith("prometheus"),
  );
  assert.ok(files.length >= 3);
  for (const name of files) {
    const config = parse(readFileSync(join(root, name), "utf8"), { merge: true });
    assert.ok(validate(config), `${name}: ${JSON.stringify(validate.errors)}`);
  }
});

test("it agrees with the loader", (t) => {
  const file = join(temporaryFolder(t), "penstock.yaml");
  const rule = (keys) => `rules: [{name: a, ${keys}}]`;
  const limit = (keys) => rule(`limit: 5, interval: 1m, ${keys}`);
  for (const [valid, text] of [
    [true, limit("strategy: tokenBucket, bucket_size: 9")],
    [true, limit("limit_by: [ip, header.X-Key]")],
    [true, rule("limit: '${N:-5}', interval: 60")],
    [true, limit("conditions: {any: [{method: [GET, PUT]}, {not: {path: {glob: /a/*}}}]}")],
    [true, "trusted_proxies: [private, 192.0.2.0/24]"],
    [false, "wokers: 2"],
    [false, "timeouts: {idle: soon}"],
    [false, "rules: [{limit: 5, interval: 1m}]"],
    [false, rule("limit: 5")],
    [false, rule("limit: 0, interval: 1m")],
    [false, rule("action: deny, limit: 5")],
    [false, limit("strategy: fastest")],
    [false, limit("conditions: {paht: /a}")],
    [false, limit("conditions: {path: {begins: /a}}")],
  ]) {
    writeFileSync(file, `upstream: http://127.0.0.1:3000\n${text}\n`);
    assert.equal(validate(parse(readFileSync(file, "utf8"))), valid, text);
    assert.equal(spawnSync(process.env.PENSTOCK, ["check", "-c", file]).status === 0, valid, text);
  }
});
