// Upstreams over TLS and HTTP/2, played by Node's own servers.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import https from "node:https";
import net from "node:net";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import test from "node:test";
import tls from "node:tls";
import WebSocket, { WebSocketServer } from "ws";

import { startPenstock, temporaryFolder, waitUntil } from "./harness.js";

function certificate(t, name) {
  const folder = temporaryFolder(t);
  const [key, file] = [join(folder, "key"), join(folder, "cert")];
  const options = `-x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=${name}`;
  execFileSync("openssl", ["req", ...options.split(" "), "-keyout", key, "-out", file], { stdio: "pipe" });
  return { key: readFileSync(key), cert: readFileSync(file), file };
}

// Serves until the test ends. Returns the server, with its `url` and the `sockets` that it took.
async function serve(t, server) {
  server.sockets = [];
  server.on("connection", (socket) => server.sockets.push(socket.on("error", () => {})));
  server.on("stream", (stream) => stream.on("error", () => {}));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    server.sockets.forEach((socket) => socket.destroy());
  });
  server.url = `${server instanceof tls.Server ? "https" : "http"}://127.0.0.1:${server.address().port}`;
  return server;
}

async function front(t, upstream, env) {
  const penstock = await startPenstock(t, { workers: 1, upstream }, env);
  penstock.ask = async (path = "/", body = undefined) => {
    const request = http.request(penstock.url + path, { method: body ? "POST" : "GET", agent: false });
    const [response] = await once(request.end(body), "response");
    return `${response.statusCode} ${await text(response)}`;
  };
  penstock.logs = (words) => waitUntil(`"${words}" in the log`, () => penstock.log.includes(words));
  return penstock;
}

const describe = (req, res) => res.end(`${req.httpVersion} ${req.socket.servername || "unnamed"}`);
const echo = async (req, res) => res.end(await buffer(req).catch(() => ""));

test("an https upstream is verified against ca_file, or else the system's authorities", async (t) => {
  const own = certificate(t, "IP:127.0.0.1");
  const { url, sockets } = await serve(t, https.createServer(own, describe));
  const trusting = await front(t, { url, tls: { ca_file: own.file } });
  assert.equal(await trusting.ask(), "200 1.1 unnamed");
  assert.equal(await trusting.ask(), "200 1.1 unnamed");
  assert.equal(sockets.length, 1);

  const system = { SSL_CERT_FILE: own.file };
  assert.match(await (await front(t, url, system)).ask(), /^200/);
  const foreign = { url, tls: { ca_file: certificate(t, "IP:127.0.0.1").file } };
  for (const wary of [await front(t, url), await front(t, foreign, system)]) {
    assert.match(await wary.ask(), /^502/);
    await wary.logs(`${url}: the certificate is not trusted`);
  }
});

test("the certificate must be for the URL's host, or for server_name", async (t) => {
  const own = certificate(t, "DNS:app.test");
  const { url } = await serve(t, https.createServer(own, describe));
  const naming = (server_name) => front(t, { url, host: "app.test", tls: { ca_file: own.file, server_name } });
  assert.equal(await (await naming("app.test")).ask(), "200 1.1 app.test");
  for (const penstock of [await naming(undefined), await naming("other.test")]) {
    assert.match(await penstock.ask(), /^502/);
    await penstock.logs("mismatch");
  }
});

test("with TLS, HTTP/2 comes by ALPN, and a WebSocket still goes over HTTP/1.1", async (t) => {
  const own = certificate(t, "IP:127.0.0.1");
  const server = await serve(t, http2.createSecureServer({ ...own, allowHTTP1: true }, describe));
  new WebSocketServer({ server }).on("connection", (socket) => socket.send("hello"));
  const penstock = await front(t, { url: server.url, http2: true, tls: { ca_file: own.file } });
  assert.equal(await penstock.ask(), "200 2.0 unnamed");
  const socket = new WebSocket(penstock.url.replace("http", "ws"));
  assert.equal(String(await once(socket, "message").then(([message]) => message)), "hello");
  socket.terminate();
});

test("WebSockets eject no endpoint that speaks only HTTP/2", async (t) => {
  const own = certificate(t, "IP:127.0.0.1");
  const urls = [];
  for (const name of "ab") urls.push((await serve(t, http2.createSecureServer(own, (_, res) => res.end(name)))).url);
  const penstock = await front(t, { urls, http2: true, tls: { ca_file: own.file } });
  for (let count = 0; count < 12; ++count) await once(new WebSocket(penstock.url.replace("http", "ws")), "error");
  assert.deepEqual([await penstock.ask(), await penstock.ask()].sort(), ["200 a", "200 b"]);
  assert.doesNotMatch(penstock.log, /ejected/);
});

test("an upstream that does not speak HTTP/2 is 502, and the log says why", async (t) => {
  const own = certificate(t, "IP:127.0.0.1");
  const clear = await serve(t, http.createServer(describe));
  const secure = await serve(t, tls.createServer(own));
  for (const upstream of [{ url: clear.url }, { url: secure.url, tls: { ca_file: own.file } }]) {
    const penstock = await front(t, { ...upstream, http2: true });
    assert.match(await penstock.ask(), /^502/);
    await penstock.logs("HTTP/2");
  }
});

