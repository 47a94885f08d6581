#include "penstock/admin/whole_rules.hpp"

#include <algorithm>
#include <utility>

#include "penstock/base/text.hpp"

namespace penstock::admin {
namespace {

void pack(const rules::Condition& condition, std::string& packed) {
  for (const std::string& value : condition.test.values) {
    packed.append(std::to_string(value.size())).append(1, ' ').append(value);
  }
  for (const rules::Condition& child : condition.children) {
    pack(child, packed);
  }
}

void unpack(rules::Condition& condition, std::string_view& packed) {
  rules::Test& test = condition.test;
  test.values.resize(test.values.size() + std::exchange(test.values_left_out, 0));
  for (std::string& value : test.values) {
    const auto size = base::parse_number<std::size_t>(base::take_until(packed, ' '));
    value = packed.substr(0, size.value_or(0));
    packed.remove_prefix(value.size());
  }
  for (rules::Condition& child : condition.children) {
    unpack(child, packed);
  }
}

bool is_abridged(const rules::Condition& condition) {
  return condition.test.values_left_out != 0 ||
         std::ranges::any_of(condition.children, is_abridged);
}

}  // namespace

WholeRules::WholeRules(std::span<const rules::Rule> loaded) {
  for (const rules::Rule& rule : loaded) {
    if (rule.enabled) {
      std::string& packed = values_[rule.name];
      pack(rule.conditions, packed);
      packed.shrink_to_fit();
    } else {
      disabled_.push_back(rule);
    }
  }
}

void WholeRules::forget_what_is_in(const rules::RuleSet& rule_set) {
  for (const rules::Rule& rule : rule_set.rules()) {
    if (!is_abridged(rule.conditions)) {
      values_.erase(rule.name);
    }
  }
}

rules::Rule WholeRules::restore(rules::Rule rule) const {
  if (const auto kept = values_.find(rule.name); kept != values_.end()) {
    std::string_view packed = kept->second;
    unpack(rule.conditions, packed);
  }
  return rule;
}

}  // namespace penstock::admin
