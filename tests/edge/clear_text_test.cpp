// The PROXY protocol, and large bodies that pass through the kernel alone.

#include <fcntl.h>
#include <poll.h>

#include <future>

#include "edge/tools.hpp"

namespace penstock::support {
namespace {

using testing::HasSubstr;

std::string from(const std::string& client) {
  return "PROXY TCP4 " + client + " 192.0.2.1 40000 443\r\n";
}

class ProxyProtocol : public EdgeTest {
 protected:
  void start_behind_balancer(const std::string& settings = "", const std::string& options = "") {
    start(listen("proxy_protocol: true" + options) + "trusted_proxies: [127.0.0.1]\n" + settings);
  }

  // The request that the upstream gets from curl, at 127.0.0.7, by way of HAProxy.
  Message through_haproxy(const std::string& scheme, const std::string& sending) {
    const Door door;
    fcntl(door.socket.get(), F_SETFD, 0);
    folder.write("haproxy.cfg", "global\nmaxconn 10\nnbthread 1\nlisten door\nmode tcp\nbind fd@" +
                                    std::to_string(door.socket.get()) +
                                    "\nunique-id-format %ci:%cp\nserver penstock 127.0.0.1:" +
                                    port() + " " + sending + "\n");
    auto said = std::async([&] {
      return shell(
          "haproxy -q -db -f haproxy.cfg &\ncurl -sSk -m 15 --noproxy '*' --http1.1 --interface "
          "127.0.0.7 " +
          scheme + "://127.0.0.1:" + std::to_string(door.port) + "\nkill $!");
    });
    Message request = upstream.serve(ok("hello"));
    EXPECT_EQ(said.get(), "hello");
    return request;
  }
};

TEST_F(ProxyProtocol, HaproxyNamesTheClientInEitherVersion) {
  start_behind_balancer();
  for (const char* sending : {"send-proxy", "send-proxy-v2 proxy-v2-options crc32c,unique-id"}) {
    EXPECT_EQ(through_haproxy("http", sending).fields["X-Forwarded-For"], "127.0.0.7");
  }
}

TEST_F(ProxyProtocol, TlsFollowsTheHeader) {
  start_behind_balancer("", ", tls: " + certify("site"));
  const Message request = through_haproxy("https", "send-proxy-v2");
  EXPECT_EQ(request.fields["X-Forwarded-For"], "127.0.0.7");
  EXPECT_EQ(request.fields["X-Forwarded-Proto"], "https");
}

TEST_F(ProxyProtocol, RulesCountTheNamedClientWhoIsNotTrusted) {
  start_behind_balancer(quota_of(1));
  const std::string claim = get("/", "X-Forwarded-For: 203.0.113.1\r\n");
  EXPECT_EQ(pass(from("198.51.100.1") + claim).request.fields["X-Forwarded-For"], "198.51.100.1");
  EXPECT_EQ(connect().ask(from("198.51.100.1") + get()).status, 429);
  Connection other = connect();
  other.trickle(from("198.51.100.2") + claim);
  EXPECT_EQ(upstream.serve().fields["X-Forwarded-For"], "198.51.100.2");
  EXPECT_EQ(other.read().status, 200);
  EXPECT_EQ(other.ask(from("198.51.100.3") + get()).status, 400);
}

TEST_F(ProxyProtocol, ASenderThatNamesNobodyIsTheClient) {
  start_behind_balancer();
  EXPECT_EQ(pass("PROXY UNKNOWN\r\n" + get()).request.fields["X-Forwarded-For"], "127.0.0.1");
}

TEST_F(ProxyProtocol, StrangersAndConnectionsWithoutAHeaderAreClosed) {
  start_behind_balancer("timeouts: {header: 300ms}");
  for (const auto& [peer, bytes] : {std::pair("127.0.0.2", from("198.51.100.1") + get()),
                                    {"127.0.0.1", get()},
                                    {"127.0.0.1", "PROXY TCP4 "}}) {
    Connection client = connect(peer);
    client.offer(bytes);
    EXPECT_EQ(client.read_to_end(), "");
  }
  await_log("127.0.0.2 is turned away");
  EXPECT_EQ(upstream.next_within(Milliseconds(0)), nullptr);
}

TEST_F(ProxyProtocol, AReloadChangesWhoIsTrusted) {
  start_behind_balancer();
  upstream.serve_all();
  shell("sed -i 's/\\[127.0.0.1]/[127.0.0.2]/' test.yaml");
  wait_until("the new balancer to be served", [&] {
    Connection client = connect("127.0.0.2");
    client.offer(from("198.51.100.1") + get("/", "Connection: close\r\n"));
    return client.read_to_end().starts_with("HTTP/1.1 200");
  });
}

TEST_F(ProxyProtocol, OtherListenersDoNotTakeIt) {
  start("trusted_proxies: [127.0.0.1]");
  EXPECT_EQ(connect().ask(from("198.51.100.1") + get()).status, 400);
  expect_nothing_forwarded();
}

TEST_F(ProxyProtocol, ItNeedsTrustedProxies) {
  folder.write("check.yaml", listen("proxy_protocol: true") + "upstream: http://127.0.0.1:1\n");
  const Result result = run_to_end(folder, {.arguments = {"check", "-c", "check.yaml"}});
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.errors, HasSubstr("only `trusted_proxies` may connect"));
}

class LargeBody : public EdgeTest {
 protected:
  const std::string body = numbered_bytes(9'000'000);
};

TEST_F(LargeBody, ItIsCountedAndBothConnectionsServeTheNextRequest) {
  start();
  Connection client = connect();
  auto sent = std::async([&] { client.send(with_body("POST", body) + get("/next")); });
  auto served = std::async([&] {
    EXPECT_TRUE(upstream.serve(ok(body)).body == body);
    EXPECT_EQ(upstream.serve().target, "/next");
  });
  EXPECT_TRUE(client.read().body == body);
  EXPECT_EQ(client.read().body, "ok");
  served.get();
  EXPECT_EQ(upstream.connections_accepted(), 1U);
  wait_until("both counts in the log", [&] {
    return Value(penstock->output(), testing::ContainsRegex(":9000000.*:9000000"));
  });
}

TEST_F(LargeBody, SurplusBytesReachNobody) {
  start();
  Exchange exchange = begin(get());
  auto sent = std::async([&] { exchange.server.offer(ok(body) + ok("surplus")); });
  EXPECT_TRUE(exchange.client.read().body == body);
  sent.get();
  exchange.client.send(get());
  upstream.serve(ok("own"));
  EXPECT_EQ(exchange.client.read().body, "own");
  EXPECT_EQ(upstream.connections_accepted(), 2U);
}

TEST_F(LargeBody, OneThatIsCutOffStaysSo) {
  start();
  Exchange exchange = begin(get());
  auto sent = std::async([&] {
    exchange.server.send(response_head(200, content_length(body.size() + 1)) + body);
    exchange.server.close();
  });
  EXPECT_THROW(exchange.client.read(), Closed);
}

TEST_F(LargeBody, ClientsThatStallAndLeaveNeitherHoldUpOthersNorLeaveThemBytes) {
  start();
  const auto expect_served = [&] {
    Exchange exchange = begin(get());
    auto sent = std::async([&] { exchange.server.send(ok(body)); });
    EXPECT_TRUE(exchange.client.read().body == body);
  };
  const std::string other(body.size(), '!');
  std::vector<Connection> stalled;
  // More than a worker has pipes.
  while (stalled.size() < 10) {
    Exchange exchange = begin(get());
    exchange.server.send(response_head(200, content_length(1'000'000'000)));
    pollfd room{.fd = exchange.server.descriptor(), .events = POLLOUT};
    while (poll(&room, 1, 30) == 1) {
      send(room.fd, other.data(), other.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    stalled.push_back(std::move(exchange.client));
  }
  expect_served();
  stalled.clear();
  expect_served();
}

}  // namespace
}  // namespace penstock::support
