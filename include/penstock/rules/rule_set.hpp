#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "penstock/rules/facts.hpp"
#include "penstock/rules/rule.hpp"

namespace penstock::rules {

// The enabled rules in evaluation order, compiled into an index. Immutable, and shared by threads.
class RuleSet {
 public:
  // Throws base::Error for conditions that `check_test` would refuse.
  explicit RuleSet(std::vector<Rule> rules);

  // Their long lists are cut short, so they cannot be compiled again.
  std::span<const Rule> rules() const { return rules_; }

  // For a rule that does not match: the test that failed, for `explain`. Null if it matches.
  const Test* why_not(std::size_t position, Facts& facts) const;

 private:
  friend class Matcher;
  struct Compiled;

  std::span<const Rule> rules_;
  std::shared_ptr<const Compiled> compiled_;
};

// Walks the rules that match one request, in evaluation order. Reused from request to request.
class Matcher {
 public:
  void start(const RuleSet& rules, Facts& facts);
  // The position in `rules()` of the next rule that matches.
  std::optional<std::size_t> next();
  // The rule that `next` is trying, or else the one that it tried last.
  std::size_t position() const { return reached_ - 1; }

 private:
  std::optional<std::uint32_t> next_candidate();
  void open_due_lanes();

  const RuleSet::Compiled* compiled_ = nullptr;
  Facts* facts_ = nullptr;
  // What is left of each sorted list of candidates: a heap, with the earliest rule on top.
  std::vector<std::span<const std::uint32_t>> lists_;
  std::size_t opened_lanes_ = 0;
  // Rules before this position have had their turn.
  std::uint32_t reached_ = 0;
};

}  // namespace penstock::rules
