#include "review.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "cover_index.hpp"
#include "penstock/limit/key_store.hpp"
#include "penstock/rules/vocabulary.hpp"

namespace penstock::config {
namespace {

using rules::Action;
using rules::Attribute;
using rules::AttributeKind;
using rules::Condition;
using rules::Rule;
using Rules = std::vector<const Rule*>;

template <typename Predicate>
bool any_part(const Condition& condition, const Predicate& holds) {
  return holds(condition) ||
         std::any_of(condition.children.begin(), condition.children.end(),
                     [&](const Condition& child) { return any_part(child, holds); });
}

bool tests_identity(const Condition& conditions) {
  return rules::find_used(conditions, rules::is_identity) != nullptr;
}

bool is_limit(const Rule& rule) {
  return rule.action == Action::rate_limit;
}

bool key_has(const Rule& rule, bool (*is_wanted)(const Attribute&)) {
  return is_limit(rule) && std::any_of(rule.limit_by.begin(), rule.limit_by.end(), is_wanted);
}

bool is_address(const Attribute& part) {
  return part.kind == AttributeKind::ip;
}

bool is_chosen_by_client(const Attribute& part) {
  return part.kind == AttributeKind::header || part.kind == AttributeKind::cookie ||
         part.kind == AttributeKind::query || part.kind == AttributeKind::user_agent ||
         rules::is_from_agent(part);
}

// Whether the limit is skipped for a request that lacks this part of its key.
bool is_skipped_without(const Rule& rule, const Attribute& part) {
  const bool may_be_missing = !part.name.empty() || part.kind == AttributeKind::content_length ||
                              part.kind == AttributeKind::query_keys || rules::is_version(part) ||
                              rules::trait_of(part);
  return is_limit(rule) &&
         (rules::is_identity(part) || (may_be_missing && rule.limit_by.size() == 1));
}

// Whether the rule applies only to requests that have the attribute.
bool needs(const Rule& rule, const Attribute& attribute) {
  const auto implies = [&](const Attribute& other) {
    return other == attribute ||
           (attribute.kind == AttributeKind::user_id && rules::is_identity(other));
  };
  const auto tests = positive_tests(rule.conditions);
  return std::any_of(tests.begin(), tests.end(),
                     [&](const rules::Test* test) { return implies(test->attribute); }) ||
         std::any_of(rule.limit_by.begin(), rule.limit_by.end(), [&](const Attribute& part) {
           return implies(part) && is_skipped_without(rule, part);
         });
}

bool needs_identity(const Rule& rule) {
  return needs(rule, {AttributeKind::user_id, {}});
}

// Whether `earlier` has its key for every request that `later` applies to.
bool has_key_for(const Rule& earlier, const Rule& later) {
  return std::all_of(earlier.limit_by.begin(), earlier.limit_by.end(), [&](const Attribute& part) {
    return !is_skipped_without(earlier, part) || needs(later, part);
  });
}

// A deny that is there for the requests which earlier rules left over, as anonymous ones are.
bool denies_the_rest(const Rule& rule) {
  const auto wants_anonymous = [](const Condition& part) {
    return (part.kind == Condition::Kind::negation || part.test.negated) && tests_identity(part);
  };
  return rule.action == Action::deny &&
         (rule.conditions.children.empty() || any_part(rule.conditions, wants_anonymous));
}

// A bit for each kind of attribute that decides whether the rule applies.
std::uint64_t attributes_of(const Rule& rule) {
  std::uint64_t bits = 0;
  const auto add = [&](const Attribute& attribute) {
    bits |= std::uint64_t{1} << static_cast<unsigned>(attribute.kind);
  };
  any_part(rule.conditions, [&](const Condition& part) {
    if (part.kind == Condition::Kind::test) {
      add(part.test.attribute);
    }
    return false;
  });
  for (const Attribute& part : rule.limit_by) {
    if (is_skipped_without(rule, part) && !rules::is_identity(part)) {
      add(part);
    }
  }
  return bits;
}

class Review {
 public:
  Review(const RuleBook& book, Load& load) : book_(book), load_(load) {
    for (const Rule& rule : book.rules) {
      if (rule.enabled) {
        in_order_.push_back(&rule);
      }
    }
    std::stable_sort(in_order_.begin(), in_order_.end(),
                     [](const Rule* a, const Rule* b) { return a->priority < b->priority; });
    std::copy_if(in_order_.begin(), in_order_.end(), std::back_inserter(limits_),
                 [](const Rule* rule) { return is_limit(*rule) && !rule->dry_run; });
  }

  void check_order() {
    CoverIndex deciders;
    for (const Rule* rule : in_order_) {
      const Rule* cover =
          deciders.find(*rule, [&](const Rule& earlier) { return has_key_for(earlier, *rule); });
      if (cover != nullptr) {
        warn_unreachable(*rule, *cover);
        continue;
      }
      if (const Rule* limit = find_hiding_limit(*rule, deciders)) {
        warn(*rule,
             fmt::format("rule `{}` does not deny the requests that the limit `{}` admits first",
                         rule->name, limit->name),
             reordering(*rule, *limit));
      }
      // Clients that have passed a challenge go on to later rules.
      if (!rule->dry_run && !rule->continues && rule->action != Action::challenge) {
        deciders.add(*rule);
        note_final_limit(*rule);
      }
    }
  }

