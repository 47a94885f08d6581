#include "predicate.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "branch.hpp"
#include "penstock/base/error.hpp"
#include "penstock/base/text.hpp"
#include "penstock/profile/agent.hpp"
#include "penstock/rules/vocabulary.hpp"
#include "value_set.hpp"
#include "values.hpp"

namespace penstock::rules {
namespace {

using Predicates = std::vector<std::unique_ptr<const Predicate>>;

class All final : public Predicate {
 public:
  explicit All(Predicates parts) : parts_(std::move(parts)) {}

  const Test* failure(Facts& facts) const override {
    for (const auto& part : parts_) {
      if (const Test* failed = part->failure(facts)) {
        return failed;
      }
    }
    return nullptr;
  }

 private:
  Predicates parts_;
};

class Any final : public Predicate {
 public:
  explicit Any(Predicates parts) : parts_(std::move(parts)) {}

  const Test* failure(Facts& facts) const override {
    const Test* failed = &unmeetable_;
    for (auto part = parts_.begin(); failed != nullptr && part != parts_.end(); ++part) {
      failed = (*part)->failure(facts);
    }
    return failed;
  }

 private:
  // Stands for `any` of nothing, which has no test to blame.
  static inline const Test unmeetable_{.op = Operator::exists, .negated = true};

  Predicates parts_;
};

// One test. `Finder` says whether the request passes its positive form.
template <typename Finder>
class Leaf final : public Predicate {
 public:
  Leaf(Branch branch, Finder finder)
      : finder_(std::move(finder)), negated_(branch.is_negated()), test_(&branch.condition->test) {
    if (branch.inverted) {
      inverse_ = std::make_unique<Test>(abridged(*test_));
      inverse_->negated = negated_;
      test_ = inverse_.get();
    }
  }

  const Test* failure(Facts& facts) const override {
    return finder_(facts) == negated_ ? test_ : nullptr;
  }

 private:
  Finder finder_;
  bool negated_;
  const Test* test_;
  // Under `not`, what fails is the opposite of what was written.
  std::unique_ptr<Test> inverse_;
};

template <typename Finder>
std::unique_ptr<const Predicate> make_leaf(Branch branch, Finder finder) {
  return std::make_unique<Leaf<Finder>>(branch, std::move(finder));
}

struct FindAddress {
  http::AddressSet set;

  bool operator()(Facts& facts) const { return set.contains(facts.request().client); }
};

struct FindMethod {
  std::unique_ptr<const ValueSet> set;

  bool operator()(Facts& facts) const {
    const std::string_view method = facts.request().head->method;
    return set->contains(method) || (base::iequals(method, "HEAD") && set->contains("GET"));
  }
};

struct FindPath {
  std::unique_ptr<const ValueSet> set;

  bool operator()(Facts& facts) const {
    const std::string_view path = facts.request().path;
    return set->contains(path) ||
           (path != "/" && set->contains(path.ends_with('/') ? path.substr(0, path.size() - 1)
                                                             : facts.slashed_path()));
  }
};

struct FindSentPath {
  std::unique_ptr<const ValueSet> set;

  bool operator()(Facts& facts) const { return set->contains(facts.request().sent_path); }
};

struct FindValues {
  std::unique_ptr<const ValueSet> set;
  Attribute attribute;
  bool needs_every;

