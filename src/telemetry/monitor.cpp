#include "penstock/telemetry/monitor.hpp"

#include "journal.hpp"
#include "tally.hpp"

namespace penstock::telemetry {

Monitor::Monitor(std::size_t memory)
    : tally_(std::make_unique<Tally>()), journal_(std::make_unique<Journal>(memory)) {}

Monitor::~Monitor() = default;

Totals Monitor::totals() const {
  return tally_->totals();
}

std::vector<RuleCounts> Monitor::rule_counts(const rules::RuleSet& rules) const {
  return tally_->rule_counts(rules);
}

Timeline Monitor::timeline(base::Moment now, std::chrono::seconds span,
                           std::chrono::seconds step) const {
  return journal_->timeline(now, span, step);
}

TopClients Monitor::top_clients(base::Moment now, std::chrono::minutes span,
                                std::size_t most) const {
  return journal_->top_clients(now, span, most);
}

std::vector<RecentRequest> Monitor::refusals(
    base::Moment now, std::size_t most,
    const std::function<bool(const RecentRequest&)>& wanted) const {
  return journal_->refusals(now, most, wanted);
}

RecentTraffic Monitor::recent_traffic(base::Moment now) const {
  return journal_->recent_traffic(now);
}

Recorder::Recorder(std::shared_ptr<Monitor> monitor, const engine::Policy& policy)
    : monitor_(std::move(monitor)),
      sheet_(monitor_->tally_->add_sheet()),
      pen_(monitor_->journal_->add_pen()) {
  set_policy(policy);
}

void Recorder::set_policy(const engine::Policy& policy) {
  monitor_->tally_->set_rules(sheet_, policy.rule_set());
  monitor_->journal_->set_ipv6_prefix(policy.settings().ipv6_prefix);
}

void Recorder::observe(const engine::Record& record, const rules::RuleSet& rules,
                       std::span<const limit::Claim> claims, base::Moment now) {
  sheet_.count(record, rules, claims);
  monitor_->journal_->write(pen_, record, now);
}

}  // namespace penstock::telemetry
