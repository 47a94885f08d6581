#pragma once

#include <span>
#include <string>

#include "penstock/rules/rule.hpp"

// A rule in words, with no credential and none of the `secrets`.
namespace penstock::admin {

std::string describe_conditions(const rules::Condition& condition,
                                std::span<const std::string> secrets);
std::string describe_action(const rules::Rule& rule, std::span<const std::string> secrets);
std::string hide_if_secret(const std::string& text, std::span<const std::string> secrets);

}  // namespace penstock::admin
