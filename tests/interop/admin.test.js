// The admin API's answers, held to docs/openapi.yaml by a real validator.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";

import Ajv from "ajv/dist/2020.js";
import { parse } from "yaml";

import { listen, startPenstock, waitUntil } from "./harness.js";

const token = "a-token-for-these-tests";
const api = parse(readFileSync(new URL("../../docs/openapi.yaml", import.meta.url), "utf8"));

// So that a member which the file leaves out is an error too.
function close(schema) {
  if (schema?.properties) schema.additionalProperties ??= false;
  if (schema && typeof schema === "object") Object.values(schema).forEach(close);
}
close(api.components.schemas);

const ajv = new Ajv({ strict: false });
const resolve = (part) => part.$ref?.split("/").slice(1).reduce((node, name) => node[name], api) ?? part;

function check(holder, type, value) {
  const { schema } = resolve(holder).content[type];
  const validate = ajv.compile({ ...schema, components: api.components });
  assert.ok(validate(value), `${JSON.stringify(validate.errors)} in ${JSON.stringify(value)}`);
}

test("every operation answers as the file says", async (t) => {
  const url = `http://127.0.0.1:${await listen(t, createServer((_, response) => response.end()))}`;
  const penstock = await startPenstock(t, {
    admin: { address: "127.0.0.1:0", token },
    upstream: url,
    upstreams: [{ name: "other", url, conditions: { path: "/other" }, max_concurrency: "adaptive" }],
    identity: { header: { name: "X-User", from: ["127.0.0.1"] } },
    rules: [
      { name: "moved", action: "redirect", location: "/new", conditions: { path: "/old" } },
      { name: "trial", action: "deny", dry_run: true },
      { name: "unused", action: "deny", enabled: false },
      { name: "users", limit: 1, interval: "1d", limit_by: "user_id", ban: "1h" },
      { name: "addresses", limit: 9, interval: "1d" },
    ],
  });

  const untried = new Set(
    Object.entries(api.paths).flatMap(([path, item]) => Object.keys(item).map((method) => `${method} ${path}`)),
  );
  async function call(method, target, body, status = 200) {
    const [path, query] = target.split("?");
    const operation = api.paths[path][method];
    untried.delete(`${method} ${path}`);
    if (body) check(operation.requestBody, "application/json", body);
    for (const name of new URLSearchParams(query).keys()) {
      assert.ok(operation.parameters.some((each) => resolve(each).name === name), name);
    }
    const response = await fetch(penstock.admin + target, {
      method,
      headers: operation.security ? {} : { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    });
    assert.equal(response.status, status, target);
    const type = response.headers.get("content-type").split(";")[0];
    const answer = await (type === "application/json" ? response.json() : response.text());
    check(operation.responses[status] ?? operation.responses.default, type, answer);
    return answer;
  }

  const draft = "{name: draft, priority: -1, limit: 1, interval: 1h}";
  const reports = ["/healthz", "/readyz", "/metrics", "/api/status", "/api/timeline", "/api/timeline?span=1h",
    "/api/rules", "/api/upstreams", "/api/clients?by=stopped&limit=5", "/api/refusals?outcome=limited&user=alice",
    "/api/quotas?ip=127.0.0.1&user=alice", "/api/blocks"];
  for (const target of reports) await call("get", target);
  await call("post", "/api/preview", { draft });

  for (const headers of [{}, { "x-user": "alice" }, { "x-user": "alice" }]) {
    await (await fetch(penstock.url, { headers })).text();
  }
  await waitUntil("the refusal", async () => (await call("get", "/api/refusals")).refusals.length === 1);
  await call("post", "/api/reload");
  await call("post", "/api/blocks", { user: "alice", for: "5m" });
  for (const target of reports) await call("get", target);
  assert.equal((await call("post", "/api/preview", { draft })).report.requests, 3);
  assert.equal((await call("post", "/api/preview", { draft: "{" })).ok, false);
  for (const path of ["/old", "/other"]) {
    await call("post", "/api/explain", { url: path, headers: ["A: b"], user: "bob", claims: ["a=b"] });
  }
  await call("post", "/api/keys/show", { rule: "users", key: ["alice"] });
  await call("post", "/api/keys/reset", { rule: "users", key: ["alice"] });
  await call("delete", "/api/blocks?user=alice");
  await call("delete", "/api/blocks?user=alice", undefined, 404);
  assert.deepEqual([...untried], []);
});
