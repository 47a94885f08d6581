#include "penstock/engine/typed_key.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "key.hpp"
#include "penstock/base/error.hpp"
#include "penstock/base/text.hpp"
#include "penstock/rules/vocabulary.hpp"
#include "plan.hpp"

namespace penstock::engine {

TypedKey find_key(const Policy& policy, std::string_view rule,
                  std::span<const std::string> values) {
  const std::vector<RulePlan>& plans = policy.plan().rules;
  const auto planned =
      std::ranges::find_if(plans, [&](const RulePlan& each) { return each.rule->name == rule; });
  if (planned == plans.end() || !planned->table) {
    throw base::Error(fmt::format("no rate limit in force is named {}", base::printable(rule)));
  }
  const std::vector<rules::Attribute>& parts = planned->rule->limit_by;
  if (values.size() != parts.size()) {
    std::string wanted;
    for (const rules::Attribute& part : parts) {
      wanted.append(wanted.empty() ? "" : ", ").append(rules::to_string(part));
    }
    throw base::Error(parts.empty() ? fmt::format("{} counts everyone together: give no key", rule)
                                    : fmt::format("a key of {} has {}: {}", rule,
                                                  base::counted(parts.size(), "part"), wanted));
  }
  TypedKey key{.rule = planned->rule, .shared_name = planned->shared_name};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    append_typed_part(key.bytes, parts[i], values[i], policy.settings().ipv6_prefix);
  }
  key.demand = {.table = planned->table.get(),
                .quota = planned->quota.get(),
                .key = policy.counters().hash()(key.bytes),
                .cost = planned->rule->cost.amount};
  return key;
}

}  // namespace penstock::engine
