#include "penstock/telemetry/advisor.hpp"

#include <fmt/core.h>

#include "penstock/telemetry/log.hpp"

namespace penstock::telemetry {
namespace {

constexpr int sample_size = 20;
constexpr std::chrono::minutes gap_between_warnings{10};

bool is_private(const http::Address& address) {
  static const http::AddressSet ranges(
      {http::private_ranges().begin(), http::private_ranges().end()});
  return ranges.contains(address);
}

}  // namespace

void Advisor::observe(const engine::Record& record) {
  observe_forwarding(record.request);
  // Visitors who have a session but have not logged in are no sign of a mistake.
  if (!record.user_id.empty() ||
      (!record.auth_failure.empty() && record.auth_failure != "lookup_anonymous")) {
    observe_credential(record.auth_failure);
  }
}

void Advisor::observe_forwarding(const http::Request& request) {
  if (request.ignored_forwarding && is_private(request.peer)) {
    if (from_suspect_ == 0) {
      suspect_ = request.peer;
    }
    from_suspect_ += request.peer == suspect_ ? 1 : 0;
  }
  if (++requests_ < sample_size) {
    return;
  }
  static Throttle throttle(gap_between_warnings);
  if (from_suspect_ * 2 > sample_size && throttle.allows()) {
    warn(fmt::format(
        "most requests come from {0}, which sends X-Forwarded-For but is not trusted, so all the "
        "clients behind it count as one. If it is your load balancer, set trusted_proxies: [{0}]",
        suspect_.to_string()));
  }
  requests_ = from_suspect_ = 0;
}

void Advisor::observe_credential(std::string_view failure) {
  failures_ += failure.empty() ? 0 : 1;
  if (++credentials_ < sample_size) {
    return;
  }
  static Throttle throttle(gap_between_warnings);
  if (!failure.empty() && failures_ * 10 >= sample_size * 9 && throttle.allows()) {
    warn(fmt::format(
        "nearly all tokens fail verification (the last for this reason: {}), so user_id rules "
        "skip their requests. Check `identity`",
        failure));
  }
  credentials_ = failures_ = 0;
}

}  // namespace penstock::telemetry
