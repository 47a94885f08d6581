#pragma once

#include <optional>
#include <string>

#include "penstock/http/authority.hpp"

namespace penstock::config {

struct Upstream {
  // Always `http`, with no path.
  http::Url url;
  // Sent as `Host` in place of the client's.
  std::optional<std::string> host;

  friend bool operator==(const Upstream&, const Upstream&) = default;
};

}  // namespace penstock::config
