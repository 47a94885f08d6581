// gRPC through Penstock, between the client and the server of @grpc/grpc-js.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";

import { startPenstock, waitUntil } from "./harness.js";

function method(name, requestStream, responseStream) {
  const serialize = (value) => Buffer.from(JSON.stringify(value));
  const deserialize = (bytes) => JSON.parse(bytes);
  return {
    path: `/test.Words/${name}`,
    requestStream,
    responseStream,
    requestSerialize: serialize,
    requestDeserialize: deserialize,
    responseSerialize: serialize,
    responseDeserialize: deserialize,
  };
}

const service = {
  echo: method("echo", false, false),
  scarce: method("scarce", false, false),
  fail: method("fail", false, false),
  spell: method("spell", false, true),
  join: method("join", true, false),
  chat: method("chat", true, true),
};

function metadata(entries) {
  const made = new grpc.Metadata();
  for (const [name, value] of Object.entries(entries)) made.set(name, value);
  return made;
}

async function startServer(t) {
  const state = { cancelled: 0 };
  const server = new grpc.Server();
  server.addService(service, {
    echo(call, answer) {
      call.sendMetadata(metadata({ "x-client": call.metadata.get("x-forwarded-for")[0] }));
      answer(null, call.request, metadata({ "x-sum-bin": Buffer.from([0, 255]) }));
    },
    scarce: (call, answer) => answer(null, call.request),
    fail: (call, answer) => answer({ code: grpc.status.NOT_FOUND, details: "no café here" }),
    spell(call) {
      for (const letter of call.request) {
        if (letter === "!") return call.emit("error", { code: grpc.status.ABORTED });
        call.write(letter);
      }
      call.end();
    },
    join(call, answer) {
      let joined = "";
      call.on("data", (word) => (joined += word)).on("end", () => answer(null, joined));
    },
    chat(call) {
      call.on("data", (word) => call.write(word.toUpperCase())).on("end", () => call.end());
      call.on("cancelled", () => state.cancelled++);
    },
  });
  const bind = promisify(server.bindAsync.bind(server));
  state.port = await bind("127.0.0.1:0", grpc.ServerCredentials.createInsecure());
  state.stop = () => server.forceShutdown();
  t.after(state.stop);
  return state;
}

// The first message and the last status of a call that answers with one message.
async function outcome(start) {
  let call;
  const value = new Promise((resolve) => (call = start((error, message) => resolve(message))));
  const head = once(call, "metadata").then(([fields]) => fields);
  const [status] = await once(call, "status");
  return { ...status, head, value: await value };
}

test("gRPC", async (suite) => {
  const server = await startServer(suite);
  const penstock = await startPenstock(suite, {
    upstream: { url: `http://127.0.0.1:${server.port}`, http2: true },
    rules: [
      {
        name: "scarce",
        conditions: { path: service.scarce.path },
        strategy: "token_bucket",
        limit: 1,
        interval: "1h",
      },
    ],
  });
  const Client = grpc.makeGenericClientConstructor(service, "Words");
  const client = new Client(new URL(penstock.url).host, grpc.credentials.createInsecure(), {
    "grpc.enable_http_proxy": 0,
  });
  suite.after(() => client.close());

  await suite.test("a unary call has its metadata, message and trailers", async () => {
    const large = "x".repeat(1_000_000);
    const answer = await outcome((done) => client.echo(large, done));
    assert.equal(answer.code, grpc.status.OK);
    assert.ok(answer.value === large);
    assert.deepEqual((await answer.head).get("x-client"), ["127.0.0.1"]);
    assert.deepEqual(answer.metadata.get("x-sum-bin"), [Buffer.from([0, 255])]);
  });

  await suite.test("more calls than a connection has streams each get their own answer", async () => {
    const numbers = [...Array(250).keys()].map(String);
    const echo = promisify(client.echo.bind(client));
    await echo("first");
    assert.deepEqual(await Promise.all(numbers.map((number) => echo(number))), numbers);
  });

  await suite.test("a server streams", async () => {
    assert.deepEqual(await client.spell("abc").toArray(), ["a", "b", "c"]);
  });

  await suite.test("a client streams", async () => {
    const answer = await outcome((done) => {
      const call = client.join(done);
      for (const word of ["a", "b", "c"]) call.write(word);
      return call.end();
    });
    assert.equal(answer.value, "abc");
  });

  await suite.test("both stream, in turns", async () => {
    const call = client.chat();
    for (const word of ["one", "two"]) {
      call.write(word);
      assert.deepEqual(await once(call, "data"), [word.toUpperCase()]);
    }
    const [status] = await once(call.end(), "status");
    assert.equal(status.code, grpc.status.OK);
  });

  await suite.test("an error keeps its code and text, before or after messages", async () => {
    const answer = await outcome((done) => client.fail("a", done));
    assert.equal(answer.code, grpc.status.NOT_FOUND);
    assert.equal(answer.details, "no café here");
    await assert.rejects(client.spell("a!").toArray(), { code: grpc.status.ABORTED });
  });

  await suite.test("a cancelled call is cancelled at the server", async () => {
    const call = client.chat();
    call.write("one");
    await once(call, "data");
    const before = server.cancelled;
    const failure = once(call, "error");
    call.cancel();
    assert.equal((await failure)[0].code, grpc.status.CANCELLED);
    await waitUntil("the server to hear of it", () => server.cancelled > before);
  });

  await suite.test("a limited call is told how long to hold back", async () => {
    assert.equal((await outcome((done) => client.scarce("a", done))).code, grpc.status.OK);
    const refusal = await outcome((done) => client.scarce("a", done));
    assert.equal(refusal.code, grpc.status.RESOURCE_EXHAUSTED);
    const pushback = Number(refusal.metadata.get("grpc-retry-pushback-ms")[0]);
    assert.ok(pushback > 3_500_000 && pushback <= 3_600_000, `${pushback}`);
  });

  await suite.test("a server that stops fails its streams, and is then unavailable", async () => {
    const call = client.chat();
    call.write("one");
    await once(call, "data");
    const failure = once(call, "error");
    server.stop();
    assert.notEqual((await failure)[0].code, grpc.status.OK);
    assert.equal((await outcome((done) => client.echo("a", done))).code, grpc.status.UNAVAILABLE);
  });
});
