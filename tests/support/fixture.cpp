#include "support/fixture.hpp"

#include <fmt/core.h>

namespace penstock::support {

std::string quota_of(int requests, std::string_view limit_by) {
  return fmt::format(
      "rules:\n- {{name: quota, limit_by: {}, strategy: token_bucket, limit: {}, interval: 30d}}\n",
      limit_by, requests);
}

void ProxyTest::start(const std::string& settings, Stdout output) {
  upstream.listen();
  start_alone(settings, output);
}

void ProxyTest::start_alone(const std::string& settings, Stdout output) {
  std::string config = "\n" + settings + "\n";
  const auto add_default = [&](std::string_view key, std::string_view value) {
    if (config.find(fmt::format("\n{}:", key)) == std::string::npos) {
      config += fmt::format("{}: {}\n", key, value);
    }
  };
  add_default("listen", listen_setting());
  add_default("admin", "off");
  add_default("upstream", upstream_setting());
  // Each worker has its own pool, so only with one is the reuse of a connection certain.
  add_default("workers", "1");
  folder.write("test.yaml", config);
  penstock = std::make_unique<Program>(
      folder, Launch{.arguments = {"run", "-c", "test.yaml"}, .output = output});
  port_ = penstock->port();
}

Connection ProxyTest::connect(const std::string& from) const {
  return Connection::to(port_, from);
}

ProxyTest::Exchange ProxyTest::begin(std::string_view request, const std::string& from) {
  Connection client = connect(from);
  client.send(request);
  Connection& server = upstream.next();
  return {std::move(client), server, server.read_head()};
}

ProxyTest::Passage ProxyTest::pass(std::string_view request, std::string_view response,
                                   const std::string& from) {
  Connection client = connect(from);
  client.send(request);
  return {.request = upstream.serve(response), .response = client.read()};
}

Connection ProxyTest::idle_client() {
  Exchange exchange = begin(get());
  exchange.server.send(ok());
  EXPECT_EQ(exchange.client.read().status, 200);
  return std::move(exchange.client);
}

ProxyTest::Exchange ProxyTest::open_tunnel() {
  Exchange exchange = begin(get("/socket", websocket));
  exchange.server.send(response_head(101, websocket));
  EXPECT_EQ(exchange.client.read_head().status, 101);
  return exchange;
}

void ProxyTest::expect_nothing_forwarded() {
  const Passage passage = pass(get("/sentinel"), ok("sentinel"), "127.0.0.99");
  EXPECT_EQ(passage.request.target, "/sentinel");
  EXPECT_EQ(passage.response.body, "sentinel");
}

void ProxyTest::TearDown() {
  upstream.hang_up();
  if (penstock) {
    EXPECT_NO_THROW(EXPECT_EQ(penstock->stop(), 0));
    EXPECT_FALSE(HasFailure()) << "penstock's stderr:\n" << penstock->errors();
  }
}

}  // namespace penstock::support
