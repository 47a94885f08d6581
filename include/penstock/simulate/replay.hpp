#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "penstock/base/time.hpp"
#include "penstock/engine/record.hpp"
#include "penstock/engine/settings.hpp"
#include "penstock/simulate/report.hpp"

namespace penstock::simulate {

// A request that has happened. What is not known of it is empty or zero.
struct PastRequest {
  // Of its arrival.
  base::Instant time;
  // As the rules saw it, after any trusted proxy.
  http::Address client;
  std::string_view method;
  std::string_view host;
  // As it was sent, with its query if that was kept.
  std::string_view path;
  std::string_view user_agent;
  std::string_view referer;
  std::string_view user_id;
  // Zero if the upstream did not answer. Ignored if `outcome` is a refusal.
  int upstream_status = 0;
  // From its arrival to its end, and the part of that which it spent in Penstock's queues.
  base::Duration duration{0};
  base::Duration delay{0};
  // What Penstock did with it, and by which rule.
  std::optional<engine::Outcome> outcome;
  std::string_view rule;
  // Its client left while it waited in a queue.
  bool gave_up = false;
};

// What a source of past requests keeps, beside the time, client, method, path and status. The
// defaults are those of Penstock's own records.
struct Evidence {
  bool host = true;
  bool query = false;
  bool user_agent = true;
  bool referer = false;
  bool user_id = true;
  bool duration = true;
  // If not, times are whole seconds.
  bool milliseconds = true;

  friend bool operator==(const Evidence&, const Evidence&) = default;
};

// Runs past requests through the engine, on their own clock and from empty counters. It shares no
// state with a running daemon, and its memory follows the number of clients.
//
// A rule that needs more than the evidence is not judged: it decides the requests that it is
// recorded to have decided, and no others. Overload is not simulated, so what was shed stays shed.
class Replay {
 public:
  // With `against`, every request runs under both, and the report says what would change from
  // `settings` to that. Throws base::Error if the rules do not compile.
  Replay(engine::Settings settings, std::optional<engine::Settings> against, Evidence evidence);
  ~Replay();

  // In order of time: an earlier request counts as arriving now. Its text is copied.
  void add(const PastRequest& request);
  // Lets the requests under way end. Call it once, and last.
  Report finish();

 private:
  class Progress;

  std::unique_ptr<Progress> progress_;
};

// Sorts requests for `Replay::add`: by time, and within one instant those refused outright last.
std::int64_t arrival_rank(const PastRequest& request);

}  // namespace penstock::simulate
