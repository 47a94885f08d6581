#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "penstock/profile/location.hpp"
#include "penstock/rules/condition.hpp"

// The words of conditions, and which of them go together.
namespace penstock::rules {

struct Rule;

struct AttributeInfo {
  AttributeKind kind;
  // `path`, or the `header` of `header.NAME`.
  std::string_view word;
  bool takes_name;
  std::string_view description;
};

struct OperatorInfo {
  Operator op;
  std::string_view word;
  bool has_not_form;
  std::string_view description;
};

std::span<const AttributeInfo> attributes();
std::span<const OperatorInfo> operators();

std::optional<Attribute> parse_attribute(std::string_view text);
std::string to_string(const Attribute& attribute);
// As in `path starts_with /admin/`. Long lists are cut short.
std::string to_string(const Test& test);

// Whether the attribute comes from a verified identity.
bool is_identity(const Attribute& attribute);
// Whether it is read out of the User-Agent: the browser, the system or the version of either.
bool is_from_agent(const Attribute& attribute);
bool is_version(const Attribute& attribute);
// Nothing unless it comes from a location database.
std::optional<profile::Trait> trait_of(const Attribute& attribute);
// `13335` for `AS13335` or `13335`. Nothing if it is neither.
std::optional<std::string> plain_asn(std::string_view text);

// The first such attribute that is tested or, in a limit, part of the key. Null if there is none.
using AttributeFilter = std::function<bool(const Attribute&)>;
const Attribute* find_used(const Condition& condition, const AttributeFilter& is_wanted);
const Attribute* find_used(const Rule& rule, const AttributeFilter& is_wanted);

// Each returns what is wrong and how to fix it, or nothing.
std::optional<std::string> check_operator(const Attribute& attribute, Operator op);
// One value: a range, a number, a pattern, a path that could never match.
std::optional<std::string> check_value(const Attribute& attribute, Operator op,
                                       std::string_view value);
// Both of the above, the number of values, and the order of `between`'s.
std::optional<std::string> check_test(const Test& test);

// Whether every request that meets `narrow` meets `wide`. False where that cannot be shown.
bool covers(const Condition& wide, const Condition& narrow);

}  // namespace penstock::rules
