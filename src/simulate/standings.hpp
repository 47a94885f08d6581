#pragma once

#include <span>
#include <string>
#include <vector>

#include "penstock/rules/rule_set.hpp"
#include "penstock/simulate/explanation.hpp"

namespace penstock::simulate {

// The part that each rule had in a request that the engine has decided. `user` may be null.
std::vector<RuleStanding> find_standings(const rules::RuleSet& rule_set,
                                         const engine::Record& record, const identity::User* user,
                                         std::string_view body, const profile::Locator& locator,
                                         std::span<const std::string> secrets);

}  // namespace penstock::simulate
