#include "penstock/engine/policy.hpp"

#include <algorithm>
#include <utility>

#include "penstock/base/text.hpp"
#include "penstock/challenge/challenger.hpp"
#include "penstock/limit/shared.hpp"
#include "penstock/rules/vocabulary.hpp"
#include "plan.hpp"

namespace penstock::engine {
namespace {

bool is_limit(const rules::Rule& rule) {
  return rule.action == rules::Action::rate_limit;
}

using AttributeTest = bool (*)(const rules::Attribute&);

bool tests(const rules::Condition& condition, AttributeTest is_meant) {
  return condition.kind == rules::Condition::Kind::test
             ? is_meant(condition.test.attribute)
             : std::ranges::any_of(condition.children,
                                   [&](const auto& child) { return tests(child, is_meant); });
}

bool reads(const rules::Rule& rule, AttributeTest is_meant) {
  return tests(rule.conditions, is_meant) ||
         (is_limit(rule) && std::ranges::any_of(rule.limit_by, is_meant));
}

bool enforces_identity(const rules::Rule& rule) {
  return !rule.dry_run && reads(rule, rules::is_identity);
}

bool reads_forwarding_field(const rules::Rule& rule) {
  return reads(rule, [](const rules::Attribute& attribute) {
    return attribute.kind == rules::AttributeKind::header &&
           http::is_forwarding_field(attribute.name);
  });
}

limit::TableSpec table_spec(const rules::Rule& rule) {
  limit::TableSpec spec{rule.name, {}, rule.quota};
  for (const rules::Attribute& part : rule.limit_by) {
    const std::string word = rules::to_string(part);
    base::append_json_string(
        spec.key_shape, part.kind == rules::AttributeKind::header ? base::to_lower(word) : word);
  }
  return spec;
}

// A rule that is only switched off keeps its counters.
std::vector<limit::TableSpec> disabled_tables(std::span<const rules::Rule> all_rules) {
  std::vector<limit::TableSpec> specs;
  for (const rules::Rule& rule : all_rules) {
    if (is_limit(rule) && !rule.enabled) {
      specs.push_back(table_spec(rule));
    }
  }
  return specs;
}

// Each of `upstreams` as a rule that matches its requests.
std::optional<rules::RuleSet> compile_routing(std::span<const Destination> destinations) {
  std::vector<rules::Rule> routes;
  for (const Destination& each : destinations) {
    routes.push_back(
        {.name = each.name, .conditions = each.conditions, .action = rules::Action::deny});
  }
  return routes.empty() ? std::nullopt : std::optional(rules::RuleSet(std::move(routes)));
}

void note_what_is_read(Plan& plan, const Settings& settings) {
  const auto enabled = plan.rule_set.rules();
  const auto routes = plan.routing ? plan.routing->rules() : std::span<const rules::Rule>();
  plan.first_identity_rule = std::ranges::find_if(enabled, enforces_identity) - enabled.begin();
  plan.forwards_by_identity =
      settings.identity.forward_as || std::ranges::any_of(routes, enforces_identity);
  plan.reads_forwarding_fields = std::ranges::any_of(enabled, reads_forwarding_field) ||
                                 std::ranges::any_of(routes, reads_forwarding_field);
}

void plan_rules(Plan& plan, const Settings& settings) {
  plan.rules.reserve(plan.rule_set.rules().size() + 1);
  plan.challenger = settings.challenger;
  for (const rules::Rule& rule : plan.rule_set.rules()) {
    plan.rules.push_back({&rule, RuleWording(rule, settings.quota_headers)});
    if (rule.action == rules::Action::challenge && !plan.challenger) {
      plan.challenger =
          std::make_shared<challenge::Challenger>(base::random_token(), base::Instant());
    }
  }
  if (settings.cors) {
    plan.preflight_rule = {.name = std::string(Cors::limit_name),
                           .quota = settings.cors->preflight_limit};
    plan.rules.push_back(
        {&plan.preflight_rule, RuleWording(plan.preflight_rule, settings.quota_headers)});
  }
}

// `specs` are the tables to keep beside those of the rule set.
std::shared_ptr<const Plan> make_plan(rules::RuleSet rule_set,
                                      std::optional<rules::RuleSet> routing,
                                      std::vector<limit::TableSpec> specs, const Settings& settings,
                                      Counters& counters, base::Instant now) {
  std::size_t next_table = specs.size();
  const auto plan = std::make_shared<Plan>(std::move(rule_set));
  plan->routing = std::move(routing);
  note_what_is_read(*plan, settings);
  plan_rules(*plan, settings);
  for (RulePlan& planned : plan->rules) {
    if (is_limit(*planned.rule)) {
      planned.shared_name = limit::shared_name(specs.emplace_back(table_spec(*planned.rule)));
    }
  }

  // The one step that others can see. Nothing after it throws.
  limit::KeyStore::Adoption adoption =
      counters.store().adopt(std::move(specs), {settings.max_keys, settings.max_waiters}, now);
  plan->restarted = std::move(adoption.restarted);
  for (RulePlan& planned : plan->rules) {
    if (is_limit(*planned.rule)) {
      planned.table = std::move(adoption.tables[next_table]);
      planned.quota = std::move(adoption.quotas[next_table++]);
    }
  }
  counters.gate().configure(settings.admission, now);
  for (const Destination& each : settings.destinations) {
    plan->destinations.push_back({each.name, counters.gate(each.name)});
    plan->destinations.back().gate->configure(each.admission, now);
  }
  return plan;
}

}  // namespace

Policy::Policy(Settings settings, Counters& counters, base::Instant now)
    : settings_(std::move(settings)), counters_(&counters) {
  auto kept = disabled_tables(settings_.rules);
  plan_ =
      make_plan(rules::RuleSet(std::exchange(settings_.rules, {})),
                compile_routing(settings_.destinations), std::move(kept), settings_, counters, now);
}

Policy::Policy(const Policy& other, Counters& counters, base::Instant now)
    : settings_(other.settings_),
      counters_(&counters),
      plan_(make_plan(other.rule_set(), other.plan_->routing, {}, settings_, counters, now)) {}

std::shared_ptr<const Policy> Policy::with_keys(
    std::shared_ptr<const identity::KeySet> keys) const {
  auto policy = std::make_shared<Policy>(*this);
  if (auto& jwt = policy->settings_.identity.jwt) {
    jwt->keys = std::move(keys);
  }
  return policy;
}

const rules::RuleSet& Policy::rule_set() const {
  return plan_->rule_set;
}

std::span<const std::string> Policy::restarted_rules() const {
  return plan_->restarted;
}

}  // namespace penstock::engine
