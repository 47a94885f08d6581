#include "index_keys.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "branch.hpp"
#include "penstock/base/text.hpp"
#include "penstock/rules/vocabulary.hpp"
#include "values.hpp"

namespace penstock::rules {
namespace {

using Keys = std::vector<IndexKey>;
using Place = IndexKey::Place;

// A longer list is as fast to ask as the index, and would be held twice.
constexpr std::size_t max_indexed_values = 1000;

bool tests_only_identity(const Condition& condition) {
  return find_used(condition, std::not_fn(is_identity)) == nullptr;
}

IndexKey make_key(const Attribute& attribute, Place place, std::string_view text) {
  const bool slashed = attribute.kind == AttributeKind::path && place != Place::start;
  return {attribute.kind, attribute.name, place,
          base::to_lower(slashed ? with_final_slash(text) : text)};
}

Keys address_keys(const Test& test) {
  Keys keys;
  for (const http::AddressRange& range : ranges_of(test)) {
    const auto first = range.first.bytes();
    const auto last = range.last.bytes();
    const std::string shared(first.begin(),
                             std::mismatch(first.begin(), first.end(), last.begin()).first);
    keys.push_back(make_key(test.attribute, Place::start, shared));
  }
  return keys;
}

// None unless every value has text at that place.
Keys text_keys(const Test& test, const std::vector<std::string>& values, Place place) {
  Keys keys;
  for (const std::string& value : values) {
    const Affixes affixes = affixes_of(test.op, value);
    const std::string_view text = place == Place::end ? affixes.suffix : affixes.prefix;
    if (text.empty() && place != Place::whole) {
      return {};
    }
    keys.push_back(make_key(test.attribute, place, text));
  }
  return keys;
}

// The sets of keys that could each stand for a test. Some may be empty.
std::vector<Keys> options_of(Branch branch, bool may_ask_identity) {
  const Test& test = branch.condition->test;
  if (branch.is_negated() || test.values.size() > max_indexed_values ||
      test.attribute.kind == AttributeKind::body || is_version(test.attribute) ||
      (is_identity(test.attribute) && !may_ask_identity)) {
    return {};
  }
  if (test.attribute.kind == AttributeKind::ip) {
    return {address_keys(test)};
  }
  const std::vector<std::string> values = normal_values(test);
  if (test.op == Operator::equals) {
    return {text_keys(test, values, Place::whole)};
  }
  return {text_keys(test, values, Place::start), text_keys(test, values, Place::end)};
}

class Chooser {
 public:
  void count(Branch branch, bool may_ask_identity) {
    if (branch.is_test()) {
      for (Keys& keys : options_of(branch, may_ask_identity)) {
        for (IndexKey& key : keys) {
          ++sharers_[std::move(key)];
        }
      }
    }
    for (const Condition& child : branch.condition->children) {
      count(branch.child(child), may_ask_identity);
    }
  }

  Keys choose(Branch branch, bool may_ask_identity) const {
    if (branch.is_test()) {
      return rarest(options_of(branch, may_ask_identity));
    }
    std::vector<Keys> options;
    for (const Condition& child : branch.condition->children) {
      options.push_back(choose(branch.child(child), may_ask_identity));
    }
    return branch.is_all() ? rarest(std::move(options)) : joined(std::move(options));
  }

 private:
  static Keys joined(std::vector<Keys> options) {
    Keys all;
    for (Keys& keys : options) {
      if (keys.empty()) {
        return {};
      }
      std::move(keys.begin(), keys.end(), std::back_inserter(all));
    }
    return all;
  }

  // The most tests that share one of the keys. A tie goes against `method` and `scheme`, whose few
  // values most requests have.
  std::pair<std::size_t, bool> commonness(const Keys& keys) const {
    std::pair<std::size_t, bool> worst;
    for (const IndexKey& key : keys) {
      worst = std::max(worst, {sharers_.at(key), key.kind == AttributeKind::method ||
                                                     key.kind == AttributeKind::scheme});
    }
    return worst;
  }

  Keys rarest(std::vector<Keys> options) const {
    std::erase_if(options, [](const Keys& keys) { return keys.empty(); });
    const auto best = std::min_element(
        options.begin(), options.end(),
        [this](const Keys& a, const Keys& b) { return commonness(a) < commonness(b); });
    return best == options.end() ? Keys() : std::move(*best);
  }

  std::map<IndexKey, std::size_t> sharers_;
};

}  // namespace

std::vector<std::vector<IndexKey>> choose_index_keys(std::span<const Rule> rules) {
  // A key must not make a rule ask for the identity before its other tests have passed.
  Chooser chooser;
  for (const Rule& rule : rules) {
    chooser.count(Branch::of(rule.conditions), tests_only_identity(rule.conditions));
  }
  std::vector<Keys> chosen;
  chosen.reserve(rules.size());
  for (const Rule& rule : rules) {
    chosen.push_back(
        chooser.choose(Branch::of(rule.conditions), tests_only_identity(rule.conditions)));
  }
  return chosen;
}

}  // namespace penstock::rules
