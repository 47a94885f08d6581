#include <algorithm>

#include "branch.hpp"
#include "penstock/base/text.hpp"
#include "penstock/rules/vocabulary.hpp"
#include "values.hpp"

namespace penstock::rules {
namespace {

// A missed warning is better than a slow load, so the search gives up beyond these.
constexpr std::size_t max_compared_values = 1000;
constexpr int max_steps = 10'000;

bool ranges_cover(const Test& wide, const Test& narrow) {
  const http::AddressSet set(ranges_of(wide));
  const auto outer = set.ranges();
  const auto inner = ranges_of(narrow);
  return std::all_of(inner.begin(), inner.end(), [&](const http::AddressRange& range) {
    return std::any_of(outer.begin(), outer.end(), [&](const http::AddressRange& around) {
      return around.first <= range.first && range.last <= around.last;
    });
  });
}

bool interval_covers(const Test& wide, const Test& narrow) {
  const Interval outer = interval_of(wide);
  if (is_numeric(narrow.op)) {
    const Interval inner = interval_of(narrow);
    return outer.contains(inner.least) && outer.contains(inner.most);
  }
  return narrow.op == Operator::equals &&
         std::all_of(narrow.values.begin(), narrow.values.end(), [&](const std::string& value) {
           const auto number = read_bound(narrow.attribute, value);
           return number && outer.contains(*number);
         });
}

bool value_covers(Operator wide_op, std::string_view wide, Operator narrow_op,
                  std::string_view narrow) {
  if (wide_op == narrow_op && wide == narrow) {
    return true;
  }
  const Affixes known = affixes_of(narrow_op, narrow);
  const auto has_wide = [wide](std::string_view text) {
    return text.find(wide) != std::string_view::npos;
  };
  switch (wide_op) {
    case Operator::starts_with:
      return known.prefix.starts_with(wide);
    case Operator::ends_with:
      return known.suffix.ends_with(wide);
    case Operator::contains:
      return has_wide(known.prefix) || has_wide(known.suffix) ||
             (narrow_op == Operator::contains && has_wide(narrow));
    case Operator::glob:
      return wide.ends_with("**") && wide.find('*') == wide.size() - 2 &&
             known.prefix.starts_with(wide.substr(0, wide.size() - 2));
    default:
      return false;
  }
}

// The values, spelled so that those which match the same requests compare equal.
std::vector<std::string> comparable_values(const Test& test, bool ignore_case) {
  std::vector<std::string> values = normal_values(test);
  for (std::string& value : values) {
    if (ignore_case) {
      value = base::to_lower(value);
    }
    if (test.attribute.kind == AttributeKind::path &&
        (test.op == Operator::equals || test.op == Operator::ends_with)) {
      value = with_final_slash(value);
    }
  }
  return values;
}

bool texts_cover(const Test& wide, const Test& narrow) {
  // In a regular expression, case tells `\d` from `\D`, and ignoring it narrows `[^a]`.
  const bool ignore_case = ignores_case(wide) && wide.op != Operator::regex;
  if (!ignore_case && ignores_case(wide) != ignores_case(narrow)) {
    return false;
  }
  auto outer = comparable_values(wide, ignore_case);
  const auto inner = comparable_values(narrow, ignore_case);
  if (wide.attribute.kind == AttributeKind::method && wide.op == Operator::equals && ignore_case &&
      std::find(outer.begin(), outer.end(), "get") != outer.end()) {
    outer.emplace_back("head");
  }
  return std::all_of(inner.begin(), inner.end(), [&](const std::string& value) {
    return std::any_of(outer.begin(), outer.end(), [&](const std::string& around) {
      return value_covers(wide.op, around, narrow.op, value);
    });
  });
}

// Compares the positive forms.
bool test_covers(const Test& wide, const Test& narrow) {
  if (wide.attribute != narrow.attribute) {
    return false;
  }
  if (wide.op == Operator::exists ||
      (wide.op == narrow.op && wide.case_sensitive == narrow.case_sensitive &&
       wide.values == narrow.values)) {
    return true;
  }
  if (wide.values.empty() || narrow.values.empty() ||
      std::max(wide.values.size(), narrow.values.size()) > max_compared_values) {
    return false;
  }
  if (wide.attribute.kind == AttributeKind::ip) {
    return ranges_cover(wide, narrow);
  }
  if (is_version(wide.attribute)) {
    return false;
  }
  if (is_numeric(wide.op)) {
    return interval_covers(wide, narrow);
  }
  return !is_numeric(narrow.op) && texts_cover(wide, narrow);
}

template <typename Check>
bool any_child(Branch group, Check check) {
  const auto& children = group.condition->children;
  return std::any_of(children.begin(), children.end(),
                     [&](const Condition& child) { return check(group.child(child)); });
}

template <typename Check>
bool every_child(Branch group, Check check) {
  return !any_child(group, [&](Branch child) { return !check(child); });
}

bool branch_covers(Branch wide, Branch narrow, int& steps_left) {
  if (--steps_left < 0) {
    return false;
  }
  const auto covers_narrow = [&](Branch part) { return branch_covers(part, narrow, steps_left); };
  const auto is_covered = [&](Branch part) { return branch_covers(wide, part, steps_left); };
  if (wide.is_all()) {
    return every_child(wide, covers_narrow);
  }
  if (narrow.is_any()) {
    return every_child(narrow, is_covered);
  }
  if (!wide.is_test() || !narrow.is_test()) {
    return (wide.is_any() && any_child(wide, covers_narrow)) ||
           (narrow.is_all() && any_child(narrow, is_covered));
  }
  if (wide.is_negated() != narrow.is_negated()) {
    return false;
  }
  return wide.is_negated() ? test_covers(narrow.condition->test, wide.condition->test)
                           : test_covers(wide.condition->test, narrow.condition->test);
}

}  // namespace

bool covers(const Condition& wide, const Condition& narrow) {
  int steps_left = max_steps;
  return branch_covers(Branch::of(wide), Branch::of(narrow), steps_left);
}

}  // namespace penstock::rules
