#include "summary.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "penstock/base/units.hpp"
#include "penstock/rules/vocabulary.hpp"
#include "penstock/simulate/explanation.hpp"

namespace penstock::admin {
namespace {

using Kind = rules::Condition::Kind;

constexpr std::size_t most_terms = 8;

std::string describe_terms(const rules::Condition& condition, std::span<const std::string> secrets,
                           bool is_nested) {
  const std::span children(condition.children);
  if (condition.kind == Kind::test) {
    return simulate::describe_test(condition.test, secrets);
  }
  if (condition.kind == Kind::negation) {
    return fmt::format("not ({})", describe_terms(children.front(), secrets, false));
  }
  if (children.empty()) {
    return condition.kind == Kind::all ? "always" : "never";
  }
  if (children.size() == 1) {
    return describe_terms(children.front(), secrets, is_nested);
  }
  const std::string_view joint = condition.kind == Kind::all ? " and " : " or ";
  std::string text;
  for (const rules::Condition& child : children.first(std::min(children.size(), most_terms))) {
    text.append(text.empty() ? "" : joint).append(describe_terms(child, secrets, true));
  }
  if (children.size() > most_terms) {
    text += fmt::format("{}{} more", joint, children.size() - most_terms);
  }
  return is_nested ? '(' + text + ')' : text;
}

std::string describe_rate(const limit::Quota& quota) {
  if (quota.strategy == limit::Strategy::concurrency) {
    return fmt::format("{} at once", quota.limit);
  }
  return fmt::format("{} per {}", quota.limit,
                     quota.monthly ? "month" : base::format_duration(quota.interval));
}

std::string describe_limit(const rules::Rule& rule) {
  const limit::Quota& quota = rule.quota;
  std::string key;
  for (const rules::Attribute& part : rule.limit_by) {
    key.append(key.empty() ? " by " : " and ").append(rules::to_string(part));
  }
  std::string text = describe_rate(quota) + (key.empty() ? " in all" : key);
  if (quota.strategy != limit::Strategy::concurrency) {
    text.append(", ").append(rules::strategy_words[static_cast<std::size_t>(quota.strategy)]);
  }
  if (quota.has_bucket() && quota.bucket_size != quota.limit) {
    text += fmt::format(" of {}", quota.bucket_size);
  }
  if (rule.cost.is_named_by_upstream()) {
    text += ", cost from the answer";
  } else if (rule.cost.amount != 1) {
    text += fmt::format(", cost {}", rule.cost.amount);
  }
  if (rule.count_status) {
    text += ", for some statuses";
  }
  if (quota.queue) {
    text += fmt::format(", queue of {}", quota.queue->limit);
  }
  if (quota.ban.count() != 0) {
    text += fmt::format(", ban {}", base::format_duration(quota.ban));
  }
  return rule.continues ? text + ", continues" : text;
}

}  // namespace

std::string describe_conditions(const rules::Condition& condition,
                                std::span<const std::string> secrets) {
  return describe_terms(condition, secrets, false);
}

std::string describe_action(const rules::Rule& rule, std::span<const std::string> secrets) {
  switch (rule.action) {
    case rules::Action::deny:
      return fmt::format("deny with {}", rule.response.status.value_or(403));
    case rules::Action::bypass:
      return "let through";
    case rules::Action::redirect:
      return "redirect to " + hide_if_secret(rule.redirect.location, secrets);
    case rules::Action::challenge:
      return fmt::format("challenge at difficulty {}, good for {}", rule.challenge.difficulty,
                         base::format_duration(rule.challenge.ttl));
    default:
      return describe_limit(rule);
  }
}

std::string hide_if_secret(const std::string& text, std::span<const std::string> secrets) {
  const auto is_in_text = [&](const std::string& secret) {
    return text.find(secret) != std::string::npos;
  };
  return std::ranges::any_of(secrets, is_in_text) ? "(hidden)" : text;
}

}  // namespace penstock::admin
