#include "conditions.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "attributes.hpp"
#include "list_file.hpp"
#include "penstock/base/text.hpp"
#include "penstock/rules/vocabulary.hpp"
#include "spelling.hpp"
#include "table.hpp"

namespace penstock::config {
namespace {

using rules::AttributeKind;
using rules::Condition;
using rules::Operator;
using rules::Test;
using Takes = TestKey::Takes;

constexpr auto npos = std::string_view::npos;

Takes takes_of(Operator op) {
  switch (op) {
    case Operator::between:
      return Takes::two_values;
    case Operator::less_than:
    case Operator::at_most:
    case Operator::greater_than:
    case Operator::at_least:
      return Takes::one_value;
    case Operator::exists:
      return Takes::boolean;
    default:
      return Takes::values;
  }
}

const TestKey* find_test_key(std::string_view name) {
  const auto& keys = test_keys();
  const auto found =
      std::find_if(keys.begin(), keys.end(), [&](const TestKey& key) { return key.name == name; });
  return found == keys.end() ? nullptr : &*found;
}

// The vocabulary words a complaint as "cause; remedy".
Advice advice_of(const std::string& complaint) {
  const std::size_t joint = complaint.rfind("; ");
  if (joint == npos) {
    return {complaint, "correct it, or remove it"};
  }
  return {complaint.substr(0, joint), complaint.substr(joint + 2)};
}

void refuse(Place place, const std::optional<std::string>& complaint) {
  if (complaint) {
    Advice advice = advice_of(*complaint);
    throw Mistake{place, std::move(advice.message), std::move(advice.suggestion)};
  }
}

// Whether no value of the attribute has spaces or punctuation of the kind that separates values.
bool is_word(AttributeKind kind) {
  return kind == AttributeKind::method || kind == AttributeKind::scheme ||
         kind == AttributeKind::host || kind == AttributeKind::ip || kind == AttributeKind::asn ||
         kind == AttributeKind::country || kind == AttributeKind::continent;
}

// Text that would be a valid value, but was surely meant as something else.
void refuse_slips(const Value& value, const Test& test, std::string_view text) {
  const AttributeKind kind = test.attribute.kind;
  if (text.empty() && value.has_variables()) {
    value.fail(fmt::format("{} is empty", value.name()), "give its variable a value");
  }
  if (test.op == Operator::regex) {
    return;
  }
  const bool has_paths = kind == AttributeKind::path && value.node().plain &&
                         (text.find(",/") != npos || text.find(" /") != npos);
  if (has_paths || (is_word(kind) && text.find_first_of(", |") != npos)) {
    value.fail(fmt::format("{} is read as one value", value.shown()),
               fmt::format("write several as a list, as in {}",
                           kind == AttributeKind::method ? "[GET, POST]" : "[a, b]"));
  }
  const std::size_t gap = text.find_first_of(": ");
  if (value.node().plain && gap != npos && find_test_key(text.substr(0, gap)) != nullptr) {
    value.fail(fmt::format("{} is read as text, not as an operator and its value", value.shown()),
               "write {operator: value}, with a space after the colon, or put the text in quotes");
  }
}

// Any word is a method, so only a near miss of a common one is doubted.
void warn_if_misspelt_method(const Value& value, std::string_view text) {
  constexpr auto common =
      std::to_array<std::string_view>({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"});
  if (const auto meant = closest(text, common); meant && !base::iequals(*meant, text)) {
    value.warn(fmt::format("{} is not a usual method", value.shown()), suggest(text, common));
  }
}

// Whether a character of several bytes is in a class or before a quantifier, which take one byte.
bool splits_a_character(std::string_view regex) {
  bool in_class = false;
  for (std::size_t i = 0; i < regex.size(); ++i) {
    const char c = regex[i];
    const bool is_quantified = regex.substr(i + 1, 1).find_first_of("?*+{") != npos;
    if (static_cast<unsigned char>(c) >= 0x80 && (in_class || is_quantified)) {
      return true;
    }
    in_class = c == '[' || (in_class && c != ']');
    i += c == '\\' ? 1 : 0;
  }
  return false;
}

void warn_if_foreign_regex(const Value& value, const Test& test, std::string_view text) {
  const bool has_flag = test.attribute.kind != AttributeKind::path && text.ends_with("/i");
  if (text.starts_with("/^") || (text.starts_with('/') && (has_flag || text.ends_with("$/")))) {
    value.warn("the slashes around this expression are read as part of it",
               "leave them out, and any flag after them");
  }
  if (splits_a_character(text)) {
    value.warn("an expression matches bytes, so `[ ]` and quantifiers split a non-ASCII character",
               "put such characters in a group, as in (é|è)+");
  }
}

void warn_if_misread(const Value& value, const Test& test, std::string_view text) {
  const AttributeKind kind = test.attribute.kind;
  if (test.op == Operator::regex) {
    warn_if_foreign_regex(value, test, text);
  } else if (kind == AttributeKind::method && test.op == Operator::equals) {
    warn_if_misspelt_method(value, text);
  }
  const bool is_free_text = !test.attribute.name.empty() || kind == AttributeKind::user_agent ||
                            kind == AttributeKind::browser || kind == AttributeKind::os ||
                            kind == AttributeKind::state || kind == AttributeKind::city ||
                            kind == AttributeKind::user_id || kind == AttributeKind::query_keys;
  if (!is_free_text && test.op != Operator::regex) {
    return;
  }
  value.warn_if_misread();
  // A user agent has commas of its own, in its brackets.
  if (value.node().plain && text.find(", ") < text.find('(')) {
    value.warn(fmt::format("{} is read as one value", value.shown()),
               "write several as a list, as in [a, b]; if it is one, put it in quotes");
  }
}

std::string read_operand(const Value& value, const Test& test) {
  std::string text = value.line();
  refuse_slips(value, test, text);
  const auto complaint = rules::check_value(test.attribute, test.op, text);
  if (complaint && value.is_private()) {
    // The complaint may quote the text.
    value.fail(fmt::format("{} cannot be {}", value.name(), value.shown()),
               fmt::format("give it a value that fits `{}`", rules::to_string(test.attribute)));
  }
  refuse(value.place(), complaint);
  warn_if_misread(value, test, text);
  return text;
}

void read_operand_file(const Value& value, Test& test) {
  read_list_file(value, is_word(test.attribute.kind) ? Entries::words : Entries::text,
                 [&](std::string_view entry) {
                   test.values.emplace_back(entry);
                   const auto complaint = rules::check_value(test.attribute, test.op, entry);
                   return complaint ? std::optional(advice_of(*complaint)) : std::nullopt;
                 });
}

void read_bounds(const Value& value, Test& test) {
  const std::vector<Value> bounds = value.items();
  if (bounds.size() != 2) {
    value.fail(fmt::format("{} takes two values", value.name()), "write [lowest, highest]");
  }
  test.values = {read_operand(bounds[0], test), read_operand(bounds[1], test)};
  refuse(value.place(), rules::check_test(test));
}

Condition negation_of(Condition condition) {
  Condition negation{.kind = Condition::Kind::negation};
  negation.children.push_back(std::move(condition));
  return negation;
}

Condition read_test(const Value& value, const rules::Attribute& attribute, Operator op,
                    const TestKey& key) {
  refuse(value.key_place(), rules::check_operator(attribute, op));
  Test test{.attribute = attribute, .op = op, .negated = key.negated};
  switch (key.takes) {
    case Takes::values:
      value.for_each([&](const Value& item) { test.values.push_back(read_operand(item, test)); });
      break;
    case Takes::one_value:
      test.values.push_back(read_operand(value, test));
      break;
    case Takes::two_values:
      read_bounds(value, test);
      break;
    case Takes::file:
      value.for_each([&](const Value& item) { read_operand_file(item, test); });
      break;
    case Takes::boolean:
      test.negated = !value.boolean();
      break;
  }
  if (key.takes == Takes::file && test.values.empty()) {
    // A list file may have nothing in it yet. No request meets any of no alternatives.
    Condition never{.kind = Condition::Kind::any};
    return key.negated ? negation_of(std::move(never)) : never;
  }
  return {.kind = Condition::Kind::test, .test = std::move(test)};
}

Mistake unknown_operator(const Value& entry) {
  std::vector<std::string_view> names;
  for (const TestKey& key : test_keys()) {
    names.emplace_back(key.name);
  }
  return unknown_key(entry, "operator",
                     find_attribute(entry.key()) ? "line it up with the attribute above it"
                                                 : suggest(entry.key(), names));
}

void add_tests(const Value& value, const rules::Attribute& attribute, Condition& all) {
  if (!value.is_map()) {
    all.children.push_back(read_test(value, attribute, Operator::equals, {}));
    return;
  }
  const auto sensitivity = find_entry(value, "case_sensitive");
  const bool case_sensitive = sensitivity && sensitivity->boolean();
  if (sensitivity && !case_sensitive && rules::is_identity(attribute)) {
    sensitivity->fail(fmt::format("{} is always case-sensitive", value.name()),
                      "remove this, or use a `regex` that starts with (?i)");
  }
  if (value.node().children.size() == (sensitivity ? 1 : 0)) {
    value.fail(fmt::format("{} has no operator", value.name()), "add one, such as `equals`");
  }
  for (const Value& entry : value.entries()) {
    value.load().attempt([&] {
      const TestKey* key = find_test_key(entry.key());
      if (key == nullptr) {
        throw unknown_operator(entry);
      }
      if (key->op) {
        all.children.push_back(read_test(entry, attribute, *key->op, *key));
        all.children.back().test.case_sensitive = case_sensitive;
      }
    });
  }
}

Condition simplest(Condition all) {
  return all.children.size() == 1 ? std::move(all.children.front()) : std::move(all);
}

std::vector<Value> entries_of(const Value& map) {
  std::vector<Value> entries = map.entries();
  if (entries.empty()) {
    map.fail(fmt::format("{} has no tests", map.name()), "add one, such as `path: /login`");
  }
  return entries;
}

void add_entry(const Value& entry, Condition& all);

void add_all(const Value& value, Condition& all) {
  value.for_each([&](const Value& map) {
    for (const Value& entry : entries_of(map)) {
      value.load().attempt([&] { add_entry(entry, all); });
    }
  });
}

// The alternatives are a list's items, or a map's keys.
Condition read_any(const Value& value) {
  Condition any{.kind = Condition::Kind::any};
  for (const Value& each : value.is_map() ? entries_of(value) : value.items()) {
    Condition all;
    value.load().attempt([&] { value.is_map() ? add_entry(each, all) : add_all(each, all); });
    any.children.push_back(simplest(std::move(all)));
  }
  return any;
}

void add_entry(const Value& entry, Condition& all) {
  if (entry.key() == "all") {
    add_all(entry, all);
  } else if (entry.key() == "any") {
    all.children.push_back(read_any(entry));
  } else if (entry.key() == "not") {
    all.children.push_back(negation_of(simplest(read_conditions(entry))));
  } else if (const auto attribute = find_attribute(entry.key())) {
    add_tests(entry, *attribute, all);
  } else {
    throw unknown_key(entry, "attribute",
                      find_test_key(entry.key()) != nullptr
                          ? "an operator goes under an attribute, as in `path: {starts_with: /a}`"
                          : suggest_attribute(entry.key(), {"any", "all", "not"}));
  }
}

}  // namespace

const std::vector<TestKey>& test_keys() {
  static const auto keys = [] {
    std::vector<TestKey> all;
    const auto add = [&](const TestKey& key, bool has_not_form) {
      all.push_back(key);
      if (has_not_form) {
        all.push_back({"not_" + key.name, fmt::format("The opposite of `{}`.", key.name), key.takes,
                       key.op, true});
      }
    };
    for (const rules::OperatorInfo& info : rules::operators()) {
      add({std::string(info.word), std::string(info.description), takes_of(info.op), info.op},
          info.has_not_form);
    }
    add({"in_file", "Equals one of the lines of a file.", Takes::file, Operator::equals}, true);
    add({"case_sensitive", "Whether the operators beside it tell upper case from lower.",
         Takes::boolean},
        false);
    return all;
  }();
  return keys;
}

Condition read_conditions(const Value& value) {
  Condition all;
  add_all(value, all);
  return all;
}

}  // namespace penstock::config
