// Several endpoints, and several upstreams. TLS and HTTP/2 are in tests/interop/upstreams.test.js.

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <atomic>
#include <csignal>
#include <deque>
#include <thread>
#include <vector>

#include "support/fixture.hpp"

namespace penstock::support {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string post = with_body("POST", "pay");

class Pools : public ProxyTest {
 protected:
  // The first request goes to `upstream`.
  std::string both(const std::string& keys = "") const {
    return "upstream: {urls: ['" + upstream.url() + "', '" + other.url() + "'], " + keys + "}\n";
  }

  void await_log(const std::string& text) const {
    wait_until(text, [&] { return penstock->errors().find(text) != std::string::npos; });
  }

  void reload(const std::string& settings) const {
    folder.write("test.yaml", "listen: 127.0.0.1:0\nadmin: off\nworkers: 1\n" + settings);
    penstock->signal(SIGHUP);
    await_log("reloaded");
  }

  Connection sending(const std::string& request) const {
    Connection client = connect();
    client.send(request);
    return client;
  }

  // Fails unless the request reaches this server.
  Message pass_to(Upstream& server, const std::string& request, const std::string& answer = ok()) {
    Connection client = sending(request);
    Message received = server.serve(answer);
    EXPECT_EQ(client.read().status, std::stoi(answer.substr(9)));
    return received;
  }

  Upstream other;
};

using Endpoints = Pools;

TEST_F(Endpoints, ABusyOneIsPassedOver) {
  other.listen();
  start(both());
  const Exchange slow = begin(get("/slow"));
  for (int i = 0; i < 3; ++i) {
    pass_to(other, get());
  }
  EXPECT_EQ(other.connections_accepted(), 1U);
}

TEST_F(Endpoints, RoundRobinTakesEachInTurn) {
  other.listen();
  start(both("balance: round_robin"));
  const Exchange slow = begin(get("/slow"));
  pass_to(other, get());
  pass_to(upstream, get());
  pass_to(other, get());
}

TEST_F(Endpoints, ALargePostThatWasNeverSentGoesToAnother) {
  other.listen();
  start_alone(both());
  const std::string body(1'000'000, 'b');
  Connection client = connect();
  const std::jthread upload([&] { client.offer(with_body("POST", body)); });
  EXPECT_TRUE(other.serve().body == body);
  EXPECT_EQ(client.read().status, 200);
  await_log(upstream.url() + " is ejected: Connection refused");
}

TEST_F(Endpoints, OneThatNeverAcceptsIsLeftAfterItsTimeout) {
  upstream.listen(0);
  const Connection filler = Connection::to(upstream.port());
  other.listen();
  start_alone(both("timeouts: {connect: 200ms}"));
  EXPECT_EQ(pass_to(other, post).body, "pay");
  await_log("is ejected: connecting timed out");
}

TEST_F(Endpoints, AnUnknownNameIs502AloneAndPassedOverAmongOthers) {
  // An empty label, so that no name server is asked.
  start("upstream: http://no..such");
  const Message response = connect().ask(get());
  EXPECT_EQ(response.status, 502);
  EXPECT_THAT(response.body, HasSubstr("could not be resolved"));
  reload("upstream: {urls: ['http://no..such', '" + upstream.url() + "']}");
  wait_until("the new config", [&] {
    const Connection client = sending(post);
    return upstream.next_within(Milliseconds(100)) != nullptr;
  });
  await_log("http://no..such is ejected");
}

TEST_F(Endpoints, ASentGetGoesToAnotherButASentPostDoesNot) {
  other.listen();
  start(both());
  Exchange lost = begin(get("/again"));
  lost.server.reset();
  EXPECT_EQ(other.serve().target, "/again");
  EXPECT_EQ(lost.client.read().status, 200);

  Exchange payment = begin(post);
  payment.server.reset();
  EXPECT_EQ(payment.client.read().status, 502);
  EXPECT_EQ(pass_to(other, get("/next")).target, "/next");
}

TEST_F(Endpoints, AllThatWereInFlightOnAFailedOneAreRetriedThoughTheBudgetIsSmaller) {
  other.listen();
  other.serve_all();
  start(both("balance: round_robin"));
  std::vector<Connection> waiting;
  for (int i = 0; i < 100; ++i) {
    waiting.push_back(begin(get()).client);
    ASSERT_EQ(connect().ask(get()).status, 200);
  }
  upstream.hang_up();
  for (Connection& client : waiting) {
    ASSERT_EQ(client.read().status, 200);
  }
}

TEST_F(Endpoints, AnEjectedOneReturnsByItself) {
  other.listen();
  other.serve_all();
  start_alone(both());
  EXPECT_EQ(connect().ask(post).status, 200);
  upstream.listen();
  upstream.serve_all();
  wait_until("its return",
             [&] { return connect().ask(post).status == 200 && upstream.served() > 3; });
  await_log(upstream.url() + " is back");
}

TEST_F(Endpoints, WhenAllWereDownTheFirstToComeUpServesAtOnce) {
  start_alone(both());
  EXPECT_EQ(connect().ask(post).status, 502);
  EXPECT_THAT(penstock->errors(), Not(HasSubstr(other.url() + " is ejected")));
  upstream.listen();
  EXPECT_EQ(pass(post).response.status, 200);
}

TEST_F(Endpoints, OneThatKeepsAnswering503IsEjected) {
  other.listen();
  start(both());
  for (int i = 0; i < 5; ++i) {
    pass_to(upstream, get(), response_head(503, content_length(0)));
    pass_to(other, get(), response_head(500, content_length(0)));
  }
  await_log(upstream.url() + " is ejected: 5 requests in a row failed; it answered 503");
  EXPECT_THAT(penstock->errors(), Not(HasSubstr(other.url() + " is ejected")));
}

TEST_F(Endpoints, OneThatKeepsTimingOutIsEjected) {
  other.listen();
  other.serve_all();
  start(both("timeouts: {upstream: 100ms}"));
  wait_until("its ejection", [&] {
    connect().ask(get());
    return penstock->errors().find(upstream.url() + " is ejected") != std::string::npos;
  });
  EXPECT_THAT(penstock->errors(), HasSubstr("it did not answer in time"));
}

TEST_F(Endpoints, ChecksEjectOneAndBringItBackAcrossAReload) {
  const std::string health = "health: {path: '/up?deep', interval: 100ms, timeout: 1m}";
  other.listen();
  other.serve_all();
  start(both(health) + "workers: 3");
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(upstream.serve(response_head(500, content_length(0))).target, "/up?deep");
  }
  await_log(upstream.url() + " is ejected: it fails its health checks; it answered 500");
  EXPECT_EQ(upstream.next().read().target, "/up?deep");
  // No worker sends a check of its own.
  EXPECT_EQ(upstream.next_within(Milliseconds(200)), nullptr);

