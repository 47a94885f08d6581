#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "attributes.hpp"
#include "characters.hpp"
#include "conditions.hpp"
#include "draft.hpp"
#include "limit_keys.hpp"
#include "penstock/base/text.hpp"
#include "penstock/engine/blocks.hpp"
#include "reply_keys.hpp"
#include "spelling.hpp"

namespace penstock::config {
namespace {

using limit::Strategy;
using rules::Rule;
using Use = Key::Use;

constexpr std::size_t max_rules = 100'000;
constexpr std::size_t longest_name = 200;
constexpr std::size_t max_key_parts = 16;

struct RuleDraft : Rule {
  RuleBook& book;
  bool names_strategy = false;
};

void read_name(const Value& value, RuleDraft& rule) {
  rule.name = value.text();
  if (rule.name.size() > longest_name || displayable(rule.name) != rule.name) {
    value.fail(fmt::format("`name` must be at most {} bytes of visible text", longest_name),
               "it is sent in a header and written to logs, so keep it short and plain");
  }
  if (rule.name == engine::Cors::limit_name || rule.name == engine::Blocks::rule_name) {
    value.fail(fmt::format("the name {} is Penstock's own", value.shown()), "choose another");
  }
  if (const auto [first, is_new] = rule.book.names.try_emplace(rule.name, value.place()); !is_new) {
    value.fail(fmt::format("the rule name {} is repeated", value.shown()),
               fmt::format("it is first used at {}; counters go by name, so give each rule its own",
                           first->second.to_string()));
  }
}

void read_rule_conditions(const Value& value, RuleDraft& rule) {
  if (value.node().kind == Node::Kind::scalar || !value.node().children.empty()) {
    rule.conditions = read_conditions(value);
  } else if (value.is_null() || rule.action != rules::Action::rate_limit) {
    value.fail("`conditions` is empty, so the rule would match every request",
               "indent the tests under it; if every request is meant, remove the key");
  }
}

void read_key_part(const Value& item, bool is_alone, RuleDraft& rule) {
  const std::string text = item.text();
  if (spells(text, "global")) {
    if (!is_alone) {
      item.fail("`global` cannot be a part of a key", "use it alone, or remove it");
    }
    return;
  }
  auto attribute = find_attribute(text);
  if (!attribute) {
    item.fail(fmt::format("`limit_by` cannot be {}", item.shown()),
              text.find_first_of(",+") != std::string::npos
                  ? "write several parts as a list, as in [ip, path]"
                  : suggest_attribute(text, {"global"}));
  }
  if (std::find(rule.limit_by.begin(), rule.limit_by.end(), *attribute) != rule.limit_by.end()) {
    item.fail(fmt::format("{} is in the key twice", item.shown()), "remove one");
  }
  rule.limit_by.push_back(std::move(*attribute));
}

void read_limit_by(const Value& value, RuleDraft& rule) {
  const std::size_t parts = value.items().size();
  if (parts > max_key_parts) {
    value.fail(fmt::format("`limit_by` has over {} parts", max_key_parts), "use fewer");
  }
  rule.limit_by.clear();
  value.for_each([&](const Value& item) { read_key_part(item, parts == 1, rule); });
}

void read_limit(const Value& value, RuleDraft& rule) {
  rule.quota.limit = rule.quota.bucket_size = value.integer();
  if (rule.quota.strategy == Strategy::sliding_log && rule.quota.limit > limit::max_log_limit) {
    value.fail(fmt::format("the `limit` of a `sliding_log` is at most {}", limit::max_log_limit),
               "it keeps an entry for each request; use `segmented_window` for a larger limit");
  }
}

void read_bucket_size(const Value& value, RuleDraft& rule) {
  const std::int64_t size = value.integer();
  if (!rule.names_strategy && rule.quota.monthly) {
    value.fail("`bucket_size` means `token_bucket`, but only a `fixed_window` can follow months",
               "remove it, or write `interval: 30d`");
  }
  if (!rule.names_strategy) {
    rule.quota.strategy = Strategy::token_bucket;
  }
  if (rule.quota.has_bucket()) {
    rule.quota.bucket_size = size;
  } else {
    value.warn("`bucket_size` has no effect on a strategy without a bucket",
               "remove it, or use `strategy: token_bucket`");
  }
}

void read_segments(const Value& value, RuleDraft& rule) {
  rule.quota.segments = value.integer();
  if (rule.quota.strategy != Strategy::segmented_window) {
    value.fail("only a `segmented_window` has `segments`",
               "remove it, or use `strategy: segmented_window`");
  }
}

template <void (*read)(const Value&, Rule&)>
void into_rule(const Value& value, RuleDraft& rule) {
  read(value, rule);
}

const Table<RuleDraft>& rule_table() {
  using Limits = std::numeric_limits<std::int64_t>;
  static const Key::OnlyWith rate_limit{"action", {"rate_limit"}};
  static const Key::OnlyWith passing{"action", {"rate_limit", "bypass"}};
  static const Key::OnlyWith replying{"action", {"rate_limit", "deny", "redirect", "challenge"}};
  static const Key::OnlyWith redirect{"action", {"redirect"}};
  static const Key::OnlyWith challenging{"action", {"challenge"}};
  static const Key::OnlyWith concurrency{"strategy", {"concurrency"}};
  static const Table<RuleDraft> table(
      {"rule"},
      {
          {{"name", shape::text(), "",
            "Unique. Identifies the rule in counters, logs and the `Penstock-Rule` header.",
            Use::required},
           read_name},
          {{"priority", shape::integer(Limits::min(), Limits::max()), "0",
            "Lower runs first. Ties go in file order."},
           [](const Value& v, RuleDraft& rule) { rule.priority = v.integer(); }},
          {{"action", shape::choice({"rate_limit", "deny", "bypass", "redirect", "challenge"}),
            "rate_limit",
            "Count the request, refuse it with 403, forward it with no further rule, send it "
            "elsewhere, or make its browser do some work."},
           [](const Value& v, RuleDraft& rule) { rule.action = v.choice<rules::Action>(); }},
          {{"conditions", shape::conditions(), "every request",
            "The requests that the rule applies to."},
           read_rule_conditions},
          {{"enabled", shape::boolean(), "true", "A disabled rule is checked but never applied."},
           [](const Value& v, RuleDraft& rule) { rule.enabled = v.boolean(); }},
          {{"dry_run", shape::boolean(), "false",
            "Count and log what the rule would do, then go on as if it were absent."},
           [](const Value& v, RuleDraft& rule) { rule.dry_run = v.boolean(); }},
          {{"limit_by",
            shape::one_or_more(shape::either({shape::choice({"global"}), shape::attribute()})),
            "ip", "What has a counter of its own. `global` is one counter for everyone.",
            Use::optional, rate_limit},
           read_limit_by},
          {{"strategy", shape::choice({rules::strategy_words.begin(), rules::strategy_words.end()}),
            "fixed_window", "How requests are counted.", Use::optional, rate_limit},
           [](const Value& v, RuleDraft& rule) {
             rule.quota.strategy = v.choice<Strategy>();
             rule.names_strategy = true;
           }},
          {{"limit", shape::integer(1, limit::max_limit), "",
            "How many requests are admitted in each `interval`, or for `concurrency` at once.",
            Use::required, rate_limit},
           read_limit},
          {{"interval", interval_shape(), "",
            "The time that `limit` is for, such as `1m`. `month` is a `fixed_window` of the UTC "
            "calendar.",
            Use::required, rate_limit, concurrency},
           into_rule<read_interval>},
          {{"bucket_size", shape::integer(1, limit::max_limit), "the `limit`",
            "The largest burst of a `token_bucket`, or how many requests a `leaky_bucket` holds. "
            "With no `strategy` it means `token_bucket`.",
            Use::optional, rate_limit},
           read_bucket_size},
          {{"segments", shape::integer(1, limit::max_segments), "10",
            "How many parts a `segmented_window` has.", Use::optional, rate_limit},
           read_segments},
          {{"cost", cost_shape(), "1", "How much of the limit one request uses.", Use::optional,
            rate_limit, concurrency},
           into_rule<read_cost>},
          {{"count_status", count_status_shape(), "every status",
            "The answers that count, such as `[401, 403]` or `4xx`. Any other gives the charge "
            "back.",
            Use::optional, rate_limit, concurrency},
           into_rule<read_count_status>},
          {{"queue", queue_shape(), "no queue", "Let requests that do not fit wait.", Use::optional,
            rate_limit},
           into_rule<read_queue>},
          {{"ban", shape::duration(base::Duration(1), limit::max_interval), "no ban",
            "After a refusal, refuse the key on this rule for this long.", Use::optional,
            rate_limit},
           [](const Value& v, RuleDraft& rule) { rule.quota.ban = v.duration(); }},
          {{"scope", shape::choice({"shared", "local"}), "shared",
            "With a `store`, `local` counts this limit in each instance on its own.", Use::optional,
            rate_limit},
           [](const Value& v, RuleDraft& rule) { rule.scope = v.choice<rules::Scope>(); }},
          {{"retry_jitter", shape::duration(std::chrono::seconds(1), std::chrono::days(1)),
            "no jitter", "Add up to this much to `Retry-After`, at random and in whole seconds.",
            Use::optional, rate_limit},
           [](const Value& v, RuleDraft& rule) {
             rule.retry_jitter = std::chrono::floor<std::chrono::seconds>(v.duration());
           }},
          {{"importance", shape::choice({"sheddable", "normal", "critical"}), "normal",
            "Who is shed first when the upstream is overloaded. The first matching rule that has "
            "one gives it.",
            Use::optional, passing},
           [](const Value& v, RuleDraft& rule) {
             rule.importance = v.choice<admission::Importance>();
           }},
          {{"continue", shape::boolean(), "false",
            "After admitting a request, go on to later rules, so that limits stack.", Use::optional,
            rate_limit},
           [](const Value& v, RuleDraft& rule) { rule.continues = v.boolean(); }},
          {{"location", shape::text("URL or path"), "", "Where the client is sent.", Use::required,
            redirect},
           into_rule<read_location>},
          {{"keep_path", shape::boolean(), "false",
            "Append the request's path and query to `location`.", Use::optional, redirect},
           into_rule<read_keep_path>},
          {{"status", shape::integer(301, 308), "302", "301, 302, 303, 307 or 308.", Use::optional,
            redirect},
           into_rule<read_redirect_status>},
          {{"difficulty", shape::integer(challenge::Terms::easiest, challenge::Terms::hardest), "3",
            "How much work the browser does.", Use::optional, challenging},
           [](const Value& v, RuleDraft& rule) {
             rule.challenge.difficulty = static_cast<int>(v.integer());
           }},
          {{"ttl", shape::duration(std::chrono::seconds(1), std::chrono::days(366)), "30m",
            "How long a solved challenge lasts.", Use::optional, challenging},
           [](const Value& v, RuleDraft& rule) { rule.challenge.ttl = v.duration(); }},
          {{"response", response_shape(), "", "Changes the reply that the rule gives.",
            Use::optional, replying},
           into_rule<read_response>},
      });
  return table;
}

}  // namespace

const Section& rule_section() {
  return rule_table();
}

void read_rules(const Value& value, RuleBook& book) {
  if (value.is_null()) {
    value.warn("`rules` has nothing under it", "if no rules are meant, write `rules: []`");
  } else if (!value.is_list()) {
    value.reject("a list", "start each rule with a dash and a space: `- name: ...`");
  }
  if (book.rules.size() + value.node().children.size() > max_rules) {
    value.load().abandon({value.key_place(), "there are over 100,000 rules",
                          "join rules that differ only in a value, with a list or `in_file`"});
  }
  value.for_each([&](const Value& item) {
    if (item.is_null()) {
      item.fail("one of the `rules` is empty", "remove the dash that has nothing after it");
    }
    RuleDraft rule{Rule(), book};
    // So that a `limit` that cannot be read is not reported again as too low for the `cost`.
    rule.quota.limit = rule.quota.bucket_size = limit::max_limit;
    rule_table().read(item, rule);
    book.rules.push_back(std::move(static_cast<Rule&>(rule)));
    book.places.push_back(item.place());
  });
}

limit::Quota read_rate(const Value& value) {
  const std::string text = value.text();
  std::string_view time = text;
  const std::string_view count = base::take_until(time, '/');
  time = base::trim(time);
  if (time.empty()) {
    value.reject("a number of requests and a time", "write it as 100/1m or 10/s");
  }
  const auto part = [&](std::string_view key, std::string written) {
    return Value::literal(value.load(), value.key(), std::move(written))
        .shaped(rule_table().find(key)->shape);
  };
  limit::Quota quota;
  quota.limit = quota.bucket_size = part("limit", std::string(count)).integer();
  quota.interval =
      part("interval", fmt::format("{}{}", base::is_digit(time[0]) ? "" : "1", time)).duration();
  return quota;
}

}  // namespace penstock::config
