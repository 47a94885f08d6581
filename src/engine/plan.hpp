#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "penstock/admission/gate.hpp"
#include "penstock/limit/key_store.hpp"
#include "penstock/rules/rule_set.hpp"
#include "wording.hpp"

namespace penstock::engine {

// All that can be worked out for a rule before a request comes.
struct RulePlan {
  const rules::Rule* rule = nullptr;
  RuleWording wording;
  // Null unless it is a rate limit.
  std::shared_ptr<limit::KeyTable> table;
  std::shared_ptr<const limit::Quota> quota;
  std::string shared_name;
};

struct DestinationPlan {
  std::string name;
  std::shared_ptr<admission::Gate> gate;
};

// The part of a policy that is costly to make.
struct Plan {
  explicit Plan(rules::RuleSet compiled) : rule_set(std::move(compiled)) {}

  rules::RuleSet rule_set;
  // By position in the rule set, and after those the limit on preflights, if there is one.
  std::vector<RulePlan> rules;
  rules::Rule preflight_rule;
  // The conditions of `upstreams`, and by position what each stands for.
  std::optional<rules::RuleSet> routing;
  std::vector<DestinationPlan> destinations;
  std::shared_ptr<challenge::Challenger> challenger;
  // Whether what the upstream gets, or which one gets it, may depend on who the user is.
  bool forwards_by_identity = false;
  // The position of the first rule that looks at identity and is not a dry run, or past all.
  std::size_t first_identity_rule = 0;
  // If no rule does, a refused request is spared the making of them.
  bool reads_forwarding_fields = false;
  std::vector<std::string> restarted;
};

}  // namespace penstock::engine