  reload(both(health + ", host: app.test"));
  Connection& check = upstream.next();
  EXPECT_EQ(check.read().fields["Host"], "app.test");
  for (int i = 0; i < 4; ++i) {
    ASSERT_EQ(connect().ask(get()).status, 200);
  }
  check.send(ok());
  await_log(upstream.url() + " is back: it passed a health check");
}

TEST_F(Endpoints, ASilentOneFailsItsChecksButServesIfItIsTheLast) {
  start("upstream: {url: '" + upstream.url() +
        "', health: {path: /up, interval: 100ms, timeout: 100ms}}");
  await_log("is kept, being the last, but it fails its health checks; it did not answer in time");
  const Connection client = sending(get("/real"));
  wait_until("the request", [&] { return upstream.next().read().target == "/real"; });
}

TEST_F(Endpoints, AUnixSocketIsOneAndIsWaitedForWhileItsBacklogIsFull) {
  const std::string path = folder.path() + "/app.sock";
  start_alone("upstream: unix:" + path);
  EXPECT_EQ(connect().ask(get()).status, 502);
  await_log("unix:" + path + ": No such file");

  const Descriptor listener(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  const timeval longest{.tv_sec = patience.count() / 1000};
  setsockopt(listener.get(), SOL_SOCKET, SO_RCVTIMEO, &longest, sizeof longest);
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  checked(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), "bind");
  checked(listen(listener.get(), 0), "listen");
  std::array clients{sending(post), sending(post), sending(post)};
  std::this_thread::sleep_for(Milliseconds(100));
  for (std::size_t i = 0; i < clients.size(); ++i) {
    Connection server(Descriptor(checked(accept(listener.get(), nullptr, nullptr), "accept")));
    EXPECT_EQ(server.read().body, "pay");
    server.send(ok("ok", "Connection: close\r\n"));
  }
  for (Connection& client : clients) {
    EXPECT_EQ(client.read().status, 200);
  }
}

