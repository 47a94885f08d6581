// Queues, late charges and overload, through the real program.

#include <atomic>
#include <deque>

#include "support/routes.hpp"

namespace penstock::support {
namespace {

class Waiting : public RouteTest {
 protected:
  void start_with_gate(const std::string& keys, const std::string& settings = "") {
    start("upstream: {url: '" + upstream.url() + "', " + keys + "}\n" + settings);
  }

  // Two race for the one place in a queue. Returns the winner, once the other has been refused.
  Connection waiter(const std::string& request, int refusal) {
    Connection first = connect();
    Connection second = connect();
    first.send(request);
    second.send(request);
    wait_until("a refusal", [&] { return first.has_input() || second.has_input(); });
    if (first.has_input()) {
      std::swap(first, second);
    }
    const Message refused = second.read();
    EXPECT_EQ(refused.status, refusal);
    EXPECT_TRUE(refused.fields.has("Retry-After"));
    return first;
  }
};
PENSTOCK_TEST_OVER(extreme_routes(), Waiting);

using Http1Waiting = Waiting;

const std::string one_at_a_time =
    "rules: [{name: slots, strategy: concurrency, limit: 1, queue: {limit: 1}}]\n";

TEST_P(Waiting, AWaiterGoesWithItsBodyAfterTheLastByteOfTheRequestBeforeIt) {
  start("workers: 2\n" + one_at_a_time);
  Exchange running = begin(get());
  running.server.send(response_head(200, chunked));
  running.client.read_head();
  Connection next = waiter(with_body("POST", "body"), 429);
  running.server.send(last_chunk);
  EXPECT_EQ(upstream.serve().body, "body");
  EXPECT_EQ(next.read().status, 200);
}

TEST_P(Waiting, AWaiterThatLeavesBehindAnUnreadBodyIsNeverForwarded) {
  start(one_at_a_time);
  Exchange running = begin(get());
  waiter(with_body("POST", std::string(20'000, 'x')), 429).close();
  wait_until("its record", [&] {
    return penstock->output().find("while the request waited") != std::string::npos;
  });
  running.server.send(ok());
  expect_nothing_forwarded();
}

TEST_P(Waiting, AWaiterThatTimesOutGets429) {
  start("rules: [{name: a, strategy: concurrency, limit: 1, queue: {limit: 1, timeout: 200ms}}]");
  const Exchange running = begin(get());
  EXPECT_EQ(connect().ask(get()).status, 429);
}

TEST_F(Http1Waiting, ALeakyBucketReleasesEveryRequestByItself) {
  start("rules: [{name: a, strategy: leaky_bucket, limit: 20, interval: 1s, bucket_size: 10}]");
  upstream.serve_all();
  const Stopwatch stopwatch;
  std::deque<Connection> clients;
  while (clients.size() < 6) {
    clients.emplace_back(connect()).send(get());
  }
  for (Connection& client : clients) {
    EXPECT_EQ(client.read().status, 200);
  }
  EXPECT_GE(stopwatch.elapsed(), Milliseconds(248));
}

TEST_F(Http1Waiting, ConcurrencyIsExactAcrossWorkersAndNoWaiterIsForgotten) {
  start("workers: 4\nrules: [{name: a, strategy: concurrency, limit: 3, queue: {limit: 100}}]");
  std::deque<Connection> clients;
  while (clients.size() < 40) {
    clients.emplace_back(connect()).send(get());
  }
  std::deque<Connection*> held;
  for (int seen = 1; seen <= 40; ++seen) {
    held.emplace_back(&upstream.next())->read();
    while (held.size() == 3 || (seen == 40 && !held.empty())) {
      ASSERT_EQ(upstream.next_within(Milliseconds(5)), nullptr);
      held.front()->send(ok());
      held.pop_front();
    }
  }
  for (Connection& client : clients) {
    EXPECT_EQ(client.read().status, 200);
  }
}

TEST_P(Waiting, LeavingDoesNotEscapeACostThatTheAnswerNames) {
  start(
      "rules: [{name: a, strategy: token_bucket, limit: 100, interval: 30d, cost: "
      "{response_header: X-Cost}}]");
  Exchange exchange = begin(get());
  exchange.client.reset();
  EXPECT_EQ(pass(get(), ok("", "X-Cost: 0\r\n")).response.status, 200);
  exchange.server.send(ok("", "X-Cost: 100\r\n"));
  wait_until("its record",
             [&] { return penstock->output().find("client left") != std::string::npos; });
  EXPECT_EQ(connect().ask(get()).status, 429);
}

TEST_P(Waiting, ACostInATrailerIsCharged) {
  start(
      "rules: [{name: a, strategy: token_bucket, limit: 100, interval: 30d, cost: "
      "{response_header: X-Cost}}]");
  pass(get(), response_head(200, chunked) + chunk("x") + "0\r\nX-Cost: 100\r\n\r\n");
  EXPECT_EQ(connect().ask(get()).status, 429);
}

TEST_F(Http1Waiting, BeyondTheGateOneWaitsAndOneIsShedWithItsQuotaBack) {
  start_with_gate("max_concurrency: 1, queue: {limit: 1, timeout: 1m}", quota_of(10));
  Exchange running = begin(get());
  Connection next = waiter(get(), 503);
  running.server.send(ok());
  upstream.serve();
  EXPECT_EQ(next.read().status, 200);
  EXPECT_EQ(pass(get()).response.fields["X-RateLimit-Remaining"], "7");
}

TEST_F(Http1Waiting, SlowUploadsStreamsAndTunnelsHoldNoPlaceAtTheGate) {
  start_with_gate("max_concurrency: 1");
  const Exchange tunnel = open_tunnel();
  Exchange stream = begin(get());
  stream.server.send(response_head(200, chunked));
  stream.client.read_head();
  const Exchange upload = begin(request_head("POST", "/", content_length(10)));
  EXPECT_EQ(pass(get()).response.status, 200);
}

TEST_F(Http1Waiting, RetriesOfAFailingUpstreamStayWithinTheirBudget) {
  start();
  constexpr int requests = 300;
  const Stopwatch stopwatch;
  std::atomic<int> attempts = 0;
  const std::jthread dropper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (Connection* connection = upstream.next_within(Milliseconds(20))) {
        ++attempts;
        connection->close();
      }
    }
  });
  Connection client = connect();
  for (int i = 0; i < requests; ++i) {
    ASSERT_EQ(client.ask(get()).status, 502);
  }
  EXPECT_GE(attempts, requests + requests / 5);
  EXPECT_LE(attempts, requests + 21 + requests / 5 + stopwatch.elapsed().count() / 100);
}

}  // namespace
}  // namespace penstock::support
