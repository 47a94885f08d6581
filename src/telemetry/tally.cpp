#include "tally.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "penstock/engine/blocks.hpp"
#include "penstock/engine/settings.hpp"

namespace penstock::telemetry {
namespace {

using engine::Outcome;

constexpr std::array own_rules{engine::Blocks::rule_name, engine::Cors::limit_name};
constexpr int switching_protocols = 101;

constexpr std::size_t place_of(Outcome outcome) {
  return static_cast<std::size_t>(outcome);
}

template <std::size_t Size>
void add_each(const std::array<Count, Size>& counts, std::array<std::uint64_t, Size>& sums) {
  for (std::size_t i = 0; i < Size; ++i) {
    sums[i] += counts[i].get();
  }
}

}  // namespace

// The rules of a set and after them Penstock's own, by position and by name.
class RuleIndex {
 public:
  explicit RuleIndex(rules::RuleSet set) : set_(std::move(set)) {
    positions_.reserve(size());
    for (std::size_t position = 0; position < size(); ++position) {
      positions_.emplace(name(position), position);
    }
  }

  // Copies of a set share its rules, and `set_` keeps their address from being used again.
  bool is_of(const rules::RuleSet& set) const { return set.rules().data() == set_.rules().data(); }
  bool is_like(const RuleIndex& other) const { return is_of(other.set_); }
  std::size_t size() const { return set_.rules().size() + own_rules.size(); }

  std::string_view name(std::size_t position) const {
    const auto rules = set_.rules();
    return position < rules.size() ? rules[position].name : own_rules[position - rules.size()];
  }
  bool is_dry_run(std::size_t position) const {
    return position < set_.rules().size() && set_.rules()[position].dry_run;
  }
  std::optional<std::size_t> find(std::string_view name, bool dry_run) const {
    const auto found = positions_.find(name);
    return found != positions_.end() && is_dry_run(found->second) == dry_run
               ? std::optional(found->second)
               : std::nullopt;
  }