  bool operator()(Facts& facts) const {
    const auto values = facts.values(attribute);
    const auto is_in_set = [this](std::string_view value) { return set->contains(value); };
    return needs_every ? !values.empty() && std::all_of(values.begin(), values.end(), is_in_set)
                       : std::any_of(values.begin(), values.end(), is_in_set);
  }
};

// Whether every value must pass the positive form: where passing is to the client's gain, one
// value that does must not cover for another. A claim's list is the issuer's word, a state's
// code and name are one value, and the query's names are a list whose `not_` form means "none of
// them".
bool needs_every_value(const Attribute& attribute, bool exempts, bool negated) {
  if (is_identity(attribute) || attribute.kind == AttributeKind::state) {
    return false;
  }
  return attribute.kind == AttributeKind::query_keys ? exempts && !negated : exempts != negated;
}

// Asking for the identity may verify a signature or call the application, and asking for the body
// holds the request back and may refuse it.
enum class Expense : std::uint8_t { lookup, search, profile, identity, body };

Expense expense_of(const Test& test) {
  if (test.attribute.kind == AttributeKind::body) {
    return Expense::body;
  }
  if (is_identity(test.attribute)) {
    return Expense::identity;
  }
  if (is_from_agent(test.attribute) || trait_of(test.attribute)) {
    return Expense::profile;
  }
  const Operator op = test.op;
  return op == Operator::regex || op == Operator::glob || op == Operator::contains
             ? Expense::search
             : Expense::lookup;
}

// Conditions are tried in this order: by their dearest test, then by their cheapest.
using Rank = std::pair<Expense, Expense>;

Rank rank_of(const Condition& condition) {
  if (condition.kind == Condition::Kind::test) {
    return {expense_of(condition.test), expense_of(condition.test)};
  }
  Rank rank{Expense::lookup, Expense::body};
  for (const Condition& child : condition.children) {
    const auto [dearest, cheapest] = rank_of(child);
    rank = {std::max(rank.first, dearest), std::min(rank.second, cheapest)};
  }
  return rank;
}

// The children of a group, with those of nested groups of the same kind in their place.
void flatten(Branch group, std::vector<std::pair<Rank, Branch>>& parts) {
  for (const Condition& each : group.condition->children) {
    const Branch child = group.child(each);
    if (!child.is_test() && child.is_all() == group.is_all()) {
      flatten(child, parts);
    } else {
      parts.emplace_back(rank_of(each), child);
    }
  }
}

std::unique_ptr<const Predicate> compile_path(Branch branch, bool exempts) {
  const Test& test = branch.condition->test;
  auto normal = make_leaf(branch, FindPath{make_value_set(test, normal_values(test))});
  if (!exempts) {
    return normal;
  }
  Predicates both;
  both.push_back(std::move(normal));
  both.push_back(make_leaf(branch, FindSentPath{make_value_set(test, sent_values(test))}));
  return std::make_unique<All>(std::move(both));
}

std::unique_ptr<const Predicate> compile_test(Branch branch, bool exempts) {
  const Test& test = branch.condition->test;
  if (const auto complaint = check_test(test)) {
    throw base::Error(fmt::format("{}: {}", to_string(test), *complaint));
  }
  switch (test.attribute.kind) {
    case AttributeKind::ip:
      return make_leaf(branch, FindAddress{http::AddressSet(ranges_of(test))});
    case AttributeKind::method:
      return make_leaf(branch, FindMethod{make_value_set(test, normal_values(test))});
    case AttributeKind::path:
      return compile_path(branch, exempts);
    default:
      return make_leaf(branch,
                       FindValues{make_value_set(test, normal_values(test)), test.attribute,
                                  needs_every_value(test.attribute, exempts, branch.is_negated())});
  }
}

std::unique_ptr<const Predicate> compile(Branch branch, bool exempts) {
  if (branch.is_test()) {
    return compile_test(branch, exempts);
  }
  std::vector<std::pair<Rank, Branch>> children;
  flatten(branch, children);
  std::stable_sort(children.begin(), children.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  Predicates parts;
  for (const auto& [rank, child] : children) {
    parts.push_back(compile(child, exempts));
  }
  if (parts.size() == 1) {
    return std::move(parts.front());
  }
  if (branch.is_all()) {
    return std::make_unique<All>(std::move(parts));
  }
  return std::make_unique<Any>(std::move(parts));
}

}  // namespace

std::unique_ptr<const Predicate> compile_conditions(const Rule& rule) {
  try {
    if (find_used(rule, is_from_agent) != nullptr) {
      profile::prepare_agents();
    }
    return compile(Branch::of(rule.conditions), rule.action == Action::bypass);
  } catch (const base::Error& error) {
    throw base::Error(fmt::format("rule `{}`: {}", base::printable(rule.name), error.what()));
  }
}

}  // namespace penstock::rules
