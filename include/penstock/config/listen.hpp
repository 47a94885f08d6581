#pragma once

#include <vector>

#include "penstock/base/certificate.hpp"
#include "penstock/http/authority.hpp"

namespace penstock::config {

struct Listen {
  // Port 0 takes any free port.
  http::HostPort address;
  // Empty for clear text.
  std::vector<base::Certificate> tls;
  bool proxy_protocol = false;

  // A listener is its address: all else can change while it listens.
  friend bool operator==(const Listen& a, const Listen& b) { return a.address == b.address; }
};

}  // namespace penstock::config
