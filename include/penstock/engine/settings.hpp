#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/admission/settings.hpp"
#include "penstock/http/gateway.hpp"
#include "penstock/identity/settings.hpp"
#include "penstock/profile/location.hpp"
#include "penstock/rules/rule.hpp"

namespace penstock::challenge {
class Challenger;
}

namespace penstock::engine {

// Which families of quota headers replies carry.
struct QuotaHeaders {
  bool x_ratelimit = true;
  bool ietf = false;
};

// The other origins whose scripts may read Penstock's replies.
struct Cors {
  // What logs and counters call the limit on preflights.
  static constexpr std::string_view limit_name = "cors.preflight_limit";

  // As browsers send them. A `*` stands for any subdomain.
  std::vector<std::string> origins;
  bool any_origin = false;
  limit::Quota preflight_limit{
      .limit = 1200, .interval = std::chrono::minutes(1), .bucket_size = 1200};
};

// One of `upstreams`, as far as verdicts depend on it.
struct Destination {
  std::string name;
  rules::Condition conditions;
  admission::Settings admission;
};

// All that decides a verdict.
struct Settings {
  // In file order, disabled ones too.
  std::vector<rules::Rule> rules;
  http::Trust trust;
  identity::Settings identity;
  profile::Locator geoip;
  int ipv6_prefix = 64;
  std::size_t max_keys = 2'000'000;
  // In the queues of all limits together.
  std::size_t max_waiters = 10'000;
  QuotaHeaders quota_headers;
  std::optional<Cors> cors;
  // It outlives a reload. Without one, a policy makes its own.
  std::shared_ptr<challenge::Challenger> challenger;
  // The first whose conditions a request meets gets it.
  std::vector<Destination> destinations;
  // Of the upstream that gets all other requests.
  admission::Settings admission;
};

}  // namespace penstock::engine
