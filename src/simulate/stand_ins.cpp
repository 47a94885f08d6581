#include "stand_ins.hpp"

#include <algorithm>
#include <utility>

#include "penstock/base/text.hpp"
#include "penstock/rules/vocabulary.hpp"
#include "simulation.hpp"

namespace penstock::simulate {
namespace {

using rules::Action;
using rules::AttributeKind;
using rules::Condition;
using rules::Rule;

bool is_known(const rules::Attribute& attribute, const Evidence& evidence,
              const profile::Locator& geoip) {
  if (const auto trait = rules::trait_of(attribute)) {
    return geoip.has(*trait);
  }
  switch (attribute.kind) {
    case AttributeKind::method:
    case AttributeKind::path:
    case AttributeKind::ip:
      return true;
    case AttributeKind::host:
      return evidence.host;
    case AttributeKind::query:
    case AttributeKind::query_keys:
      return evidence.query;
    case AttributeKind::user_id:
      return evidence.user_id;
    case AttributeKind::user_agent:
      return evidence.user_agent;
    case AttributeKind::header:
      return (evidence.user_agent && base::iequals(attribute.name, "User-Agent")) ||
             (evidence.referer && base::iequals(attribute.name, "Referer"));
    default:
      return evidence.user_agent && rules::is_from_agent(attribute);
  }
}

std::string find_lack(const Rule& rule, const Evidence& evidence, const profile::Locator& geoip) {
  if (const rules::Attribute* unknown = rules::find_used(
          rule, [&](const auto& attribute) { return !is_known(attribute, evidence, geoip); })) {
    return rules::to_string(*unknown);
  }
  if (rule.action != Action::rate_limit) {
    return {};
  }
  if (rule.quota.strategy == limit::Strategy::concurrency && !evidence.duration) {
    return "durations";
  }
  return rule.cost.is_named_by_upstream() ? "costs" : "";
}

Condition field_names(std::string_view field, const Rule& rule, bool negated = false) {
  return {.kind = Condition::Kind::test,
          .test = {.attribute = {AttributeKind::header, std::string(field)},
                   .negated = negated,
                   .case_sensitive = true,
                   .values = {rule.name}}};
}

void add_stand_ins(const Rule& rule, std::vector<Rule>& rules) {
  const auto add = [&](Action action, std::string_view field) {
    rules::Rule& added = rules.emplace_back();
    added.name = rule.name;
    added.priority = rule.priority;
    added.conditions.children.push_back(field_names(field, rule));
    added.action = action;
    added.continues = rule.continues;
  };
  if (!rule.dry_run) {
    add(Action::deny, stopped_by_field);
    add(Action::bypass, passed_by_field);
  }
}

void detach(engine::Settings& settings) {
  settings.trust = {};
  settings.identity = {};
  settings.cors.reset();
  settings.challenger.reset();
  settings.destinations.clear();
  settings.quota_headers = {.x_ratelimit = false};
  settings.admission.max_concurrency = Simulation::max_in_flight;
  settings.max_waiters = std::min(settings.max_waiters, Simulation::max_in_flight / 4);
}

}  // namespace

std::vector<RuleReport> prepare_for_replay(engine::Settings& settings, const Evidence& evidence) {
  detach(settings);
  std::vector<Rule> given = std::exchange(settings.rules, {});
  std::erase_if(given, [](const Rule& rule) { return !rule.enabled; });
  std::ranges::stable_sort(given, {}, &Rule::priority);
  std::vector<RuleReport> reports;
  for (Rule& rule : given) {
    reports.push_back(
        {rule.name, rule.action, rule.dry_run, find_lack(rule, evidence, settings.geoip)});
    if (!reports.back().lacks.empty()) {
      add_stand_ins(rule, settings.rules);
      continue;
    }
    if (rule.action == Action::challenge) {
      rule.conditions = {
          .children = {std::move(rule.conditions), field_names(cleared_by_field, rule, true)}};
    }
    settings.rules.push_back(std::move(rule));
  }
  return reports;
}

}  // namespace penstock::simulate