// The servers are Penstocks that answer all with 403.
class Killing : public Pools, public testing::WithParamInterface<const char*> {};

TEST_P(Killing, OneOfThreeServersUnderLoadFailsNoGet) {
  std::deque<Folder> folders(3);
  std::deque<Program> servers;
  std::string urls;
  for (const Folder& each : folders) {
    each.write("penstock.yaml", "listen: 127.0.0.1:0\nworkers: 1\nlog: {access: off}\nupstream: " +
                                    upstream.url() + "\nrules: [{name: all, action: deny}]");
    Program& server = servers.emplace_back(each, Launch{.arguments = {"run"}});
    urls += "'http://127.0.0.1:" + std::to_string(server.port()) + "', ";
  }
  start_alone("workers: 2\nlog: {access: off}\nupstream: {urls: [" + urls + "], " + GetParam() +
              "}");

  std::atomic<int> answered = 0;
  std::atomic<int> failed = 0;
  std::vector<std::jthread> clients(32);
  for (std::jthread& thread : clients) {
    thread = std::jthread([&](const std::stop_token& stop) {
      for (Connection client = connect(); !stop.stop_requested(); ++answered) {
        failed += client.ask(get()).status == 403 ? 0 : 1;
      }
    });
  }
  wait_until("load", [&] { return answered > 1000; });
  servers[1].signal(SIGKILL);
  await_log("is ejected");
  wait_until("more load", [&, enough = answered + 1000] { return answered > enough; });
  clients.clear();
  EXPECT_EQ(failed, 0);
}

INSTANTIATE_TEST_SUITE_P(Pools, Killing,
                         testing::Values("balance: least_requests", "balance: round_robin",
                                         "http2: true"));

class Upstreams : public Pools {
 protected:
  static std::string item(const std::string& name, const Upstream& server,
                          const std::string& keys = "") {
    return "- {name: " + name + ", conditions: {path: {starts_with: /" + name + "}}, url: '" +
           server.url() + "', " + keys + "}\n";
  }

  void SetUp() override { other.listen(); }
};

TEST_F(Upstreams, TheFirstMatchGetsARequestAndUpstreamGetsTheRest) {
  start("upstreams:\n" + item("api-v1", upstream, "host: old.test") +
        item("api", other, "host: new.test"));
  EXPECT_EQ(pass_to(upstream, get("/api-v1/a")).fields["Host"], "old.test");
  EXPECT_EQ(pass_to(other, get("/api-v2/a")).fields["Host"], "new.test");
  EXPECT_THAT(pass_to(upstream, get("/")).fields["Host"],
              Not(testing::AnyOf("old.test", "new.test")));
}

TEST_F(Upstreams, EachHasItsOwnTimeoutAndItsOwnBound) {
  start("upstreams:\n" + item("quick", other, "timeouts: {upstream: 200ms}") +
        item("narrow", upstream, "max_concurrency: 1, queue: {limit: 0}"));
  Exchange slow = begin(get("/narrow"));
  EXPECT_EQ(connect().ask(get("/narrow")).status, 503);
  EXPECT_EQ(connect().ask(get("/quick")).status, 504);
  EXPECT_EQ(pass(get()).response.status, 200);
  slow.server.send(ok());
  EXPECT_EQ(slow.client.read().status, 200);
}

TEST_F(Upstreams, OneThatAReloadRemovesFinishesItsRequestsAndWhatMatchesNoneIs502) {
  start("upstreams:\n" + item("old", upstream));
  Exchange answered = begin(get("/old"));
  Exchange lost = begin(get("/old"));
  reload("upstreams:\n" + item("new", other));
  other.serve_all();
  wait_until("the new upstream", [&] {
    Connection client = sending(get("/new"));
    while (!client.has_input()) {
      if (upstream.next_within(Milliseconds(1)) != nullptr) {
        upstream.serve();
      }
    }
    return other.served() > 0;
  });
  answered.server.send(ok());
  EXPECT_EQ(answered.client.read().status, 200);
  EXPECT_EQ(answered.server.read_to_end(), "");
  lost.server.reset();
  EXPECT_EQ(lost.client.read().status, 502);
  EXPECT_EQ(connect().ask(get("/old")).status, 502);
}

}  // namespace
}  // namespace penstock::support