  void check_anonymous_traffic() {
    const auto stops_anonymous = [](const Rule* rule) {
      return !rule->dry_run && (is_limit(*rule) ? !needs_identity(*rule) : denies_the_rest(*rule));
    };
    if (!limits_.empty() && std::none_of(in_order_.begin(), in_order_.end(), stops_anonymous)) {
      warn(*limits_.back(), "every limit needs an identity, so anonymous requests are not limited",
           "add a later rule with `limit_by: ip`");
    }
  }

  // An address limit helps if it goes first and continues, or if this rule continues to it.
  void check_chosen_keys() {
    const auto limits_addresses = [](const Rule* rule) {
      return key_has(*rule, is_address) && !key_has(*rule, is_chosen_by_client);
    };
    auto still_to_come = std::count_if(limits_.begin(), limits_.end(), limits_addresses);
    for (const Rule* rule : limits_) {
      if (limits_addresses(rule) && rule->continues) {
        return;
      }
      still_to_come -= limits_addresses(rule) ? 1 : 0;
      if (key_has(*rule, is_chosen_by_client) && !(rule->continues && still_to_come > 0)) {
        warn(
            *rule,
            fmt::format("clients choose the key of rule `{}`, and get a fresh quota by changing it",
                        rule->name),
            "put a rule with `limit_by: ip` and `continue: true` before it");
      }
    }
  }

 private:
  void note_final_limit(const Rule& rule) {
    constexpr std::size_t most_kinds = 64;
    if (is_limit(rule) && final_limits_.size() < most_kinds) {
      final_limits_.try_emplace({attributes_of(rule), needs_identity(rule)}, &rule);
    }
  }

  // Rules that test different attributes are sure to share some requests. Where they test the same
  // ones, the limit may well be an exception to the deny, and only a cover counts.
  const Rule* find_hiding_limit(const Rule& deny, CoverIndex& deciders) const {
    if (deny.action != Action::deny || deny.conditions.children.empty()) {
      return nullptr;
    }
    const std::uint64_t tested = attributes_of(deny);
    for (const auto& [kind, limit] : final_limits_) {
      const auto [its_tested, for_users] = kind;
      if (!(for_users && denies_the_rest(deny)) && (its_tested & tested) == 0) {
        return limit;
      }
    }
    if (final_limits_.empty() || denies_the_rest(deny)) {
      return nullptr;
    }
    return deciders.find(deny, [&](const Rule& earlier) {
      // The same conditions on both say "those who have the key are limited, the rest denied".
      return is_limit(earlier) && needs_identity(earlier) &&
             !rules::covers(deny.conditions, earlier.conditions);
    });
  }

  void warn_unreachable(const Rule& rule, const Rule& cover) {
    const bool is_hidden_deny = rule.action == Action::deny && is_limit(cover);
    warn(rule,
         fmt::format("rule `{}` can never be reached: `{}` {}", rule.name, cover.name,
                     is_hidden_deny ? "admits the requests that it would deny"
                                    : "decides all of its requests first"),
         reordering(rule, cover));
  }

  static std::string reordering(const Rule& rule, const Rule& earlier) {
    return fmt::format(
        "give `{}` a `priority` below {}{}", rule.name, earlier.priority,
        is_limit(earlier) ? fmt::format(", or add `continue: true` to `{}`", earlier.name) : "");
  }

  void warn(const Rule& rule, std::string message, std::string suggestion) {
    load_.warn(
        {book_.places[&rule - book_.rules.data()], std::move(message), std::move(suggestion)});
  }

  const RuleBook& book_;
  Load& load_;
  Rules in_order_;
  Rules limits_;
  // Of the limits so far that end evaluation, the first for each set of tested attributes, among
  // those that need an identity and among those that do not.
  std::map<std::pair<std::uint64_t, bool>, const Rule*> final_limits_;
};

}  // namespace

void refuse_uses_of_identity(const Value& map, const Draft& draft) {
  const auto refuse = [&](std::string_view kind, std::string_view name, Place place) {
    map.load().error(
        {place,
         fmt::format("{} `{}` uses `user_id` or a claim, but there is no identity source", kind,
                     name),
         "say who a request is from with `jwt`, `api_keys`, `lookup` or `header` in `identity`"});
  };
  for (std::size_t i = 0; i < draft.book.rules.size(); ++i) {
    const Rule& rule = draft.book.rules[i];
    if (rule.enabled && rules::find_used(rule, rules::is_identity) != nullptr) {
      refuse("rule", rule.name, draft.book.places[i]);
    }
  }
  for (const engine::Destination& each : draft.settings.engine.destinations) {
    if (rules::find_used(each.conditions, rules::is_identity) != nullptr) {
      refuse("upstream", each.name, find_entry(map, "upstreams").value_or(map).place());
    }
  }
}

void refuse_oversized_logs(const RuleBook& book, std::size_t max_keys, Load& load) {
  for (std::size_t i = 0; i < book.rules.size(); ++i) {
    const Rule& rule = book.rules[i];
    if (const std::size_t places = limit::most_places(rule.quota);
        rule.enabled && places > max_keys) {
      load.error({book.places[i],
                  fmt::format("one key of rule `{}` counts as up to {} keys, and `max_keys` is {}",
                              rule.name, places, max_keys),
                  "raise `max_keys`, or use `sliding_window`"});
    }
  }
}

void review_rules(const RuleBook& book, Load& load) {
  Review review(book, load);
  review.check_order();
  review.check_anonymous_traffic();
  review.check_chosen_keys();
}

}  // namespace penstock::config
