#include "penstock/rules/rule_set.hpp"

#include <algorithm>

#include "index.hpp"
#include "predicate.hpp"
#include "values.hpp"

namespace penstock::rules {
namespace {

std::vector<Rule> in_evaluation_order(std::vector<Rule> rules) {
  std::erase_if(rules, [](const Rule& rule) { return !rule.enabled; });
  std::stable_sort(rules.begin(), rules.end(),
                   [](const Rule& a, const Rule& b) { return a.priority < b.priority; });
  return rules;
}

std::vector<std::unique_ptr<const Predicate>> compile_each(std::span<const Rule> rules) {
  std::vector<std::unique_ptr<const Predicate>> predicates(rules.size());
  std::transform(rules.begin(), rules.end(), predicates.begin(), compile_conditions);
  return predicates;
}

// Compiled, a list takes a fraction of the memory of its text.
void abridge(Condition& condition) {
  condition.test = abridged(condition.test);
  std::ranges::for_each(condition.children, abridge);
}

constexpr auto starts_later = [](std::span<const std::uint32_t> a,
                                 std::span<const std::uint32_t> b) { return a[0] > b[0]; };

}  // namespace

struct RuleSet::Compiled {
  explicit Compiled(std::vector<Rule> ordered)
      : rules(std::move(ordered)), predicates(compile_each(rules)), index(rules) {
    for (Rule& rule : rules) {
      abridge(rule.conditions);
    }
  }

  std::vector<Rule> rules;
  std::vector<std::unique_ptr<const Predicate>> predicates;
  Index index;
};

RuleSet::RuleSet(std::vector<Rule> rules)
    : compiled_(std::make_shared<const Compiled>(in_evaluation_order(std::move(rules)))) {
  rules_ = compiled_->rules;
}

const Test* RuleSet::why_not(std::size_t position, Facts& facts) const {
  return compiled_->predicates[position]->failure(facts);
}

void Matcher::start(const RuleSet& rules, Facts& facts) {
  compiled_ = rules.compiled_.get();
  facts_ = &facts;
  opened_lanes_ = 0;
  reached_ = 0;
  lists_.clear();
  if (!compiled_->index.unindexed.empty()) {
    lists_.emplace_back(compiled_->index.unindexed);
  }
}

std::optional<std::size_t> Matcher::next() {
  while (const auto position = next_candidate()) {
    // Several lists may offer the same rule.
    if (*position >= reached_) {
      reached_ = *position + 1;
      if (compiled_->predicates[*position]->failure(*facts_) == nullptr) {
        return *position;
      }
    }
  }
  return std::nullopt;
}

std::optional<std::uint32_t> Matcher::next_candidate() {
  open_due_lanes();
  if (lists_.empty()) {
    return std::nullopt;
  }
  std::pop_heap(lists_.begin(), lists_.end(), starts_later);
  auto& earliest = lists_.back();
  const std::uint32_t position = earliest.front();
  earliest = earliest.subspan(1);
  if (earliest.empty()) {
    lists_.pop_back();
  } else {
    std::push_heap(lists_.begin(), lists_.end(), starts_later);
  }
  return position;
}

// An attribute is computed only once no earlier rule can decide without it.
void Matcher::open_due_lanes() {
  const std::vector<Lane>& lanes = compiled_->index.lanes;
  while (opened_lanes_ < lanes.size() &&
         (lists_.empty() || lanes[opened_lanes_].first_rule() < lists_.front().front())) {
    auto heaped = std::ssize(lists_);
    lanes[opened_lanes_++].find(*facts_, lists_);
    while (heaped < std::ssize(lists_)) {
      std::push_heap(lists_.begin(), lists_.begin() + ++heaped, starts_later);
    }
  }
}

}  // namespace penstock::rules
