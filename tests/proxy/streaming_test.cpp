// Bodies, events and tunnels in motion, and the timeouts and limits that end them.

#include <algorithm>
#include <atomic>
#include <future>
#include <random>
#include <vector>

#include "support/routes.hpp"

namespace penstock::support {
namespace {

using testing::AnyOf;
using testing::StartsWith;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

// A prime size, so that no buffer's worth of bytes can be lost or repeated unnoticed.
const std::string& block() {
  static const std::string bytes = [] {
    std::string random(65'521, '\0');
    std::minstd_rand generator;
    for (char& byte : random) {
      byte = static_cast<char>(generator());
    }
    return random;
  }();
  return bytes;
}

// Sends blocks from another thread, for as long as the peer takes them.
class Pump {
 public:
  Pump(const Connection& connection, std::size_t blocks, bool in_chunks = false)
      : finished_(std::async(std::launch::async, [this, &connection, blocks, in_chunks] {
          const std::string piece = in_chunks ? chunk(block()) : block();
          while (sent_ < blocks && connection.offer(piece)) {
            ++sent_;
          }
          return sent_ == blocks && (!in_chunks || connection.offer(last_chunk));
        })) {}

  std::size_t blocks_sent_when_stalled() const {
    for (std::size_t seen = std::string::npos; std::exchange(seen, sent_) != sent_;) {
      std::this_thread::sleep_for(Milliseconds(100));
    }
    return sent_;
  }

  bool sent_all() { return finished_.get(); }

 private:
  std::atomic<std::size_t> sent_ = 0;
  std::future<bool> finished_;
};

std::string length_of(std::size_t blocks) {
  return content_length(blocks * block().size());
}

// About 64 MiB. The kernel's buffers can grow to hold 36.
constexpr std::size_t many_blocks = 1024;

class LargeBody : public RouteTest {
 protected:
  void SetUp() override { start(); }

  void expect_flow(const Connection& from, Connection& to, bool in_chunks) {
    const std::size_t memory = penstock->peak_resident_bytes();
    Pump pump(from, many_blocks, in_chunks);
    EXPECT_LT(pump.blocks_sent_when_stalled(), many_blocks * 3 / 4);
    for (std::size_t i = 0; i < many_blocks; ++i) {
      ASSERT_TRUE(to.read_body(block().size()) == block()) << "block " << i;
    }
    EXPECT_EQ(to.read_body(), "");
    EXPECT_TRUE(pump.sent_all());
    // An HTTP/2 stream's window grows to 4 MiB.
    EXPECT_LT(penstock->peak_resident_bytes(), memory + (route().has_http2() ? 24 : 8) * mebibyte);
  }
};
PENSTOCK_TEST_OVER(extreme_routes(), LargeBody);

TEST_P(LargeBody, AnUploadWaitsForItsReaderAndLeavesMemoryFlat) {
  for (const std::string& framing : {length_of(many_blocks), chunked}) {
    auto [client, server, head] = begin(request_head("POST", "/", framing));
    expect_flow(client, server, framing == chunked);
    server.send(ok());
    EXPECT_EQ(client.read().status, 200);
  }
}

TEST_P(LargeBody, ADownloadWaitsForItsReaderAndLeavesMemoryFlat) {
  for (const std::string& framing : {length_of(many_blocks), chunked}) {
    auto [client, server, head] = begin(get());
    server.send(response_head(200, framing));
    client.read_head();
    expect_flow(server, client, framing == chunked);
  }
}

TEST_P(LargeBody, AnEarlyAnswerReachesAClientThatIsStillUploading) {
  for (const bool upstream_closes : {false, true}) {
    SCOPED_TRACE(upstream_closes ? "the upstream closes" : "the upstream stops reading");
    auto [client, server, head] = begin(request_head("POST", "/", length_of(many_blocks)));
    const Pump pump(client, many_blocks);
    pump.blocks_sent_when_stalled();
    server.send(response_head(413, content_length(9)) + "too large");
    if (upstream_closes) {
      server.close();
    }
    const Message response = client.read();
    EXPECT_EQ(response.status, 413);
    EXPECT_EQ(response.body, "too large");
    server.close();
  }
}

using Streaming = RouteTest;
PENSTOCK_TEST_OVER(every_route(), Streaming);

using Http1Streaming = ProxyTest;

TEST_P(Streaming, BodiesLargerThanEveryWindowArriveWholeWithTheirTrailers) {
  start();
  std::string body;
  while (body.size() < 2 * mebibyte) {
    body += block();
  }
  const std::string framed = chunk(body) + "0\r\nX-Sum: 1\r\n\r\n";
  Connection client = connect();
  const auto asking = std::async(std::launch::async, [&] {
    const Message response = client.ask(request_head("POST", "/", chunked) + framed);
    EXPECT_TRUE(response.body == body);
    EXPECT_EQ(response.trailers["X-Sum"], "1");
  });
  const Message request = upstream.serve(response_head(200, chunked) + framed);
  EXPECT_TRUE(request.body == body);
  EXPECT_EQ(request.trailers["X-Sum"], "1");
}

TEST_P(Streaming, AHeadAndEachEventArePassedOnAsTheyCome) {
  start();
  auto [client, server, head] = begin(get("/events"));
  server.send(response_head(200, "Content-Type: text/event-stream\r\n" + chunked));
  EXPECT_EQ(client.read_head().fields["Content-Type"], "text/event-stream");
  for (const std::string event : {"data: 1\n\n", "data: 2\n\n"}) {
    server.send(chunk(event));
    EXPECT_EQ(client.read_body(event.size()), event);
  }
  server.send(last_chunk);
  EXPECT_EQ(client.read_body(), "");
}

TEST_P(Streaming, BodiesFlowBothWaysAtOnce) {
  start();
  auto [client, server, head] = begin(request_head("POST", "/echo", chunked));
  server.send(response_head(200, chunked));
  client.read_head();
  for (const std::string word : {"one", "two", "three"}) {
    client.send(chunk(word));
    server.send(chunk(server.read_body(word.size())));
    EXPECT_EQ(client.read_body(word.size()), word);
  }
  client.send(last_chunk);
  EXPECT_EQ(server.read_body(), "");
  server.send(last_chunk);
  EXPECT_EQ(client.read_body(), "");
}

TEST_F(Http1Streaming, TheRestOfAnAnsweredUploadIsNeverTakenForARequest) {
  start();
  auto [client, server, head] =
      begin(request_head("POST", "/", content_length(get("/hidden").size())));
  server.send(ok("early"));
  EXPECT_EQ(client.read().body, "early");
  // Nor may another client's request be taken for that rest.
  Exchange other = begin(get("/other"));
  EXPECT_NE(&other.server, &server);
  server.close();
  client.offer(get("/hidden"));
  expect_nothing_forwarded();
}

TEST_P(Streaming, A429ReachesAClientThatReadsOnlyAfterItsUpload) {
  start(quota_of(1));
  pass(get());
  EXPECT_EQ(connect().ask(with_body("POST", std::string(8 * mebibyte, 'b'))).status, 429);
  expect_nothing_forwarded();
}

TEST_P(Streaming, A429DoesNotWaitForTheBodyNorAskForIt) {
  start(quota_of(1));
  pass(get());
  for (const std::string expect : {"", "Expect: 100-continue\r\n"}) {
    EXPECT_EQ(connect().ask(request_head("POST", "/", expect + length_of(1))).status, 429);
  }
}

TEST_P(Streaming, AClientThatHasGoneClosesItsUpstreamRequest) {
  start();
  for (const auto leave : {&Connection::close, &Connection::reset}) {
    Exchange waiting = begin(get());
    (waiting.client.*leave)();
    EXPECT_EQ(waiting.server.read_to_end(), "");
  }
}

TEST_P(Streaming, AClientThatLeavesAQuietStreamClosesItsUpstreamRequest) {
  start();
  auto [client, server, head] = begin(get("/events"));
  server.send(response_head(200, chunked));
  client.read_head();
  client.close();
  // A FIN may be a half-close. After the head, only a further event can show that it was not.
  wait_until("the upstream request to close", [&end = server] { return !end.offer(chunk(":\n")); });
  expect_nothing_forwarded();
}

TEST_P(Streaming, ACutOffUploadNeverLooksWhole) {
  start();
  for (const std::string& beginning : {request_head("POST", "/", content_length(10)) + "part",
                                       request_head("POST", "/", chunked) + chunk("part")}) {
    auto [client, server, head] = begin(beginning);
    EXPECT_EQ(server.read_body(4), "part");
    client.finish_sending();
    EXPECT_THROW(server.read_body(), Closed);
  }
}

TEST_F(Http1Streaming, AbandonedExchangesLeaveNoDescriptorOpen) {
  start();
  pass(get(), ok("ok", "Connection: close\r\n"));
  const std::size_t descriptors = penstock->open_descriptors();
  for (int i = 0; i < 20; ++i) {
    connect().send("GET / HT");
    connect().ask("nonsense\r\n\r\n");
    begin(request_head("POST", "/", chunked));
    open_tunnel().client.reset();
  }
  upstream.hang_up();
  EXPECT_NO_THROW(wait_until("descriptors to close",
                             [&] { return penstock->open_descriptors() <= descriptors; }));
}

using WebSocket = ProxyTest;

TEST_F(WebSocket, TheHandshakePassesAndSoDoBytesThatCameWithIt) {
  start();
  auto [client, server, head] = begin(
      get("/socket",
          "Connection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\nSec-WebSocket-Key: k\r\n") +
      "hello");
  EXPECT_THAT(head.fields["Upgrade"], testing::StrCaseEq("websocket"));
  EXPECT_THAT(head.fields["Connection"], testing::StrCaseEq("upgrade"));
  EXPECT_EQ(head.fields["Sec-WebSocket-Key"], "k");
  server.send(response_head(101, websocket + "Sec-WebSocket-Accept: a\r\n") + "welcome");
  const Message response = client.read_head();
  EXPECT_EQ(response.status, 101);
  EXPECT_EQ(response.fields["Upgrade"], "websocket");
  EXPECT_THAT(response.fields["Connection"], testing::StrCaseEq("upgrade"));
  EXPECT_EQ(response.fields["Sec-WebSocket-Accept"], "a");
  EXPECT_EQ(client.read_bytes(7), "welcome");
  EXPECT_EQ(server.read_bytes(5), "hello");
}

TEST_F(WebSocket, OneDirectionFlowsWhileTheOtherIsStalled) {
  start();
  auto [client, server, head] = open_tunnel();
  const std::size_t memory = penstock->peak_resident_bytes();
  Pump pump(server, many_blocks);
  EXPECT_LT(pump.blocks_sent_when_stalled(), many_blocks * 3 / 4);
  client.send("ping");
  EXPECT_EQ(server.read_bytes(4), "ping");
  for (std::size_t i = 0; i < many_blocks; ++i) {
    ASSERT_TRUE(client.read_bytes(block().size()) == block()) << "block " << i;
  }
  EXPECT_TRUE(pump.sent_all());
  EXPECT_LT(penstock->peak_resident_bytes(), memory + 8 * mebibyte);
}

TEST_F(WebSocket, EachSidesLastBytesAndItsCloseReachTheOther) {
  start();
  auto [client, server, head] = open_tunnel();
  client.send("goodbye");
  client.finish_sending();
  EXPECT_EQ(server.read_to_end(), "goodbye");
  server.send("farewell");
  server.close();
  EXPECT_EQ(client.read_to_end(), "farewell");
}

TEST_F(WebSocket, ARefusedHandshakeOpensNoWayPastTheRules) {
  start("rules: [{name: private, action: deny, conditions: {path: /admin}}]");
  auto [client, server, head] = begin(get("/socket", websocket) + get("/admin"));
  server.send(ok("no socket here"));
  EXPECT_EQ(client.read().body, "no socket here");
  client.finish_sending();
  EXPECT_THAT(client.read_to_end(), AnyOf("", StartsWith("HTTP/1.1 403")));
  expect_nothing_forwarded();
}

class Timeouts : public RouteTest {
 protected:
  void start_with_short(const std::string& timeout) {
    start("timeouts: {" + timeout + ": 500ms}");
    stopwatch_ = {};
  }

  void expect_it_was_waited_for() const { EXPECT_GE(stopwatch_.elapsed(), Milliseconds(450)); }

  // Takes small steps for twice as long as a timeout of a second.
  template <typename Step>
  static void creep(Step step) {
    for (int i = 0; i < 20; ++i) {
      std::this_thread::sleep_for(Milliseconds(100));
      step();
    }
  }

 private:
  Stopwatch stopwatch_;
};
PENSTOCK_TEST_OVER(extreme_routes(), Timeouts);

using Http1Timeouts = Timeouts;

TEST_F(Http1Timeouts, HeaderBoundsAWholeHeadHoweverItProgresses) {
  start_with_short("header");
  Connection client = connect();
  client.send("GET / HTTP/1.1\r\nX-Slow: ");
  wait_until("the head to time out",
             [&] { return client.has_input() || client.descriptor() < 0 || !client.offer("a"); });
  EXPECT_THAT(client.read_to_end(), AnyOf("", StartsWith("HTTP/1.1 408")));
  expect_it_was_waited_for();
}

TEST_F(Http1Timeouts, BlankLinesDoNotKeepAConnectionAlive) {
  start_with_short("header: 500ms, idle");
  const Connection client = connect();
  wait_until("the connection to close", [&] { return !client.offer("\r\n"); });
  expect_it_was_waited_for();
}

TEST_F(Http1Timeouts, AClientThatNeverSpeaksIsClosed) {
  start_with_short("header: 500ms, idle");
  EXPECT_THAT(connect().read_to_end(), AnyOf("", StartsWith("HTTP/1.1 408")));
  expect_it_was_waited_for();
}

TEST_P(Timeouts, IdleClosesAKeptConnectionWithoutAWord) {
  start_with_short("idle");
  EXPECT_EQ(idle_client().read_to_end(), "");
  expect_it_was_waited_for();
}

TEST_P(Timeouts, BodyEndsAStalledUpload) {
  start_with_short("body");
  auto [client, server, head] = begin(request_head("POST", "/", chunked) + chunk("part"));
  EXPECT_EQ(client.read().status, 408);
  expect_it_was_waited_for();
  EXPECT_THROW(server.read_body(), Closed);
}

TEST_P(Timeouts, SendEndsADownloadThatNobodyReads) {
  start_with_short("send");
  auto [client, server, head] = begin(get());
  server.send(response_head(200, length_of(many_blocks)));
  EXPECT_FALSE(Pump(server, many_blocks).sent_all());
  expect_it_was_waited_for();
  EXPECT_THROW(client.read(), Closed);
}

TEST_P(Timeouts, UpstreamCutsOffAStalledAnswer) {
  start_with_short("upstream");
  auto [client, server, head] = begin(get());
  server.send(response_head(200, chunked) + chunk("part"));
  EXPECT_THROW(client.read(), Closed);
  expect_it_was_waited_for();
}

TEST_P(Timeouts, UpstreamEndsAnUploadThatItDoesNotRead) {
  start_with_short("upstream");
  auto [client, server, head] = begin(request_head("POST", "/", length_of(many_blocks)));
  const Pump pump(client, many_blocks);
  EXPECT_EQ(client.read().status, 504);
  expect_it_was_waited_for();
}

TEST_F(Http1Timeouts, AnUpstreamMaySetItsOwn) {
  start("upstream: {url: '" + upstream.url() + "', timeouts: {upstream: 300ms}}");
  EXPECT_EQ(connect().ask(get()).status, 504);
}

TEST_F(Http1Timeouts, TunnelClosesBothEndsOfAQuietOne) {
  start_with_short("tunnel");
  auto [client, server, head] = open_tunnel();
  EXPECT_EQ(client.read_to_end(), "");
  expect_it_was_waited_for();
  EXPECT_EQ(server.read_to_end(), "");
}

TEST_F(Http1Timeouts, TransfersThatProgressAreNeverCut) {
  start("timeouts: {header: 1s, body: 1s, send: 1s, upstream: 1s, idle: 1s, tunnel: 1s}");
  Exchange upload = begin(request_head("POST", "/", chunked));
  Exchange download = begin(get());
  download.server.send(response_head(200, chunked));
  Exchange tunnel = open_tunnel();
  creep([&] {
    upload.client.send(chunk("u"));
    download.server.send(chunk("d"));
    tunnel.server.send("t");
  });
  upload.client.send(last_chunk);
  download.server.send(last_chunk);
  tunnel.client.send("still here");
  EXPECT_EQ(upload.server.read_body(), std::string(20, 'u'));
  upload.server.send(ok());
  EXPECT_EQ(upload.client.read().status, 200);
  EXPECT_EQ(download.client.read().body, std::string(20, 'd'));
  EXPECT_EQ(tunnel.server.read_bytes(10), "still here");
}

// The kernel's buffers hide a slow reader's progress from a writer that only waits for room.
TEST_P(Timeouts, SlowReadersAreNeverCut) {
  start("timeouts: {body: 1s, send: 1s, upstream: 1s}");
  Exchange upload = begin(request_head("POST", "/", length_of(many_blocks)));
  Exchange download = begin(get());
  download.server.send(response_head(200, length_of(many_blocks)));
  download.client.read_head();
  Pump up(upload.client, many_blocks);
  Pump down(download.server, many_blocks);
  std::size_t left = many_blocks;
  const auto read_a_block = [&] {
    upload.server.read_body(block().size());
    download.client.read_body(block().size());
    --left;
  };
  creep(read_a_block);
  while (left > 0) {
    read_a_block();
  }
  EXPECT_TRUE(up.sent_all());
  EXPECT_TRUE(down.sent_all());
}

TEST_F(Http1Timeouts, ASlowAnswerAndAQuietTunnelOutlastTheClientsTimeouts) {
  start("timeouts: {header: 1s, body: 1s, send: 1s, idle: 1s}");
  Exchange waiting = begin(with_body("POST", "a"));
  waiting.server.read_body();
  Exchange tunnel = open_tunnel();
  std::this_thread::sleep_for(Milliseconds(2000));
  waiting.server.send(ok());
  EXPECT_EQ(waiting.client.read().status, 200);
  tunnel.client.send("ping");
  EXPECT_EQ(tunnel.server.read_bytes(4), "ping");
}

class ConnectionLimit : public RouteTest {
 protected:
  void SetUp() override { start("limits: {connections: 8}"); }

  Exchange begin_upload(const std::string& from) {
    return begin(request_head("POST", "/", content_length(1)), from);
  }

  static void expect_completes(Exchange& upload) {
    upload.client.send("a");
    EXPECT_EQ(upload.server.read_body(), "a");
    upload.server.send(ok());
    EXPECT_EQ(upload.client.read().status, 200);
  }
};
PENSTOCK_TEST_OVER(extreme_routes(), ConnectionLimit);

TEST_P(ConnectionLimit, IdleConnectionsMakeRoomFirst) {
  Exchange busy = begin_upload("127.0.0.1");
  std::vector<Connection> idle;
  idle.reserve(20);
  for (int i = 0; i < 20; ++i) {
    idle.push_back(idle_client());
  }
  EXPECT_EQ(idle.front().read_to_end(), "");
  expect_completes(busy);
}

TEST_P(ConnectionLimit, ThenTheHeaviestClientLosesItsSlowest) {
  Exchange light = begin_upload("127.0.0.2");
  std::vector<Exchange> heavy;
  heavy.reserve(20);
  for (int i = 0; i < 20; ++i) {
    heavy.push_back(begin_upload("127.0.0.3"));
  }
  EXPECT_EQ(pass(get(), ok(), "127.0.0.4").response.status, 200);
  const auto is_open = [](Exchange& upload) {
    return !upload.client.has_input() && upload.client.descriptor() >= 0;
  };
  wait_until("the limit to hold",
             [&] { return std::count_if(heavy.begin(), heavy.end(), is_open) < 8; });
  expect_completes(light);
}

}  // namespace
}  // namespace penstock::support
