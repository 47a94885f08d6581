#pragma once

#include "penstock/http/authority.hpp"

namespace penstock::config {

struct Listen {
  // Port 0 takes any free port.
  http::HostPort address;

  friend bool operator==(const Listen&, const Listen&) = default;
};

}  // namespace penstock::config
