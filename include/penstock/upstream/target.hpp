#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "penstock/config/settings.hpp"
#include "penstock/net/resolver.hpp"
#include "penstock/net/tls.hpp"
#include "penstock/telemetry/log.hpp"
#include "penstock/upstream/balancer.hpp"

namespace penstock::upstream {

// One server of an upstream.
struct Endpoint {
  config::Endpoint settings;
  // As the log calls it.
  std::string label;
  std::string authority;
  // Null for a Unix socket.
  std::shared_ptr<net::Resolver> resolver;
  telemetry::Throttle warnings{std::chrono::seconds(5)};
};

// An upstream as all threads share it.
struct Target {
  // Endpoints that `previous` has too keep their health and addresses. Throws base::Error.
  explicit Target(config::Upstream upstream, const Target* previous = nullptr);

  // Its name and its URLs, for the log.
  std::string to_string() const;

  config::Upstream settings;
  std::deque<Endpoint> endpoints;
  Balancer balancer;
  // Each offers one protocol, and is null if no endpoint needs it.
  std::shared_ptr<const net::TlsClient> http1_tls;
  std::shared_ptr<const net::TlsClient> http2_tls;
};

using Targets = std::vector<std::shared_ptr<Target>>;

// `upstreams`, then `upstream`. One that has not changed is the same object as in `previous`, and
// so keeps its connections. Throws base::Error.
Targets make_targets(const config::Settings& settings, const Targets& previous);

}  // namespace penstock::upstream
