// What only HTTP/2 can do, or can get wrong.

#include "support/http2.hpp"

#include <csignal>
#include <future>
#include <vector>

#include "support/fixture.hpp"

namespace penstock::support {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::uint32_t no_error = 0;
constexpr std::uint32_t protocol_error = 1;
constexpr std::uint32_t internal_error = 2;
constexpr std::uint32_t refused_stream = 7;

Fields one(const std::string& name, const std::string& value) {
  return {{{name, value}}};
}

Fields with_pseudo(const std::string& name, const std::string& value) {
  Fields block = request_block("GET", "/");
  for (auto& line : block.lines) {
    line.second = line.first == name ? value : line.second;
  }
  return block;
}

// Frames by hand, for what nghttp2 will not send.
enum class Type : char { headers = 1, reset = 3, settings = 4, ping = 6, more = 9 };
constexpr char end_stream = 1;
constexpr char end_headers = 4;

std::string number(std::size_t value, int size = 4) {
  std::string bytes;
  while (size-- > 0) {
    bytes += static_cast<char>(value >> (8 * size));
  }
  return bytes;
}

std::string frame(Type type, int flags, int stream, const std::string& payload) {
  return number(payload.size(), 3) + static_cast<char>(type) + static_cast<char>(flags) +
         number(stream) + payload;
}

const std::string preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(Type::settings, 0, 0, "");
// GET, http, / and the authority `a`.
const std::string packed_get = "\x82\x86\x84\x01\x01"s + "a";

std::string get_frame(int stream) {
  return frame(Type::headers, end_stream | end_headers, stream, packed_get);
}

class Http2Client : public ProxyTest {
 protected:
  // The status, or 0 for a reset.
  static int outcome(Http2& client, const Fields& block) {
    const Http2::Stream stream = client.open(block);
    return client.await_close(stream) == no_error ? client.read(stream).status : 0;
  }

  Message forwarded(Http2& client, const Fields& block) {
    const Http2::Stream stream = client.open(block);
    Message request = upstream.serve();
    EXPECT_EQ(client.read(stream).body, "ok");
    return request;
  }

  // Sends without reading. Penstock must end the connection, and go on serving others.
  template <typename Frames>
  void expect_flood_ends(const std::string& opening, Frames frames_for) {
    const std::size_t memory = penstock->peak_resident_bytes();
    Connection client = connect();
    std::string bytes = preface + opening;
    for (int stream = 1; stream < 20'000; stream += 2) {
      bytes += frames_for(stream);
    }
    client.offer(bytes);
    client.read_to_end();
    EXPECT_LT(penstock->peak_resident_bytes(), memory + std::size_t{16} * 1024 * 1024);
    EXPECT_EQ(connect().ask(get()).status, 403);
  }

