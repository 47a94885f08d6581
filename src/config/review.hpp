#pragma once

#include "draft.hpp"

// What can be said only of the rules together.
namespace penstock::config {

// For a config with no identity source: an error for each rule or upstream that needs one.
void refuse_uses_of_identity(const Value& map, const Draft& draft);

// Warns of rules that will not do what they seem to.
void review_rules(const RuleBook& book, Load& load);

// A key that outgrew `max_keys` by itself would be evicted before it reached its limit.
void refuse_oversized_logs(const RuleBook& book, std::size_t max_keys, Load& load);

}  // namespace penstock::config
