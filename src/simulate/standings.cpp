#include "standings.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "penstock/engine/settings.hpp"
#include "penstock/rules/body.hpp"
#include "penstock/rules/vocabulary.hpp"

namespace penstock::simulate {
namespace {

using rules::Action;
using rules::AttributeKind;

bool may_be_credential(const rules::Attribute& attribute) {
  return attribute.kind == AttributeKind::header || attribute.kind == AttributeKind::cookie ||
         attribute.kind == AttributeKind::query || attribute.kind == AttributeKind::query_keys ||
         attribute.kind == AttributeKind::body;
}

std::string describe_key(const rules::Rule& rule) {
  std::vector<std::string> parts;
  parts.reserve(rule.limit_by.size());
  for (const rules::Attribute& part : rule.limit_by) {
    parts.push_back(rules::to_string(part));
  }
  return parts.empty() ? "for everyone together" : fmt::format("by {}", fmt::join(parts, " and "));
}

class Walk final : private rules::FactSource {
 public:
  Walk(const rules::RuleSet& rule_set, const engine::Record& record, const identity::User* user,
       std::string_view body, const profile::Locator& locator, std::span<const std::string> secrets)
      : rule_set_(rule_set),
        record_(record),
        user_(user),
        body_(rules::BodyFields::parse(record.request.head->fields, body)),
        locator_(locator),
        secrets_(secrets),
        ended_(record.outcome == engine::Outcome::invalid && record.rule.empty()) {
    facts_.reset(record.request, *this, store_);
  }

  // Call it for each position in turn.
  std::pair<Standing, std::string> visit(std::size_t position) {
    const rules::Rule& rule = rule_set_.rules()[position];
    if (ended_) {
      return {Standing::not_reached, {}};
    }
    if (record_.outcome == engine::Outcome::invalid && record_.rule == rule.name) {
      ended_ = true;
      return {Standing::matched, "what it reads is ambiguous or unreadable"};
    }
    if (const rules::Test* failed = rule_set_.why_not(position, facts_)) {
      return {Standing::no_match, describe_failure(rule, *failed)};
    }
    if (const rules::Attribute* part = missing_key_part(rule)) {
      return {Standing::skipped,
              fmt::format("it counts by {}, and the request has none", rules::to_string(*part))};
    }
    return {Standing::matched, apply(rule)};
  }

 private:
  const identity::User* user() override { return user_; }
  const profile::Locator* locator() override { return &locator_; }
  const rules::BodyFields* body() override { return body_ ? &*body_ : nullptr; }

  const rules::Attribute* missing_key_part(const rules::Rule& rule) {
    const auto part = std::ranges::find_if(rule.limit_by, [&](const rules::Attribute& each) {
      return (rule.limit_by.size() == 1 || rules::is_identity(each)) &&
             facts_.key_values(each).empty();
    });
    return rule.action == Action::rate_limit && part != rule.limit_by.end() ? &*part : nullptr;
  }

  std::string apply(const rules::Rule& rule) {
    if (rule.dry_run) {
      const auto run = std::ranges::find(record_.dry_runs, rule.name, &engine::DryRun::rule);
      return run == record_.dry_runs.end()
                 ? "a dry run"
                 : fmt::format("a dry run; the outcome would be {}", to_string(run->outcome));
    }
    ended_ = true;
    if (rule.action != Action::rate_limit) {
      return describe_action(rule);
    }
    ended_ = !rule.continues;
    if (record_.rule == engine::Cors::limit_name) {
      return "it does not count a preflight";
    }
    return fmt::format("it counts {}{}", describe_key(rule), ended_ ? "" : ", and continues");
  }

  std::string describe_action(const rules::Rule& rule) {
    switch (rule.action) {
      case Action::deny:
        return "it denies the request";
      case Action::redirect:
        return "it redirects the request";
      case Action::challenge:
        ended_ = record_.rule == rule.name;
        return ended_ ? "it challenges the client" : "it lets a preflight go on";
      default:
        return "it forwards the request";
    }
  }

  std::string describe_failure(const rules::Rule& rule, const rules::Test& test) {
    return fmt::format("it needs {}; {}", describe_test(test, secrets_),
                       describe_values(rule, test));
  }

  std::string describe_values(const rules::Rule& rule, const rules::Test& test) {
    const auto values = facts_.values(test.attribute);
    if (values.empty()) {
      return "the request has none";
    }
    if (may_be_credential(test.attribute)) {
      return test.op == rules::Operator::exists ? "the request has it"
                                                : "the request has a value that fails it";
    }
    const http::Request& request = record_.request;
    if (rule.action == Action::bypass && test.attribute.kind == AttributeKind::path &&
        request.sent_path != request.path) {
      return fmt::format("a bypass must match both {} and {}", request.path, request.sent_path);
    }
    return fmt::format("the request has \"{}\"", fmt::join(values, "\", \""));
  }

  const rules::RuleSet& rule_set_;
  const engine::Record& record_;
  const identity::User* user_;
  std::optional<rules::BodyFields> body_;
  const profile::Locator& locator_;
  std::span<const std::string> secrets_;
  base::TextStore store_;
  rules::Facts facts_;
  bool ended_;
};

}  // namespace

std::string describe_test(const rules::Test& test, std::span<const std::string> secrets) {
  const auto has_secret = [&](std::string_view value) {
    return std::ranges::any_of(secrets, [&](const std::string& secret) {
      return value.find(secret) != std::string_view::npos;
    });
  };
  const bool is_named_value =
      may_be_credential(test.attribute) && test.attribute.kind != AttributeKind::query_keys;
  if (is_named_value || std::ranges::any_of(test.values, has_secret)) {
    return rules::to_string({test.attribute, test.op, test.negated, false, {"(hidden)"}});
  }
  return rules::to_string(test);
}

std::vector<RuleStanding> find_standings(const rules::RuleSet& rule_set,
                                         const engine::Record& record, const identity::User* user,
                                         std::string_view body, const profile::Locator& locator,
                                         std::span<const std::string> secrets) {
  Walk walk(rule_set, record, user, body, locator, secrets);
  std::vector<RuleStanding> standings;
  standings.reserve(rule_set.rules().size());
  for (const rules::Rule& rule : rule_set.rules()) {
    auto [standing, why] = walk.visit(standings.size());
    standings.push_back({rule.name, rule.priority, standing, std::move(why)});
  }
  return standings;
}

}  // namespace penstock::simulate
