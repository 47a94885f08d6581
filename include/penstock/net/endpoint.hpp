#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "penstock/http/address.hpp"
#include "penstock/http/authority.hpp"

namespace penstock::net {

struct Endpoint {
  http::Address address;
  std::uint16_t port = 0;
  // If it is set, this is a Unix socket, and the address and port mean nothing.
  std::string path;

  std::string to_string() const {
    return path.empty() ? http::HostPort{address.to_string(), port}.to_string() : "unix:" + path;
  }
  friend auto operator<=>(const Endpoint&, const Endpoint&) = default;
};

struct Resolution {
  std::vector<Endpoint> endpoints;
  // Why there are none.
  std::string error;
  // The name server did not answer, so an earlier result is still the best there is.
  bool temporary_failure = false;
};

// Blocks while a name server is asked, so it never runs on a loop that serves requests.
Resolution resolve(const http::HostPort& place);

}  // namespace penstock::net
