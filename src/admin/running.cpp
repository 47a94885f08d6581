#include "penstock/admin/running.hpp"

#include <algorithm>
#include <map>

namespace penstock::admin {
namespace {

using rules::Rule;

bool same_conditions(const rules::Condition& a, const rules::Condition& b) {
  return a.kind == b.kind && a.test == b.test &&
         std::ranges::equal(a.children, b.children, same_conditions);
}

bool same_response(const rules::Response& a, const rules::Response& b) {
  return a.status == b.status && a.body == b.body &&
         std::ranges::equal(a.headers, b.headers, [](const auto& x, const auto& y) {
           return x.name == y.name && x.value == y.value;
         });
}

bool same_cost(const rules::Cost& a, const rules::Cost& b) {
  return a.amount == b.amount && a.response_header == b.response_header &&
         a.response_json == b.response_json;
}

std::vector<std::string_view> changed_keys(const Rule& a, const Rule& b) {
  const limit::Quota& x = a.quota;
  const limit::Quota& y = b.quota;
  const bool buckets_follow_limits = x.bucket_size == x.limit && y.bucket_size == y.limit;
  std::vector<std::string_view> keys;
  for (const auto& [key, is_same] : std::initializer_list<std::pair<std::string_view, bool>>{
           {"priority", a.priority == b.priority},
           {"action", a.action == b.action},
           {"conditions", same_conditions(a.conditions, b.conditions)},
           {"enabled", a.enabled == b.enabled},
           {"dry_run", a.dry_run == b.dry_run},
           {"limit_by", a.limit_by == b.limit_by},
           {"strategy", x.strategy == y.strategy},
           {"limit", x.limit == y.limit},
           {"interval", x.interval == y.interval && x.monthly == y.monthly},
           {"bucket_size", x.bucket_size == y.bucket_size || buckets_follow_limits},
           {"segments", x.segments == y.segments},
           {"cost", same_cost(a.cost, b.cost)},
           {"count_status", a.count_status == b.count_status},
           {"queue", x.queue == y.queue},
           {"ban", x.ban == y.ban},
           {"scope", a.scope == b.scope},
           {"retry_jitter", a.retry_jitter == b.retry_jitter},
           {"importance", a.importance == b.importance},
           {"continue", a.continues == b.continues},
           {"location", a.redirect.location == b.redirect.location},
           {"keep_path", a.redirect.keeps_path == b.redirect.keeps_path},
           {"difficulty", a.challenge.difficulty == b.challenge.difficulty},
           {"ttl", a.challenge.ttl == b.challenge.ttl},
           {"response", same_response(a.response, b.response)}}) {
    if (!is_same) {
      keys.push_back(key);
    }
  }
  return keys;
}

}  // namespace

std::vector<const Rule*> Running::all_rules() const {
  std::vector<const Rule*> all;
  for (const std::span<const Rule> some : {policy->rule_set().rules(), whole_rules.disabled()}) {
    for (const Rule& rule : some) {
      all.push_back(&rule);
    }
  }
  return all;
}

engine::Settings Running::detached_settings() const {
  engine::Settings copy = policy->settings();
  copy.challenger.reset();
  copy.identity.directory.reset();
  for (const Rule* rule : all_rules()) {
    copy.rules.push_back(whole_rules.restore(*rule));
  }
  return copy;
}

RuleChanges compare_rules(const Running& before, const Running& after) {
  const std::vector<const Rule*> old_rules = before.all_rules();
  std::map<std::string_view, std::size_t> unmatched;
  for (std::size_t i = 0; i < old_rules.size(); ++i) {
    unmatched[old_rules[i]->name] = i;
  }
  RuleChanges changes;
  std::vector<std::size_t> old_positions;
  for (const Rule* rule : after.all_rules()) {
    const auto match = unmatched.extract(rule->name);
    if (!match) {
      changes.added.push_back(rule->name);
      continue;
    }
    const Rule& old = *old_rules[match.mapped()];
    if (old.enabled && rule->enabled) {
      old_positions.push_back(match.mapped());
    }
    auto keys = changed_keys(before.whole_rules.restore(old), after.whole_rules.restore(*rule));
    if (!keys.empty()) {
      changes.changed.push_back({rule->name, std::move(keys)});
    }
  }
  for (const auto& [name, position] : unmatched) {
    changes.removed.emplace_back(name);
  }
  changes.reordered = !std::ranges::is_sorted(old_positions);
  const auto restarted = after.policy->restarted_rules();
  changes.restarted.assign(restarted.begin(), restarted.end());
  return changes;
}

}  // namespace penstock::admin