 private:
  rules::RuleSet set_;
  std::unordered_map<std::string_view, std::size_t> positions_;
};

void Sheet::Times::add(std::chrono::microseconds time) {
  // From the start, because most requests are quick.
  std::size_t bucket = 0;
  while (bucket < Histogram::bounds.size() && time.count() > Histogram::bounds[bucket]) {
    ++bucket;
  }
  counts[bucket].add();
  sum.add(static_cast<std::uint64_t>(time.count()));
}

void Sheet::Times::add_to(Histogram& histogram) const {
  add_each(counts, histogram.counts);
  histogram.sum += std::chrono::microseconds(sum.get());
}

void Sheet::count(const engine::Record& record, const rules::RuleSet& rules,
                  std::span<const limit::Claim> claims) {
  outcomes_[place_of(record.outcome)].add();
  // RFC 9110 has a status beyond 599 treated as a server error.
  status_classes_[static_cast<std::size_t>(std::min(record.status / 100, 5))].add();
  if (record.status != switching_protocols) {
    duration_.add(record.duration);
  }
  if (record.upstream_time) {
    upstream_time_.add(*record.upstream_time);
  } else if (record.outcome == Outcome::passed && record.status != 0) {
    upstream_failures_.add();
  }
  if (record.delay.count() > 0) {
    delay_.add(record.delay);
  }
  if (!record.auth_failure.empty()) {
    count_auth_failure(record.auth_failure);
  }
  count_rules(record, rules, claims);
}

void Sheet::count_rules(const engine::Record& record, const rules::RuleSet& rules,
                        std::span<const limit::Claim> claims) {
  // After a reload, the positions of a request that was under way are those of the old rules.
  const bool is_current = index_->is_of(rules);
  bool decider_is_counted = record.rule.empty();
  for (const limit::Claim& claim : claims) {
    // The limit on preflights is in no set, and is counted when it decides.
    if (!claim.binding || claim.id >= rules.rules().size()) {
      continue;
    }
    const std::string_view name = rules.rules()[claim.id].name;
    const bool decided = name.data() == record.rule.data();
    const bool refused = record.outcome == Outcome::limited && claim.verdict.refuses();
    const Outcome outcome = decided || refused ? record.outcome : Outcome::passed;
    decider_is_counted = decider_is_counted || decided;
    if (is_current) {
      rules_[claim.id][place_of(outcome)].add();
    } else {
      count_rule(name, false, outcome);
    }
  }
  if (!decider_is_counted) {
    count_rule(record.rule, false, record.outcome);
  }
  for (const engine::DryRun& dry_run : record.dry_runs) {
    count_rule(dry_run.rule, true, dry_run.outcome);
  }
}

void Sheet::count_rule(std::string_view name, bool dry_run, Outcome outcome) {
  if (const auto position = index_->find(name, dry_run)) {
    rules_[*position][place_of(outcome)].add();
  }
}

void Sheet::count_auth_failure(std::string_view reason) {
  const std::size_t seen = reasons_seen_.load(std::memory_order_relaxed);
  for (AuthFailure& failure : std::span(auth_failures_).first(seen)) {
    if (failure.reason == reason) {
      failure.count.add();
      return;
    }
  }
  if (seen < auth_failures_.size()) {
    auth_failures_[seen].reason = reason;
    auth_failures_[seen].count.add();
    reasons_seen_.store(seen + 1, std::memory_order_release);
  }
}

template <typename Taker>
void Sheet::carry_to(const RuleIndex& index, Taker take) const {
  for (std::size_t old = 0; old < rules_.size(); ++old) {
    if (std::ranges::none_of(rules_[old], &Count::get)) {
      continue;
    }
    if (index.is_like(*index_)) {
      take(old, rules_[old]);
    } else if (const auto position = index.find(index_->name(old), index_->is_dry_run(old))) {
      take(*position, rules_[old]);
    }
  }
}

Sheet& Tally::add_sheet() {
  const std::scoped_lock lock(mutex_);
  return sheets_.emplace_back();
}

const std::shared_ptr<const RuleIndex>& Tally::index_of(const rules::RuleSet& rules) {
  if (!latest_index_ || !latest_index_->is_of(rules)) {
    latest_index_ = std::make_shared<const RuleIndex>(rules);
  }
  return latest_index_;
}

void Tally::set_rules(Sheet& sheet, const rules::RuleSet& rules) {
  const std::scoped_lock lock(mutex_);
  const auto& index = index_of(rules);
  std::vector<Sheet::Outcomes> carried(index->size());
  sheet.carry_to(*index, [&](std::size_t position, const Sheet::Outcomes& counts) {
    for (std::size_t outcome = 0; outcome < counts.size(); ++outcome) {
      carried[position][outcome].add(counts[outcome].get());
    }
  });
  sheet.rules_ = std::move(carried);
  sheet.index_ = index;
}

Totals Tally::totals() {
  Totals totals;
  const std::scoped_lock lock(mutex_);
  for (const Sheet& sheet : sheets_) {
    add_each(sheet.outcomes_, totals.outcomes);
    add_each(sheet.status_classes_, totals.status_classes);
    totals.upstream_failures += sheet.upstream_failures_.get();
    sheet.duration_.add_to(totals.duration);
    sheet.upstream_time_.add_to(totals.upstream_time);
    sheet.delay_.add_to(totals.delay);
    const std::size_t seen = sheet.reasons_seen_.load(std::memory_order_acquire);
    for (const Sheet::AuthFailure& failure : std::span(sheet.auth_failures_).first(seen)) {
      totals.auth_failures[failure.reason] += failure.count.get();
    }
  }
  return totals;
}

std::vector<RuleCounts> Tally::rule_counts(const rules::RuleSet& rules) {
  const std::scoped_lock lock(mutex_);
  const RuleIndex& index = *index_of(rules);
  std::vector<RuleCounts> result;
  result.reserve(index.size());
  for (std::size_t position = 0; position < index.size(); ++position) {
    result.push_back({std::string(index.name(position)), index.is_dry_run(position), {}});
  }
  for (const Sheet& sheet : sheets_) {
    sheet.carry_to(index, [&](std::size_t position, const Sheet::Outcomes& counts) {
      add_each(counts, result[position].outcomes);
    });
  }
  return result;
}

}  // namespace penstock::telemetry
