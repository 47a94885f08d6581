// HTTP/2 over TLS, from clients that others wrote: curl, nghttp, h2load and Chromium.

/* global location */

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { WebSocketServer } from "ws";

import { launchChromium } from "./chromium.js";
import { listen, startPenstock, temporaryFolder } from "./harness.js";

function application(request, response) {
  if (request.url === "/echo") return request.pipe(response);
  response.setHeader("Set-Cookie", ["a=1", "b=2"]);
  response.setHeader("Content-Type", "text/plain");
  request.resume().on("end", () => response.end(JSON.stringify(request.headers)));
}

test("over HTTP/2", async (suite) => {
  const cwd = temporaryFolder(suite);
  const run = async (command) => {
    const [program, ...words] = command.split(" ");
    return (await promisify(execFile)(program, words, { cwd, timeout: 20_000 })).stdout;
  };
  await run(
    "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test " +
      "-addext subjectAltName=IP:127.0.0.1 -out cert.pem -keyout key.pem",
  );
  const large = randomBytes(8 << 20);
  writeFileSync(join(cwd, "large"), large);

  const server = createServer(application);
  new WebSocketServer({ server }).on("connection", (socket) => socket.send("welcome"));
  const penstock = await startPenstock(suite, {
    listen: {
      address: "127.0.0.1:0",
      tls: { cert_file: join(cwd, "cert.pem"), key_file: join(cwd, "key.pem") },
    },
    upstream: `http://127.0.0.1:${await listen(suite, server)}`,
    rules: [
      {
        name: "scarce",
        conditions: { path: "/scarce" },
        strategy: "token_bucket",
        limit: 100,
        interval: "30d",
      },
    ],
  });
  const url = `https://127.0.0.1:${new URL(penstock.url).port}`;
  const curl = "curl -sS --noproxy * --cacert cert.pem -w %{http_version},%{http_code} -o got";

  await suite.test("curl sends and receives a large body at once", async () => {
    assert.equal(await run(`${curl} -T large ${url}/echo`), "2,200");
    assert.ok(readFileSync(join(cwd, "got")).equals(large));
  });

  await suite.test("nghttp is told to continue, and can send trailers", async () => {
    const log = await run(`nghttp -nv --expect-continue --trailer x-sum:1 -d cert.pem ${url}/`);
    assert.match(log, /:status: 100[^]*:status: 200/);
  });

  await suite.test("h2load's streams are limited exactly", async () => {
    const report = await run(`h2load -n 1000 -c 4 -m 16 ${url}/scarce`);
    assert.match(report, /Application protocol: h2/);
    assert.match(report, /status codes: 100 2xx, 0 3xx, 900 4xx, 0 5xx/);
  });

  await suite.test("curl hears a refusal in the middle of its upload", async () => {
    assert.equal(await run(`${curl} -T large ${url}/scarce`), "2,429");
  });

  await suite.test("Chromium browses, uploads, and opens a WebSocket beside it", async (t) => {
    const browser = await launchChromium();
    t.after(() => browser.close());
    const page = await browser.newPage({ ignoreHTTPSErrors: true });
    await page.goto(url.replace("127.0.0.1", "site.test"));
    const seen = await page.evaluate(async () => {
      const post = (path) => fetch(path, { method: "POST", body: new Uint8Array(4 << 20) });
      const socket = new WebSocket(`wss://${location.host}/`);
      return {
        greeting: await new Promise((resolve) => (socket.onmessage = ({ data }) => resolve(data))),
        protocol: performance.getEntriesByType("navigation")[0].nextHopProtocol,
        headers: await (await post("/")).json(),
        refusal: (await post("/scarce")).status,
      };
    });
    assert.equal(seen.greeting, "welcome");
    assert.equal(seen.protocol, "h2");
    assert.equal(seen.headers.via, "2 penstock");
    assert.equal(seen.headers.cookie, "a=1; b=2");
    assert.equal(seen.headers["x-forwarded-proto"], "https");
    assert.equal(seen.refusal, 429);
  });
});