  const std::string deny_all = "rules: [{name: closed, action: deny}]";
};

TEST_F(Http2Client, ThePrefaceMayComeAByteAtATime) {
  start();
  const Connection client = connect();
  client.trickle(preface + get_frame(1));
  EXPECT_EQ(upstream.serve().fields["Host"], "a");
  const Connection old_client = connect();
  old_client.trickle(request_head("PRIME", "/"));
  EXPECT_EQ(upstream.serve().method, "PRIME");
}

TEST_F(Http2Client, AHeadBecomesWhatHttp1Expects) {
  start();
  Http2 client(connect());
  const Fields more{
      {{"cookie", "a=1"}, {"te", "trailers"}, {"cookie", "b=2"}, {"host", "API.test"}}};
  const Message request = forwarded(client, request_block("POST", "/", more));
  EXPECT_THAT(request.fields.all("Cookie"), ElementsAre("a=1; b=2"));
  EXPECT_THAT(request.fields.all("Host"), ElementsAre("API.test"));
  EXPECT_EQ(request.fields["TE"], "trailers");
  EXPECT_EQ(request.fields["Content-Length"], "0");
}

TEST_F(Http2Client, AnAnswerLosesItsConnectionsFieldsAndGainsADate) {
  start();
  Http2 client(connect());
  const Http2::Stream stream = client.open(request_block("GET", "/"));
  // nghttp2 would reset the stream at any of these, or at a capital letter.
  upstream.serve(
      response_head(200, chunked + "Connection: close\r\nKeep-Alive: 1\r\nX-Own: A\r\n") +
      last_chunk);
  const Message response = client.read(stream);
  EXPECT_THAT(response.fields.lines, testing::Contains(testing::Pair("x-own", "A")));
  EXPECT_TRUE(response.fields.has("date"));
}

TEST_F(Http2Client, AnnouncedTrailersSurviveADeclaredLength) {
  start();
  Http2 client(connect());
  const Http2::Stream stream = client.open(
      request_block("POST", "/", {{{"content-length", "2"}, {"trailer", "x-sum"}}}), true);
  client.send_body(stream, "ab");
  client.end_body(stream, {{{"x-sum", "1"}, {"x-forwarded-for", "192.0.2.1"}}});
  const Message request = upstream.serve();
  EXPECT_EQ(request.body, "ab");
  EXPECT_THAT(request.trailers.lines, ElementsAre(testing::Pair("x-sum", "1")));
}

TEST_F(Http2Client, NothingCanBeSmuggledIntoHttp1) {
  start();
  Http2 client(connect());
  std::vector<Fields> blocks{
      with_pseudo(":method", "GET /hidden"),
      with_pseudo(":method", "GET\r\n"),
      with_pseudo(":method", ""),
      with_pseudo(":path", "/ HTTP/1.1\r\nX-A: /"),
      with_pseudo(":path", "/a b"),
      with_pseudo(":path", "/a\tb"),
      with_pseudo(":path", "/a\x7f"),
      with_pseudo(":path", "http://other.test/"),
      with_pseudo(":path", "/a/../b"),
      with_pseudo(":path", "*"),
      with_pseudo(":path", ""),
      with_pseudo(":scheme", "other"),
      with_pseudo(":authority", "api.test\r\nX-A: 1"),
      with_pseudo(":authority", "user@api.test"),
      with_pseudo(":authority", "api.test/a"),
      {{{":method", "GET"}, {":scheme", "http"}, {":path", "/"}}},
      {{{":method", "CONNECT"}, {":authority", "api.test:443"}}},
  };
  for (const Fields& more : {
           one("x-a", "1\r\nX-B: 2"),
           one("x-a", "1\nX-B: 2"),
           one("x-a", "1\r"),
           one("x-a", "1\0002"s),
           one("x-a", " 1"),
           one("x-a: 1\r\nx-b", "2"),
           one("x a", "1"),
           one("x-a:", "1"),
           one("", "1"),
           one(":path", "/other"),
           one(":protocol", "websocket"),
           one("host", "other.test"),
           one("transfer-encoding", "chunked"),
           one("connection", "upgrade"),
           one("upgrade", "websocket"),
           one("te", "gzip"),
           one("content-length", "5"),
           one("content-length", "+0"),
           Fields{{{"host", "api.test"}, {"host", "other.test"}}},
       }) {
    blocks.push_back(request_block("GET", "/", more));
  }
  for (const Fields& block : blocks) {
    SCOPED_TRACE(testing::PrintToString(block.lines));
    ASSERT_NO_THROW(EXPECT_THAT(outcome(client, block), testing::AnyOf(0, 400)));
  }
  EXPECT_EQ(forwarded(client, request_block("GET", "/last")).target, "/last");
}

TEST_F(Http2Client, ABodyThatBeliesItsLengthIsNeverCompleted) {
  start();
  Http2 client(connect());
  for (const std::string& body : {"1234"s, "12345" + get("/hidden")}) {
    const Http2::Stream stream =
        client.open(request_block("POST", "/", one("content-length", "5")), true);
    Connection& server = upstream.next();
    client.send_body(stream, body);
    client.end_body(stream);
    EXPECT_THROW(server.read(), Closed);
    server.close();
  }
  expect_nothing_forwarded();
}

TEST_F(Http2Client, AMalformedTrailerLeavesItsRequestIncomplete) {
  start();
  Http2 client(connect());
  const Http2::Stream stream = client.open(request_block("POST", "/"), true);
  Connection& server = upstream.next();
  client.end_body(stream, one("x-a", "1\r\n\r\n" + get("/hidden")));
  EXPECT_EQ(client.read(stream).status, 400);
  EXPECT_THROW(server.read(), Closed);
}

TEST_F(Http2Client, OversizedHeadsAreRefusedAndTheConnectionGoesOn) {
  start();
  Http2 client(connect());
  const auto padded = [](std::size_t lines, std::size_t size) {
    return request_block("GET", "/", {{lines, {"x-padding", std::string(size, 'p')}}});
  };
  EXPECT_EQ(outcome(client, padded(66, 987)), 431);
  EXPECT_EQ(outcome(client, padded(1001, 1)), 431);
  // A byte each on the wire, from the table.
  EXPECT_EQ(outcome(client, padded(900, 1000)), 431);
  EXPECT_EQ(outcome(client, request_block("GET", "/" + std::string(16'384, 'a'))), 414);
  EXPECT_EQ(forwarded(client, padded(65, 987)).fields.all("x-padding").size(), 65U);
}

TEST_F(Http2Client, StalledStreamsHoldUpNoOther) {
  start();
  Http2 client(connect());
  const std::string large(std::size_t{32} << 20, 'x');
  const Http2::Stream unread = client.open(request_block("GET", "/"));
  Connection& sender = upstream.next();
  sender.read();
  const auto download = std::async(std::launch::async, [&] { return sender.offer(ok(large)); });
  client.read_head(unread);

  const Http2::Stream unheard = client.open(request_block("POST", "/"), true);
  Connection& deaf = upstream.next();
  const auto upload = std::async(std::launch::async,
                                 [&] { EXPECT_THROW(client.send_body(unheard, large), Closed); });
  wait_until("the window to close", [&] { return client.window(unheard) == 0; });

  // The test's upstream would pick the stalled upload's connection.
  Connection taken = std::move(deaf);
  taken.read_head();
  EXPECT_EQ(forwarded(client, request_block("GET", "/other")).target, "/other");
  client.close();
}

TEST_F(Http2Client, TheWindowGrowsForAnUploadThatIsBeingRead) {
  start();
  Http2 client(connect());
  const Http2::Stream stream = client.open(request_block("POST", "/"), true);
  Connection& server = upstream.next();
  server.read_head();
  const std::string piece(32'768, 'x');
  for (int i = 0; i < 64; ++i) {
    client.send_body(stream, piece);
    server.read_body(piece.size());
  }
  EXPECT_GT(client.window(stream), 1 << 20);
  EXPECT_LT(client.window(stream), 5 << 20);
}

TEST_F(Http2Client, AResetCancelsOnlyItsOwnExchange) {
  start();
  Http2 client(connect());
  const Http2::Stream kept = client.open(request_block("GET", "/kept"));
  Connection& kept_server = upstream.next();
  kept_server.read();
  const Http2::Stream dropped = client.open(request_block("GET", "/dropped"));
  Connection& dropped_server = upstream.next();
  dropped_server.read();
  client.reset(dropped);
  EXPECT_EQ(dropped_server.read_to_end(), "");
  kept_server.send(ok());
  EXPECT_EQ(client.read(kept).status, 200);
}

TEST_F(Http2Client, AnUploadThatGoesOnAfterItsAnswerIsResetWithoutAnError) {
  start(deny_all);
  Http2 client(connect());
  const Http2::Stream stream = client.open(request_block("POST", "/"), true);
  EXPECT_EQ(client.read(stream).status, 403);
  EXPECT_EQ(client.await_close(stream), no_error);
}

TEST_F(Http2Client, AStreamThatGetsNoWindowTimesOutOnABusyConnection) {
  start("timeouts: {send: 300ms}");
  Http2 client(connect());
  const Http2::Stream stream = client.open(request_block("GET", "/"));
  Connection& server = upstream.next();
  server.read();
  server.offer(ok(std::string(300'000, 'x')));
  wait_until("the stream's end", [&] {
    client.ping();
    return client.is_closed(stream);
  });
  EXPECT_EQ(client.await_close(stream), internal_error);
}

TEST_F(Http2Client, PingsDoNotKeepAnIdleConnectionAlive) {
  start("timeouts: {idle: 300ms}");
  Http2 client(connect());
  forwarded(client, request_block("GET", "/"));
  const std::jthread pinger([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(Milliseconds(20))) {
      client.ping();
    }
  });
  EXPECT_EQ(client.await_goaway(), no_error);
  client.await_end();
}

TEST_F(Http2Client, AHeadThatNeverEndsGets408AndAFirstOneThatNeverComesAClose) {
  start("timeouts: {header: 300ms}");
  Connection silent = connect();
  silent.send(preface);
  Connection slow = connect();
  slow.send(preface + frame(Type::headers, end_stream, 1, packed_get));
  silent.read_to_end();
  EXPECT_THAT(slow.read_to_end(), HasSubstr("head did not arrive in time"));
}

TEST_F(Http2Client, ADrainSaysGoAwayAndLetsStreamsFinish) {
  start();
  Http2 client(connect());
  const Http2::Stream stream = client.open(request_block("GET", "/"));
  Connection& server = upstream.next();
  server.read();
  penstock->signal(SIGTERM);
  EXPECT_EQ(client.await_goaway(), no_error);
  server.send(ok("late"));
  EXPECT_EQ(client.read(stream).body, "late");
  EXPECT_EQ(penstock->wait(), 0);
}

TEST_F(Http2Client, AHundredStreamsRunAtOnceAndNoMore) {
  start();
  Connection client = connect();
  std::string bytes = preface;
  for (int stream = 1; stream <= 201; stream += 2) {
    bytes += get_frame(stream);
  }
  client.send(bytes);
  for (int i = 0; i < 100; ++i) {
    upstream.next().read();
  }
  for (std::string seen; !seen.ends_with(frame(Type::reset, 0, 201, number(refused_stream)));) {
    seen += client.read_bytes(1);
  }
  expect_nothing_forwarded();
}

TEST_F(Http2Client, StreamsCountAgainstTheConnectionLimit) {
  start("limits: {connections: 8}");
  Http2 heavy(connect());
  for (int i = 0; i < 8; ++i) {
    heavy.open(request_block("GET", "/"));
    upstream.next().read();
  }
  EXPECT_EQ(heavy.await_close(heavy.open(request_block("GET", "/"))), refused_stream);
  Http2 light(connect("127.0.0.2"));
  forwarded(light, request_block("GET", "/"));
}

TEST_F(Http2Client, AFloodOfResetsEndsItsConnection) {
  start(deny_all);
  expect_flood_ends("", [](int stream) {
    return get_frame(stream) + frame(Type::reset, 0, stream, number(protocol_error));
  });
}

TEST_F(Http2Client, AFloodOfProvokedResetsEndsItsConnection) {
  start(deny_all);
  expect_flood_ends("", [](int stream) {
    return frame(Type::headers, end_stream | end_headers, stream, "\x82");
  });
}

TEST_F(Http2Client, AFloodOfContinuationsEndsItsConnection) {
  start(deny_all);
  expect_flood_ends(frame(Type::headers, end_stream, 1, packed_get),
                    [](int /*stream*/) { return frame(Type::more, 0, 1, ""); });
}

TEST_F(Http2Client, AFloodOfPingsEndsItsConnection) {
  start(deny_all);
  expect_flood_ends("", [](int /*stream*/) { return frame(Type::ping, 0, 0, "12345678"); });
}

class Http2Upstream : public ProxyTest {
 protected:
  void SetUp() override { start("upstream: {url: '" + upstream.url() + "', http2: true}"); }

  Http2 accept() { return Http2(upstream.accept(), Http2::Role::server); }
};

TEST_F(Http2Upstream, AHeadThatEndsItsStreamStaysOne) {
  Http2 client(connect());
  const Http2::Stream stream = client.open(request_block("POST", "/", one("te", "trailers")));
  Http2 server = accept();
  const Http2::Stream served = server.accept();
  const Http2::Head request = server.read(served);
  EXPECT_TRUE(request.ends_stream);
  EXPECT_EQ(request.fields["te"], "trailers");
  server.send_head(served, {{{":status", "200"}, {"grpc-status", "5"}}}, false);
  const Http2::Head response = client.read(stream);
  EXPECT_TRUE(response.ends_stream);
  EXPECT_EQ(response.fields["grpc-status"], "5");
  EXPECT_FALSE(response.fields.has("content-length"));

  Connection old_client = connect();
  old_client.send(get());
  server.send_head(server.accept(), one(":status", "200"), false);
  EXPECT_EQ(old_client.read().fields["Content-Length"], "0");
}

TEST_F(Http2Upstream, AnEmptyHostBecomesTheEndpoints) {
  const Connection client = connect();
  client.send("GET / HTTP/1.1\r\nHost:\r\n\r\n");
  Http2 server = accept();
  EXPECT_EQ("http://" + server.read(server.accept()).fields["host"], upstream.url());
}

TEST_F(Http2Upstream, NothingCanBeSmuggledToAnHttp1Client) {
  Connection client = connect();
  client.send(get());
  Http2 server = accept();
  for (const Fields& block :
       {Fields{{{":status", "200"}, {"x-a", "1\r\nSet-Cookie: a=1"}}},
        Fields{{{":status", "200"}, {"transfer-encoding", "chunked"}}},
        Fields{{{":status", "200"}, {"content-length", "5"}}}, one(":status", "200 OK\r\n"),
        one(":status", "099"), one(":status", "101")}) {
    SCOPED_TRACE(testing::PrintToString(block.lines));
    server.send_head(server.accept(), block, false);
    EXPECT_EQ(client.read().status, 502);
    client.send(get());
  }
}

}  // namespace
}  // namespace penstock::support
