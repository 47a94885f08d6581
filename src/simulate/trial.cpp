#include "trial.hpp"

#include <algorithm>
#include <utility>

#include "penstock/rules/rule_set.hpp"
#include "penstock/rules/vocabulary.hpp"
#include "stand_ins.hpp"

namespace penstock::simulate {
namespace {

using engine::Outcome;

constexpr std::uint64_t requests_between_sweeps = 8192;
constexpr std::chrono::seconds shortest_interval_in_seconds{10};

// A rule that lets requests through and does not continue shields them from later ones, unless it
// cannot be judged and no record stands in for it.
bool is_missing_shield(const rules::Rule& rule, const RuleReport& report) {
  return !report.lacks.empty() && !rule.continues && report.outcomes[0] == 0 &&
         (report.action == rules::Action::bypass || report.action == rules::Action::rate_limit);
}

void warn_of_missing_shield(const RuleReport& shield, RuleReport& report) {
  if (report.lacks.empty() && count_stopped(report.outcomes) > 0) {
    report.caveat += report.caveat.empty() ? "" : " ";
    report.caveat += "It may stop requests that " + shield.name + " would have let through.";
  }
}

}  // namespace

Trial::Trial(engine::Settings settings, const Evidence& evidence, Listener listener)
    : listener_(std::move(listener)),
      evidence_(evidence),
      run_{.rules = prepare_for_replay(settings, evidence)},
      policy_(
          std::make_shared<const engine::Policy>(std::move(settings), counters_, base::Instant())),
      simulation_(policy_, {},
                  [this](Simulation::Label label, const engine::Transaction& finished) {
                    judge(label.step, finished);
                  }) {
  simulation_.observe_claims([this](Simulation::Label label, std::span<const limit::Claim> claims) {
    meter(label.step, claims);
  });
  for (std::uint32_t position = 0; position < run_.rules.size(); ++position) {
    by_name_.emplace(run_.rules[position].name, position);
  }
  for (const rules::Rule& rule : policy_->rule_set().rules()) {
    meters_.emplace_back(rule);
    reported_as_.push_back(find_rule(rule.name));
    depends_on_answers_ = depends_on_answers_ || rule.count_status ||
                          rule.quota.strategy == limit::Strategy::concurrency;
  }
}

std::uint32_t Trial::find_rule(std::string_view name) const {
  const auto found = name.empty() ? by_name_.end() : by_name_.find(name);
  return found == by_name_.end() ? Ruling::no_rule : found->second;
}

bool Trial::stands_in_for(std::string_view rule) const {
  const std::uint32_t position = find_rule(rule);
  return position != Ruling::no_rule && !run_.rules[position].lacks.empty();
}

std::string_view Trial::name_of(std::uint32_t rule) const {
  return rule == Ruling::no_rule ? std::string_view() : run_.rules[rule].name;
}

void Trial::send(const Passage& passage, std::size_t number) {
  if (number >= passages_.size()) {
    passages_.resize(number + 1);
  }
  passages_[number] = &passage;
  has_seen_user_ = has_seen_user_ || passage.request.user;
  simulation_.advance_to(passage.time);
  if (++sent_ % requests_between_sweeps == 0) {
    counters_.sweep(passage.time);
  }
  // There is always room: see `most_under_way` and `max_waiters`.
  simulation_.send(passage.request, passage.response, {number}, passage.patience);
}

void Trial::meter(std::size_t number, std::span<const limit::Claim> claims) {
  const Passage& passage = *passages_[number];
  for (const limit::Claim& claim : claims) {
    meters_[claim.id].add(claim.key, passage.time, passage.response);
  }
}

void Trial::judge(std::size_t number, const engine::Transaction& transaction) {
  const engine::Record& record = transaction.record();
  const Passage& passage = *passages_[number];
  Ruling ruling{record.outcome, find_rule(record.rule)};
  if (ruling.rule != Ruling::no_rule && !run_.rules[ruling.rule].lacks.empty()) {
    ruling.outcome = passage.recorded.value_or(ruling.outcome);
  } else if (!ruling.stops() && passage.recorded == Outcome::invalid) {
    // It was forwarded and charged, and then its upload failed.
    ruling.outcome = Outcome::invalid;
  }
  count(passage, ruling);
  for (const engine::DryRun& dry_run : record.dry_runs) {
    count(passage, {dry_run.outcome, find_rule(dry_run.rule)});
  }
  if (!ruling.stops()) {
    run_.delayed += record.delay > base::Duration::zero() ? 1 : 0;
    for (const limit::Claim& claim : transaction.claims()) {
      if (claim.binding && reported_as_[claim.id] != ruling.rule) {
        count(passage, {Outcome::passed, reported_as_[claim.id]});
      }
    }
  }
  listener_(number, ruling);
}

void Trial::count(const Passage& passage, Ruling ruling) {
  if (ruling.rule == Ruling::no_rule) {
    return;
  }
  RuleReport& report = run_.rules[ruling.rule];
  ++report.outcomes[static_cast<std::size_t>(ruling.outcome)];
  if (ruling.stops() && stopped_.insert(passage.client + ruling.rule).second) {
    ++report.clients_stopped;
  }
}

void Trial::add_caveat(const rules::Rule& rule, RuleReport& report) const {
  if (!has_seen_user_ && rules::find_used(rule, rules::is_identity) != nullptr) {
    report.caveat = "No request names a user. Penstock records one only when a rule asks for it.";
  } else if (rule.action == rules::Action::challenge) {
    report.caveat = "No client passes the check, unless it is recorded to have got past this rule.";
  } else if (!evidence_.milliseconds && rule.action == rules::Action::rate_limit &&
             !rule.quota.monthly && rule.quota.interval < shortest_interval_in_seconds) {
    report.caveat = "Times are whole seconds, which is coarse for so short an interval.";
  }
}

Run Trial::finish() {
  simulation_.drain();
  const std::span rules = policy_->rule_set().rules();
  Run run = run_;
  const RuleReport* shield = nullptr;
  for (std::size_t position = 0; position < rules.size(); ++position) {
    RuleReport& report = run.rules[reported_as_[position]];
    report.peaks = meters_[position].peaks();
    add_caveat(rules[position], report);
    if (shield != nullptr) {
      warn_of_missing_shield(*shield, report);
    } else if (is_missing_shield(rules[position], report)) {
      shield = &report;
    }
  }
  return run;
}

}  // namespace penstock::simulate