for (const [limit, connections] of [[100, 1], [2, 15]]) {
  test(`30 requests at once take ${connections} connection(s) at ${limit} streams each`, async (t) => {
    const held = [];
    const server = await serve(t, http2.createServer({ settings: { maxConcurrentStreams: limit } }));
    server.on("request", (req, res) => {
      if (held.push([req, res]) === 30) held.forEach((pair) => echo(...pair));
    });
    const penstock = await front(t, { url: server.url, http2: true });
    const bodies = Array.from({ length: 30 }, (_, index) => `body ${index}`);
    const answers = await Promise.all(bodies.map((body) => penstock.ask("/", body)));
    assert.deepEqual(answers, bodies.map((body) => `200 ${body}`));
    assert.equal(server.sockets.length, connections);
  });
}

test("a refused POST is sent again, but not for ever, and a reset one is not", async (t) => {
  const { NGHTTP2_REFUSED_STREAM, NGHTTP2_INTERNAL_ERROR } = http2.constants;
  const seen = { "/twice": 0, "/always": 0, "/reset": 0 };
  const server = await serve(t, http2.createServer());
  server.on("request", (req, res) => {
    if (++seen[req.url] > 2 && req.url === "/twice") return echo(req, res);
    req.stream.close(req.url === "/reset" ? NGHTTP2_INTERNAL_ERROR : NGHTTP2_REFUSED_STREAM);
  });
  const penstock = await front(t, { url: server.url, http2: true });
  assert.equal(await penstock.ask("/twice", "pay"), "200 pay");
  assert.match(await penstock.ask("/always", "pay"), /^502/);
  assert.match(await penstock.ask("/reset", "pay"), /^502/);
  assert.deepEqual(seen, { "/twice": 3, "/always": 6, "/reset": 1 });
});

test("a POST beyond a GOAWAY moves to a new connection, while an earlier one finishes", async (t) => {
  let first;
  const server = await serve(t, http2.createServer());
  server.on("request", (req, res) => {
    if (!first) first = [req, res];
    else if (req.stream.session === first[0].stream.session) req.stream.session.goaway(0, 1);
    else echo(req, res);
  });
  const penstock = await front(t, { url: server.url, http2: true });
  const early = penstock.ask("/", "early");
  await waitUntil("the first request", () => first);
  assert.equal(await penstock.ask("/", "late"), "200 late");
  echo(...first);
  assert.equal(await early, "200 early");
  assert.equal(server.sockets.length, 2);
});

// Passes bytes on to the server, until a test closes or mutes one of its sockets.
function relayTo(t, server) {
  const relay = net.createServer((socket) => {
    const onward = net.connect(server.address().port, "127.0.0.1");
    socket.pipe(onward.on("error", () => {})).pipe(socket);
  });
  return serve(t, relay);
}

test("when a connection is lost, its GET is sent again and its POST is not", async (t) => {
  const seen = [];
  const server = await serve(t, http2.createServer());
  const relay = await relayTo(t, server);
  server.on("request", (req, res) => {
    if (seen.push(req.method) === 2) relay.sockets[0].destroy();
    if (seen.length > 2) res.end("again");
  });
  const penstock = await front(t, { url: relay.url, http2: true });
  const [get, post] = await Promise.all([penstock.ask(), penstock.ask("/", "pay")]);
  assert.equal(get, "200 again");
  assert.match(post, /^502/);
  assert.deepEqual(seen.sort(), ["GET", "GET", "POST"]);
});

test("a connection that has fallen silent is replaced", async (t) => {
  const relay = await relayTo(t, await serve(t, http2.createServer(describe)));
  const penstock = await front(t, { url: relay.url, http2: true, timeouts: { upstream: "1s" } });
  assert.match(await penstock.ask(), /^200/);
  relay.sockets[0].unpipe();
  assert.match(await penstock.ask(), /^504/);
  assert.match(await penstock.ask(), /^200/);
});

test("a large POST goes to the next HTTP/2 endpoint if the first is not trusted", async (t) => {
  const [foreign, own] = [certificate(t, "IP:127.0.0.1"), certificate(t, "IP:127.0.0.1")];
  const urls = [];
  for (const each of [foreign, own]) urls.push((await serve(t, http2.createSecureServer(each, echo))).url);
  const penstock = await front(t, { urls, http2: true, tls: { ca_file: own.file } });
  const body = randomBytes(2_000_000).toString("hex");
  assert.ok((await penstock.ask("/", body)) === `200 ${body}`);
  await penstock.logs(`${urls[0]} is ejected: the certificate is not trusted`);
});

test("health checks go over TLS and HTTP/2", async (t) => {
  const own = certificate(t, "IP:127.0.0.1");
  const statuses = [503, 200];
  const urls = [];
  for (const index of [0, 1]) {
    const answer = (req, res) => res.writeHead(statuses[index]).end(String(index));
    urls.push((await serve(t, http2.createSecureServer(own, answer))).url);
  }
  const health = { path: "/up", interval: "100ms" };
  const penstock = await front(t, { urls, health, http2: true, tls: { ca_file: own.file } });
  await penstock.logs(`${urls[0]} is ejected: it fails its health checks; it answered 503`);
  assert.deepEqual([await penstock.ask(), await penstock.ask()], ["200 1", "200 1"]);
  statuses[0] = 204;
  await penstock.logs(`${urls[0]} is back`);
});
