#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "penstock/config/timeouts.hpp"
#include "penstock/http/authority.hpp"

namespace penstock::config {

inline constexpr std::size_t max_endpoints = 256;

// One server of an upstream.
struct Endpoint {
  // With no path. For a Unix socket, `http://localhost`.
  http::Url url;
  // Empty unless it is a Unix socket.
  std::string socket_path;

  std::string to_string() const {
    return socket_path.empty() ? url.to_string() : "unix:" + socket_path;
  }
  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

enum class Balance : std::uint8_t { least_requests, round_robin };

struct HealthCheck {
  std::string path;
  base::Duration interval = std::chrono::seconds(5);
  base::Duration timeout = std::chrono::seconds(2);

  friend bool operator==(const HealthCheck&, const HealthCheck&) = default;
};

struct UpstreamTls {
  // PEM certificates that take the place of the system's authorities.
  std::optional<std::string> authorities;
  // Sent and verified in place of the URL's host.
  std::optional<std::string> server_name;

  friend bool operator==(const UpstreamTls&, const UpstreamTls&) = default;
};

struct Upstream {
  // Empty for `upstream`.
  std::string name;
  // Empty only where the rules alone were asked for.
  std::vector<Endpoint> endpoints;
  Balance balance = Balance::least_requests;
  std::optional<HealthCheck> health;
  UpstreamTls tls;
  bool http2 = false;
  // Sent as `Host` in place of the client's.
  std::optional<std::string> host;
  // Its own, or else those of `timeouts`.
  base::Duration connect_timeout = Timeouts{}.connect;
  base::Duration answer_timeout = Timeouts{}.upstream;

  friend bool operator==(const Upstream&, const Upstream&) = default;
};

}  // namespace penstock::config
