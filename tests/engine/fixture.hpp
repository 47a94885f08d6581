#pragma once

#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "penstock/engine/engine.hpp"
#include "penstock/rules/vocabulary.hpp"

namespace penstock::engine {

using namespace std::chrono_literals;

inline constexpr base::Instant midnight{1'700'006'400s};

inline rules::Attribute attribute(std::string_view word) {
  return rules::parse_attribute(word).value_or(rules::Attribute{rules::AttributeKind::scheme, {}});
}

inline rules::Rule limit_rule(std::string name, std::int64_t limit, base::Duration interval = 1min,
                              std::initializer_list<std::string_view> key = {"ip"}) {
  rules::Rule rule{.name = std::move(name),
                   .limit_by = {},
                   .quota = {limit::Strategy::fixed_window, limit, interval, limit}};
  for (const std::string_view part : key) {
    rule.limit_by.push_back(attribute(part));
  }
  return rule;
}

inline rules::Rule deny_rule(std::string name) {
  return {.name = std::move(name), .action = rules::Action::deny};
}

inline rules::Rule when(std::string_view word, std::string value, rules::Rule rule) {
  rule.conditions.kind = rules::Condition::Kind::test;
  rule.conditions.test = {.attribute = attribute(word), .values = {std::move(value)}};
  return rule;
}

inline rules::Rule continuing(rules::Rule rule) {
  rule.continues = true;
  return rule;
}

inline rules::Rule dry(rules::Rule rule) {
  rule.dry_run = true;
  return rule;
}

struct Sent {
  std::string method = "GET";
  std::string target = "/";
  std::string host = "api.test";
  std::string ip = "192.0.2.1";
  std::vector<std::pair<std::string, std::string>> headers;
};

inline http::RequestHead head_of(const Sent& sent) {
  http::RequestHead head;
  head.method = sent.method;
  head.target = sent.target;
  head.fields.add("Host", sent.host);
  for (const auto& [name, value] : sent.headers) {
    head.fields.add(name, value);
  }
  return head;
}

inline Step start(Engine& engine, Transaction& transaction, http::RequestHead& head,
                  const Sent& sent, base::Moment now) {
  head = head_of(sent);
  const http::Address peer = http::Address::parse(sent.ip).value_or(http::Address{});
  return engine.on_request(transaction, head, {peer, false, "id"}, now);
}

// The outcome and the rule, as in `limited by login`.
inline std::string verdict_of(const Record& record) {
  const std::string outcome(to_string(record.outcome));
  return record.rule.empty() ? outcome : outcome + " by " + std::string(record.rule);
}

// An engine on a virtual clock.
class EngineTest : public testing::Test {
 protected:
  // Loads the rules with `settings`. A second call is a reload.
  void load(std::vector<rules::Rule> rules) {
    settings.rules = std::move(rules);
    use(std::make_shared<Policy>(settings, counters, now.time));
  }

  void use(std::shared_ptr<const Policy> next) {
    policy = std::move(next);
    if (engine_) {
      engine_->set_policy(policy);
    } else {
      engine_ = std::make_unique<Engine>(policy);
    }
  }

  std::string send(Sent request = {}) {
    sent_ = std::move(request);
    const Step step = start(engine(), transaction, head, sent_, now);
    EXPECT_EQ(std::holds_alternative<Forward>(step), record().outcome == Outcome::passed);
    reply = std::holds_alternative<Reply>(step) ? std::get<Reply>(step) : Reply{};
    return verdict_of(record());
  }

  Engine& engine() { return *engine_; }
  const Record& record() const { return transaction.record(); }

  // Eviction samples by digest, so only with a fixed secret is each run the same.
  Counters counters{base::KeyedHash({})};
  Settings settings;
  base::Moment now{midnight};
  std::shared_ptr<const Policy> policy;
  Transaction transaction;
  http::RequestHead head;
  Reply reply;

 private:
  std::unique_ptr<Engine> engine_;
  Sent sent_;
};

}  // namespace penstock::engine
