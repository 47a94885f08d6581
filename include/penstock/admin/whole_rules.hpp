#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "penstock/rules/rule_set.hpp"

namespace penstock::admin {

// Keeps what a rule set drops: the disabled rules, and the ends of long lists, tightly packed.
class WholeRules {
 public:
  WholeRules() = default;
  explicit WholeRules(std::span<const rules::Rule> loaded);

  // Call it once, with the same rules compiled.
  void forget_what_is_in(const rules::RuleSet& rule_set);

  std::span<const rules::Rule> disabled() const { return disabled_; }
  // One of the rule set's or of `disabled`, as it was loaded.
  rules::Rule restore(rules::Rule rule) const;

 private:
  std::vector<rules::Rule> disabled_;
  // By rule: the values of all its tests, each after its length.
  std::map<std::string, std::string> values_;
};

}  // namespace penstock::admin
