#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "penstock/base/time.hpp"
#include "penstock/http/gateway.hpp"

namespace penstock::engine {

enum class Outcome : std::uint8_t {
  passed,
  limited,
  denied,
  redirected,
  challenged,
  shed,
  invalid
};
inline constexpr std::array<std::string_view, 7> outcome_words{
    "passed", "limited", "denied", "redirected", "challenged", "shed", "invalid"};

constexpr std::string_view to_string(Outcome outcome) {
  return outcome_words[static_cast<std::size_t>(outcome)];
}

// What a `dry_run` rule would have done.
struct DryRun {
  std::string_view rule;
  Outcome outcome = Outcome::passed;
};

// All that is known of one request. Its views last until the transaction's next request.
struct Record {
  // The wall clock's time on arrival.
  base::Instant time;
  // Filled as far as the request could be read; `head` is always set.
  http::Request request;
  // Both empty unless a rule asked who the user is.
  std::string_view user_id;
  std::string_view auth_failure;

  Outcome outcome = Outcome::passed;
  // The rule that decided, if any.
  std::string_view rule;
  std::vector<DryRun> dry_runs;
  // Which of `upstreams` it was sent to, if one of them.
  std::string_view upstream;
  // Of a redirect. It may hold the request's query.
  std::string_view location;
  std::chrono::seconds retry_after{0};
  // The time spent waiting, in the queues of limits and for the upstream.
  base::Duration delay{0};
  // How many more requests the limit with the least left would pass, if any limit applied.
  std::optional<std::int64_t> remaining;
  // Of the answer, Penstock's or the upstream's. Zero while there is none.
  int status = 0;
  // Why the exchange did not run its course, as a constant sentence.
  std::string_view error;

  // The driver fills in what only it can see.
  std::uint64_t request_body_bytes = 0;
  std::uint64_t response_body_bytes = 0;
  std::chrono::microseconds duration{0};
  // From forwarding to the head of the upstream's answer, if one came.
  std::optional<std::chrono::microseconds> upstream_time;
};

}  // namespace penstock::engine
