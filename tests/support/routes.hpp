#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "support/bridges.hpp"
#include "support/fixture.hpp"

namespace penstock::support {

enum class Protocol : std::uint8_t { http1, https1, h2c, h2 };

// How a client reaches Penstock, and how Penstock reaches the upstream.
struct Route {
  Protocol client = Protocol::http1;
  Protocol upstream = Protocol::http1;

  bool secure() const { return client == Protocol::https1 || client == Protocol::h2; }
  bool client_has_http2() const { return client == Protocol::h2c || client == Protocol::h2; }
  bool has_http2() const { return client_has_http2() || upstream == Protocol::h2c; }
};

std::ostream& operator<<(std::ostream& out, const Route& route);

std::vector<Route> every_route();
// Each client, with an upstream on HTTP/1.1.
std::vector<Route> every_client();
// For slow tests: none of TLS and HTTP/2, and all of them.
std::vector<Route> extreme_routes();

// The test writes and reads HTTP/1.1 at both ends, and Penstock meets the route's protocols.
class RouteTest : public ProxyTest, public testing::WithParamInterface<Route> {
 protected:
  // HTTP/1.1 on both sides in a test without a parameter.
  static Route route();

  Connection connect(const std::string& from = "127.0.0.1") const override;
  void TearDown() override;

 private:
  std::string listen_setting() override;
  std::string upstream_setting() override;

  mutable Bridges bridges_;
};

#define PENSTOCK_TEST_OVER(routes, suite)                          \
  INSTANTIATE_TEST_SUITE_P(Over, suite, testing::ValuesIn(routes), \
                           testing::PrintToStringParamName())

}  // namespace penstock::support
