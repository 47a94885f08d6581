// The pool, the safe retry, and upstreams that fail or misbehave.

#include <system_error>
#include <vector>

#include "support/routes.hpp"

namespace penstock::support {
namespace {

using testing::HasSubstr;
using testing::Not;

using Pool = ProxyTest;

TEST_F(Pool, OneConnectionServesClientAfterClient) {
  start();
  pass(get());
  pass(get("/", "Connection: close\r\n"));
  pass("GET / HTTP/1.0\r\n\r\n");
  pass(get(), response_head(200, chunked) + chunk("a") + last_chunk);
  pass(get(), response_head(500, content_length(0)));
  pass(with_body("PUT", "a"));
  EXPECT_EQ(upstream.connections_accepted(), 1U);
}

TEST_F(Pool, ParallelRequestsEachGetTheirOwnAnswer) {
  start();
  Exchange slow = begin(get("/slow"));
  EXPECT_EQ(pass(get("/fast"), ok("fast")).response.body, "fast");
  slow.server.send(ok("slow"));
  EXPECT_EQ(slow.client.read().body, "slow");
}

TEST_F(Pool, AConnectionThatTheUpstreamWillCloseIsNotReused) {
  start();
  for (const std::string& response :
       {ok("ok", "Connection: close\r\n"), "HTTP/1.0 200 OK\r\n" + content_length(2) + "\r\nok"}) {
    auto [client, server, head] = begin(get());
    server.send(response);
    EXPECT_NE(client.read().fields["Connection"], "close");
    EXPECT_EQ(server.read_to_end(), "");
  }
}

TEST_F(Pool, AnIdleConnectionIsDroppedAsSoonAsTheUpstreamClosesIt) {
  start();
  auto [client, server, head] = begin(get());
  server.send(ok());
  client.read();
  server.finish_sending();
  EXPECT_EQ(server.read_to_end(), "");
  EXPECT_EQ(pass(with_body("POST", "a")).response.status, 200);
}

TEST_F(Pool, APostIsNotRiskedOnAConnectionThatHasLongBeenIdle) {
  start();
  pass(get());
  std::this_thread::sleep_for(Milliseconds(1500));
  pass(with_body("POST", "a"));
  EXPECT_EQ(upstream.connections_accepted(), 2U);
}

TEST_F(Pool, AnUpstreamMayBeNamed) {
  // Many systems list ::1 first for `localhost`. Hold that port too, and refuse on it.
  Descriptor refusing;
  try {
    refusing = bound_socket("::1", upstream.port());
  } catch (const std::system_error& error) {
    ASSERT_NE(error.code(), std::errc::address_in_use);
  }
  start("upstream: http://localhost:" + std::to_string(upstream.port()));
  EXPECT_EQ(pass(get()).response.status, 200);
}

class Retry : public RouteTest {
 protected:
  // Sends a request on a pooled connection, whose upstream reads it all and then fails.
  Connection failing(const std::string& request, const std::string& last_words = "") {
    pass(get(), ok(), "127.0.0.2");
    auto [client, server, head] = begin(request);
    server.read_body();
    server.send(last_words);
    server.close();
    return std::move(client);
  }
};
PENSTOCK_TEST_OVER(every_client(), Retry);

using Http1Retry = Retry;

TEST_P(Retry, AnIdempotentRequestIsSentAgainAndChargedOnce) {
  start(quota_of(10));
  Connection client = failing(get("/again"));
  EXPECT_EQ(upstream.serve().target, "/again");
  const Message response = client.read();
  EXPECT_EQ(response.status, 200);
  EXPECT_EQ(response.fields["X-RateLimit-Remaining"], "9");
  EXPECT_EQ(pass(get()).response.fields["X-RateLimit-Remaining"], "8");
}

TEST_P(Retry, ASmallBodyIsSentAgainWhole) {
  start();
  Connection client = failing(with_body("PUT", "the same"));
  EXPECT_EQ(upstream.serve().body, "the same");
  EXPECT_EQ(client.read().status, 200);
}

TEST_P(Retry, ASecondFailureIs502) {
  start();
  Connection client = failing(get());
  upstream.next().reset();
  EXPECT_EQ(client.read().status, 502);
  expect_nothing_forwarded();
}

TEST_P(Retry, APostNeverArrivesTwice) {
  start();
  for (const std::string& request : {with_body("POST", "pay"), request_head("POST", "/"),
                                     with_body("PATCH", "add"), request_head("BREW", "/")}) {
    EXPECT_EQ(failing(request).read().status, 502) << request;
    expect_nothing_forwarded();
  }
}

TEST_P(Retry, NothingIsSentAgainOnceAByteHasComeBack) {
  start();
  EXPECT_EQ(failing(get(), "HTT").read().status, 502);
  expect_nothing_forwarded();
}

TEST_P(Retry, ABodyThatIsNoLongerHeldIsNotSentAgain) {
  start();
  pass(get());
  const std::string part(65'536, 'b');
  constexpr std::size_t parts = 128;
  auto [client, server, head] =
      begin(request_head("PUT", "/", content_length(parts * part.size())));
  for (std::size_t i = 0; i < parts; ++i) {
    client.send(part);
    server.read_body(part.size());
  }
  server.close();
  EXPECT_EQ(client.read().status, 502);
  expect_nothing_forwarded();
}

TEST_F(Http1Retry, ASilentUpstreamIs504AndIsNotAskedAgain) {
  start("timeouts: {upstream: 1s}");
  pass(get());
  const Stopwatch stopwatch;
  auto [client, server, head] = begin(get());
  EXPECT_EQ(client.read().status, 504);
  EXPECT_GE(stopwatch.elapsed(), Milliseconds(900));
  EXPECT_EQ(server.read_to_end(), "");
  expect_nothing_forwarded();
}

TEST_F(Http1Retry, RetriesRunOutWhenFailureIsTheRule) {
  start();
  constexpr int failures = 300;
  int retried = 0;
  for (int i = 0; i < failures; ++i) {
    Connection client = failing(get());
    for (const Stopwatch stopwatch; !client.has_input() && stopwatch.elapsed() < patience;) {
      if (upstream.next_within(Milliseconds(1)) != nullptr) {
        upstream.serve();
        ++retried;
      }
    }
    ASSERT_THAT(client.read().status, testing::AnyOf(200, 502));
  }
  EXPECT_GT(retried, 0);
  EXPECT_LT(retried, failures);
}

using BadUpstream = ProxyTest;

TEST_F(BadUpstream, ADeadOneIs502UntilItComesUp) {
  start_alone();
  const Message response = connect().ask(with_body("POST", "a"));
  EXPECT_EQ(response.status, 502);
  EXPECT_EQ(response.fields["Content-Type"], "application/problem+json");
  EXPECT_THAT(response.body, Not(HasSubstr("127.0.0.1")));
  upstream.listen();
  expect_nothing_forwarded();
}

TEST_F(BadUpstream, OneThatNeverAcceptsIs504) {
  // Once its backlog is full, a listener ignores those who connect.
  upstream.listen(0);
  const Connection filler = Connection::to(upstream.port());
  start_alone("timeouts: {connect: 300ms}");
  const Stopwatch stopwatch;
  EXPECT_EQ(connect().ask(get()).status, 504);
  EXPECT_GE(stopwatch.elapsed(), Milliseconds(250));
}

TEST_F(BadUpstream, AMalformedAnswerIs502) {
  start();
  for (const std::string& response : std::vector<std::string>{
           "HTTP/1.1 20 OK\r\n\r\n",
           response_head(200, "No colon\r\n"),
           response_head(200, "X-A: 1\nSet-Cookie: a=1\r\n" + content_length(0)),
           response_head(200, content_length(1) + content_length(2)) + "ab",
           response_head(200, "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n") + "0\r\n\r\n",
           response_head(200, "Content-Length: many\r\n"),
           response_head(101, websocket),
           "HTTP/1.1 200 OK\r\nX-Endless: " + std::string(200'000, 'a'),
       }) {
    SCOPED_TRACE(response.substr(0, 80));
    auto [client, server, head] = begin(get());
    server.offer(response);
    ASSERT_NO_THROW(EXPECT_EQ(client.read().status, 502));
    EXPECT_EQ(server.read_to_end(), "");
  }
}

TEST_F(BadUpstream, OneThatGreetsInAnotherProtocolIs502NotATimeout) {
  start("timeouts: {upstream: 2s}");
  auto [client, server, head] = begin(get());
  server.send("SSH-2.0-OpenSSH_9.2\r\n");
  EXPECT_EQ(client.read().status, 502);
}

TEST_F(BadUpstream, SurplusBytesReachNobody) {
  start();
  for (const std::string& response :
       {ok(), response_head(204), response_head(200, chunked) + chunk("ok") + last_chunk}) {
    SCOPED_TRACE(response);
    auto [client, server, head] = begin(get());
    server.send(response + ok("surplus"));
    client.read();
    EXPECT_EQ(server.read_to_end(), "");
    client.send(get());
    upstream.serve(ok("mine"));
    EXPECT_EQ(client.read().body, "mine");
  }
}

TEST_F(BadUpstream, ABodyInAnswerToHeadReachesNobody) {
  start();
  Connection client = connect();
  client.send(request_head("HEAD", "/") + get());
  upstream.serve(ok(ok("surplus")));
  upstream.serve(ok("mine"));
  client.read_head();
  EXPECT_EQ(client.read().body, "mine");
}

TEST_F(BadUpstream, BytesSentOnAnIdleConnectionReachNobody) {
  start();
  auto [client, server, head] = begin(get());
  server.send(ok());
  client.read();
  server.send(ok("surplus"));
  EXPECT_EQ(server.read_to_end(), "");
  EXPECT_EQ(pass(get(), ok("mine")).response.body, "mine");
}

using CutOffAnswer = RouteTest;
PENSTOCK_TEST_OVER(every_route(), CutOffAnswer);

TEST_P(CutOffAnswer, ACutOffBodyNeverLooksWhole) {
  start();
  for (const std::string& request : {get(), std::string("GET / HTTP/1.0\r\n\r\n")}) {
    for (const std::string& beginning : {response_head(200, content_length(10)) + "part",
                                         response_head(200, chunked) + chunk("part")}) {
      SCOPED_TRACE(request + beginning);
      auto [client, server, head] = begin(request);
      server.send(beginning);
      client.read_head();
      EXPECT_EQ(client.read_body(4), "part");
      server.close();
      EXPECT_THROW(client.read_body(), Closed);
    }
  }
}

TEST_P(CutOffAnswer, AResetDoesNotPassForTheEndOfAnUnframedBody) {
  start();
  auto [client, server, head] = begin(get());
  server.send(response_head(200) + "part");
  client.read_head();
  EXPECT_EQ(client.read_body(4), "part");
  server.reset();
  EXPECT_THROW(client.read_body(), Closed);
}

TEST_P(CutOffAnswer, ABrokenChunkCutsTheAnswerOff) {
  start();
  auto [client, server, head] = begin(get());
  server.send(response_head(200, chunked) + chunk("part"));
  client.read_head();
  server.send("not a size\r\n" + last_chunk);
  EXPECT_THROW(client.read_body(), Closed);
}

}  // namespace
}  // namespace penstock::support
