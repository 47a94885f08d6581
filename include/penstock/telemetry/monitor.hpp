#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "penstock/engine/policy.hpp"
#include "penstock/limit/claim.hpp"
#include "penstock/telemetry/figures.hpp"

namespace penstock::telemetry {

class Journal;
class Pen;
class Sheet;
class Tally;

// What a process counts and remembers of its requests, in bounded memory and across reloads.
// Workers feed it through recorders. Any thread may read it, and sees every request that has ended.
class Monitor {
 public:
  static constexpr std::size_t default_memory = std::size_t{8} << 20;

  // `memory` bounds the recent requests.
  explicit Monitor(std::size_t memory = default_memory);
  ~Monitor();

  Totals totals() const;
  // For each of these rules in its order, then for Penstock's own: blocks, and CORS preflights.
  // A rule keeps its counts for as long as its name and `dry_run` stay.
  std::vector<RuleCounts> rule_counts(const rules::RuleSet& rules) const;

  // Requests by when they ended, over at most the last hour.
  Timeline timeline(base::Moment now, std::chrono::seconds span, std::chrono::seconds step) const;
  // Over this minute and as many whole ones before it, at most five.
  TopClients top_clients(base::Moment now, std::chrono::minutes span, std::size_t most) const;
  // The latest requests that did not pass and are `wanted`, newest first.
  std::vector<RecentRequest> refusals(
      base::Moment now, std::size_t most,
      const std::function<bool(const RecentRequest&)>& wanted = {}) const;
  RecentTraffic recent_traffic(base::Moment now) const;

 private:
  friend class Recorder;

  std::unique_ptr<Tally> tally_;
  std::unique_ptr<Journal> journal_;
};

// One worker's way into a monitor. It takes a lock once in some hundreds of requests.
class Recorder {
 public:
  Recorder(std::shared_ptr<Monitor> monitor, const engine::Policy& policy);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  void set_policy(const engine::Policy& policy);
  // `rules` are those that judged the request, and `claims` the limits among them that matched.
  void observe(const engine::Record& record, const rules::RuleSet& rules,
               std::span<const limit::Claim> claims, base::Moment now);

 private:
  std::shared_ptr<Monitor> monitor_;
  Sheet& sheet_;
  Pen& pen_;
};

}  // namespace penstock::telemetry
