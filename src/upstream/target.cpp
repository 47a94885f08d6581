#include "penstock/upstream/target.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace penstock::upstream {
namespace {

void log_change(const Endpoint& endpoint, Balancer::Change change, std::string_view cause) {
  switch (change) {
    case Balancer::Change::ejected:
      telemetry::warn(fmt::format("{} is ejected: {}", endpoint.label, cause));
      break;
    case Balancer::Change::returned:
      telemetry::info(fmt::format("{} is back: {}", endpoint.label, cause));
      break;
    case Balancer::Change::kept:
      telemetry::warn(fmt::format("{} is kept, being the last, but {}", endpoint.label, cause));
  }
}

std::optional<std::size_t> index_of(const config::Endpoint& endpoint, const Target* target) {
  if (target == nullptr) {
    return std::nullopt;
  }
  const std::vector<config::Endpoint>& all = target->settings.endpoints;
  const auto found = std::ranges::find(all, endpoint);
  return found == all.end() ? std::nullopt : std::optional<std::size_t>(found - all.begin());
}

template <bool http2>
std::shared_ptr<const net::TlsClient> tls_client(const config::UpstreamTls& tls) {
  const net::TlsClientOptions options{tls.authorities.value_or(""), {http2 ? "h2" : "http/1.1"}};
  if (tls.authorities) {
    return std::make_shared<net::TlsClient>(options);
  }
  // The system's authorities are large and slow to read, so all upstreams share them.
  static const auto shared = std::make_shared<net::TlsClient>(options);
  return shared;
}

std::shared_ptr<Target> renew(const config::Upstream& upstream, const Targets& previous) {
  const auto old = std::ranges::find_if(
      previous, [&](const auto& target) { return target->settings.name == upstream.name; });
  if (old == previous.end()) {
    return std::make_shared<Target>(upstream);
  }
  return (*old)->settings == upstream ? *old : std::make_shared<Target>(upstream, old->get());
}

}  // namespace

Target::Target(config::Upstream upstream, const Target* previous)
    : settings(std::move(upstream)),
      balancer(settings.endpoints.size(), settings.balance,
               [this](std::size_t endpoint, Balancer::Change change, std::string_view cause) {
                 log_change(endpoints[endpoint], change, cause);
               }) {
  const std::string prefix = settings.name.empty() ? "" : settings.name + " at ";
  for (const config::Endpoint& each : settings.endpoints) {
    Endpoint& endpoint = endpoints.emplace_back();
    endpoint.settings = each;
    endpoint.label = fmt::format("upstream {}{}", prefix, each.to_string());
    endpoint.authority = each.url.authority();
    if (const auto old = index_of(each, previous)) {
      endpoint.resolver = previous->endpoints[*old].resolver;
      balancer.inherit(endpoints.size() - 1, previous->balancer, *old, settings.health.has_value());
    } else if (each.socket_path.empty()) {
      endpoint.resolver = std::make_shared<net::Resolver>(each.url.server);
    }
    if (each.url.secure && !http1_tls) {
      http1_tls = tls_client<false>(settings.tls);
      http2_tls = settings.http2 ? tls_client<true>(settings.tls) : nullptr;
    }
  }
}

std::string Target::to_string() const {
  std::string urls;
  for (const config::Endpoint& endpoint : settings.endpoints) {
    urls.append(urls.empty() ? "" : ", ").append(endpoint.to_string());
  }
  return settings.name.empty() ? urls : fmt::format("{} for {}", urls, settings.name);
}

Targets make_targets(const config::Settings& settings, const Targets& previous) {
  Targets targets;
  for (const config::Upstream& upstream : settings.upstreams) {
    targets.push_back(renew(upstream, previous));
  }
  if (settings.upstream) {
    targets.push_back(renew(*settings.upstream, previous));
  }
  return targets;
}

}  // namespace penstock::upstream
