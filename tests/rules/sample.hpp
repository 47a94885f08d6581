#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "penstock/rules/body.hpp"
#include "penstock/rules/rule_set.hpp"
#include "penstock/rules/vocabulary.hpp"

// Short ways to write conditions and requests.
namespace penstock::rules {

using Texts = std::vector<std::string>;

inline Attribute attribute(std::string_view name) {
  if (auto parsed = parse_attribute(name)) {
    return *parsed;
  }
  throw std::invalid_argument(std::string(name));
}

inline Condition is(std::string_view name, Operator op, Texts values = {}) {
  return {.kind = Condition::Kind::test,
          .test = {.attribute = attribute(name), .op = op, .values = std::move(values)}};
}

inline Condition is_not(std::string_view name, Operator op, Texts values = {}) {
  Condition condition = is(name, op, std::move(values));
  condition.test.negated = true;
  return condition;
}

inline Condition with_case(Condition condition) {
  condition.test.case_sensitive = true;
  return condition;
}

inline Condition all(std::vector<Condition> children) {
  return {Condition::Kind::all, std::move(children)};
}

inline Condition any(std::vector<Condition> children) {
  return {Condition::Kind::any, std::move(children)};
}

inline Condition negation(Condition child) {
  return {Condition::Kind::negation, {std::move(child)}};
}

struct Sample {
  std::string target = "/";
  std::string method = "GET";
  std::vector<std::pair<std::string, std::string>> headers;
  std::string ip = "192.0.2.1";
  std::optional<std::uint64_t> content_length;
  // Empty for an unauthenticated request.
  std::string user;
  std::string claims = "{}";
  std::string body;
  profile::Locator location;
};

// A sample as the gateway hands it to the rules.
class Visit final : FactSource {
 public:
  explicit Visit(Sample sample)
      : sample_(std::move(sample)),
        user_(sample_.user,
              identity::Json::parse_object(sample_.claims).value_or(identity::Json{})) {
    head_.method = sample_.method;
    head_.target = sample_.target;
    head_.content_length = sample_.content_length;
    for (const auto& [name, value] : sample_.headers) {
      head_.fields.add(name, value);
    }
    const http::Arrival arrival{http::Address::parse(sample_.ip).value_or(http::Address{})};
    if (http::prepare_request(head_, arrival, {}, store_, request_)) {
      throw std::invalid_argument(sample_.target);
    }
    show_to(facts);
  }

  void show_to(Facts& other) { other.reset(request_, *this, store_); }

  std::vector<std::size_t> matches(const RuleSet& rules) {
    std::vector<std::size_t> positions;
    matcher.start(rules, facts);
    while (const auto position = matcher.next()) {
      positions.push_back(*position);
    }
    return positions;
  }

  Facts facts;
  Matcher matcher;
  int identity_lookups = 0;
  int body_reads = 0;
  int location_lookups = 0;

 private:
  const identity::User* user() override {
    ++identity_lookups;
    return sample_.user.empty() ? nullptr : &user_;
  }

  const BodyFields* body() override {
    ++body_reads;
    if (!body_) {
      body_ = BodyFields::parse(head_.fields, sample_.body);
    }
    return body_ ? &*body_ : nullptr;
  }

  const profile::Locator* locator() override {
    ++location_lookups;
    return &sample_.location;
  }

  Sample sample_;
  std::optional<BodyFields> body_;
  identity::User user_;
  http::RequestHead head_;
  base::TextStore store_;
  http::Request request_;
};

}  // namespace penstock::rules
