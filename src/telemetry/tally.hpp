#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/limit/claim.hpp"
#include "penstock/rules/rule_set.hpp"
#include "penstock/telemetry/figures.hpp"

namespace penstock::telemetry {

class RuleIndex;

// One thread adds to it, so it needs no locked instruction. Any thread may read it.
class Count {
 public:
  void add(std::uint64_t amount = 1) { value_.store(get() + amount, std::memory_order_relaxed); }
  std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

// One worker's counts.
class alignas(64) Sheet {
 public:
  void count(const engine::Record& record, const rules::RuleSet& rules,
             std::span<const limit::Claim> claims);

 private:
  friend class Tally;

  using Outcomes = std::array<Count, engine::outcome_words.size()>;

  struct Times {
    void add(std::chrono::microseconds time);
    void add_to(Histogram& histogram) const;

    std::array<Count, Histogram::bounds.size() + 1> counts;
    Count sum;
  };

  struct AuthFailure {
    std::string reason;
    Count count;
  };

  void count_rules(const engine::Record& record, const rules::RuleSet& rules,
                   std::span<const limit::Claim> claims);
  void count_rule(std::string_view name, bool dry_run, engine::Outcome outcome);
  void count_auth_failure(std::string_view reason);
  // Calls `take(position, counts)` for the rules that have counts and that `index` has too.
  template <typename Taker>
  void carry_to(const RuleIndex& index, Taker take) const;

  Outcomes outcomes_;
  std::array<Count, std::tuple_size_v<decltype(Totals::status_classes)>> status_classes_;
  Count upstream_failures_;
  Times duration_;
  Times upstream_time_;
  Times delay_;
  // These two are replaced only under the tally's lock.
  std::shared_ptr<const RuleIndex> index_;
  std::vector<Outcomes> rules_;
  // Reasons are constant words, of which there are far fewer than this.
  std::atomic<std::size_t> reasons_seen_{0};
  std::array<AuthFailure, 64> auth_failures_;
};

// The sheets of all workers.
class Tally {
 public:
  Sheet& add_sheet();
  // Only on the thread that counts on the sheet.
  void set_rules(Sheet& sheet, const rules::RuleSet& rules);

  Totals totals();
  std::vector<RuleCounts> rule_counts(const rules::RuleSet& rules);

 private:
  const std::shared_ptr<const RuleIndex>& index_of(const rules::RuleSet& rules);

  std::mutex mutex_;
  std::list<Sheet> sheets_;
  std::shared_ptr<const RuleIndex> latest_index_;
};

}  // namespace penstock::telemetry
