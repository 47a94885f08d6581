#include "penstock/rules/vocabulary.hpp"

#include <array>

#include <fmt/core.h>

#include "penstock/base/text.hpp"
#include "penstock/http/fields.hpp"
#include "penstock/rules/rule.hpp"

namespace penstock::rules {
namespace {

using Kind = AttributeKind;

constexpr std::array attribute_table{
    AttributeInfo{Kind::method, "method", false, "The method. GET also matches HEAD."},
    AttributeInfo{Kind::scheme, "scheme", false, "http or https."},
    AttributeInfo{Kind::host, "host", false, "The host, without a port or a final dot."},
    AttributeInfo{Kind::path, "path", false,
                  "The decoded path, without the query. A final slash is optional."},
    AttributeInfo{Kind::content_length, "content_length", false,
                  "The declared size of the body. A chunked body has none."},
    AttributeInfo{Kind::header, "header", true, "A header field's value."},
    AttributeInfo{Kind::query, "query", true, "A query parameter's decoded value."},
    AttributeInfo{Kind::query_keys, "query_keys", false, "The names of the query's parameters."},
    AttributeInfo{Kind::cookie, "cookie", true, "A cookie's value."},
    AttributeInfo{Kind::ip, "ip", false, "The client's address."},
    AttributeInfo{Kind::user_id, "user_id", false, "The verified user's id. Case matters."},
    AttributeInfo{Kind::claim, "claim", true,
                  "A verified claim, by its name or a dotted path. Case matters."},
    AttributeInfo{Kind::user_agent, "user_agent", false,
                  "The User-Agent field, or the empty text if there is none."},
    AttributeInfo{Kind::body, "body", true,
                  "A field of a form or JSON body of at most 16KiB, by its name or a dotted path."},
    AttributeInfo{
        Kind::browser, "browser", false,
        "The browser or other client, such as Chrome, Mobile Safari or curl; else Other."},
    AttributeInfo{Kind::browser_version, "browser_version", false,
                  "Its version, compared in as many parts as are written: 120.0.6099 is 120."},
    AttributeInfo{Kind::os, "os", false,
                  "The operating system, such as Windows, Mac OS X, iOS or Android; else Other."},
    AttributeInfo{Kind::os_version, "os_version", false,
                  "Its version, compared like `browser_version`."},
    AttributeInfo{Kind::country, "country", false,
                  "The two-letter code of the client's country, such as DE, from `geoip`."},
    AttributeInfo{Kind::continent, "continent", false, "AF, AN, AS, EU, NA, OC or SA."},
    AttributeInfo{Kind::state, "state", false,
                  "The state or region, by its code or its English name."},
    AttributeInfo{Kind::city, "city", false, "The city's English name."},
    AttributeInfo{Kind::postal_code, "postal_code", false, "The postal code."},
    AttributeInfo{Kind::latitude, "latitude", false, "Degrees north."},
    AttributeInfo{Kind::longitude, "longitude", false, "Degrees east."},
    AttributeInfo{Kind::time_zone, "time_zone", false, "The time zone, such as Europe/Berlin."},
    AttributeInfo{Kind::asn, "asn", false,
                  "The number of the client's network, such as 13335 or AS13335."},
    AttributeInfo{Kind::as_org, "as_org", false, "The organisation that runs that network."},
    AttributeInfo{Kind::isp, "isp", false, "The internet service provider."},
    AttributeInfo{Kind::connection_type, "connection_type", false,
                  "Such as Cable/DSL, Cellular, Corporate or Satellite."},
};

constexpr std::array operator_table{
    OperatorInfo{Operator::equals, "equals", true,
                 "Is one of the values, or in one of the ranges."},
    OperatorInfo{Operator::contains, "contains", true, "Has one of the values in it."},
    OperatorInfo{Operator::starts_with, "starts_with", true, "Starts with one of the values."},
    OperatorInfo{Operator::ends_with, "ends_with", true, "Ends with one of the values."},
    OperatorInfo{Operator::glob, "glob", true,
                 "Matches as a whole, where * is any text without a slash and ** any text."},
    OperatorInfo{Operator::regex, "regex", true, "Has a match for an RE2 expression in it."},
    OperatorInfo{Operator::between, "between", true, "Is a number from the first to the second."},
    OperatorInfo{Operator::less_than, "less_than", false, "Is a number below this one."},
    OperatorInfo{Operator::at_most, "at_most", false, "Is this number or one below it."},
    OperatorInfo{Operator::greater_than, "greater_than", false, "Is a number above this one."},
    OperatorInfo{Operator::at_least, "at_least", false, "Is this number or one above it."},
    OperatorInfo{Operator::exists, "exists", false, "Is present (true) or missing (false)."},
};

const AttributeInfo& info_of(Kind kind) {
  return *std::find_if(attribute_table.begin(), attribute_table.end(),
                       [kind](const AttributeInfo& info) { return info.kind == kind; });
}

const OperatorInfo& info_of(Operator op) {
  return *std::find_if(operator_table.begin(), operator_table.end(),
                       [op](const OperatorInfo& info) { return info.op == op; });
}

std::string list_values(const Test& test) {
  const std::vector<std::string>& values = test.values;
  constexpr std::size_t most_shown = 3;
  std::string text;
  for (const std::string& value : std::span(values).first(std::min(values.size(), most_shown))) {
    text += text.empty() ? "" : ", ";
    text += value.empty() ? "\"\"" : base::printable(value);
  }
  if (values.size() > most_shown) {
    text += fmt::format(" and {} more", values.size() + test.values_left_out - most_shown);
  }
  return text;
}

}  // namespace

std::span<const AttributeInfo> attributes() {
  return attribute_table;
}

std::span<const OperatorInfo> operators() {
  return operator_table;
}

std::optional<Attribute> parse_attribute(std::string_view text) {
  const bool has_dot = text.find('.') != std::string_view::npos;
  const std::string_view word = base::take_until(text, '.');
  for (const AttributeInfo& info : attribute_table) {
    if (info.word == word && (info.takes_name ? !text.empty() : !has_dot) &&
        (info.kind != Kind::header || http::is_token(text))) {
      return Attribute{info.kind, std::string(text)};
    }
  }
  return std::nullopt;
}

std::string to_string(const Attribute& attribute) {
  const AttributeInfo& info = info_of(attribute.kind);
  return fmt::format("{}{}{}", info.word, info.takes_name ? "." : "", attribute.name);
}

std::string to_string(const Test& test) {
  if (test.op == Operator::exists) {
    return fmt::format("{} exists {}", to_string(test.attribute), !test.negated);
  }
  const OperatorInfo& info = info_of(test.op);
  const std::string_view negation = info.has_not_form ? "not_" : "not ";
  return fmt::format("{} {}{} {}", to_string(test.attribute), test.negated ? negation : "",
                     info.word, list_values(test));
}

bool is_identity(const Attribute& attribute) {
  return attribute.kind == Kind::user_id || attribute.kind == Kind::claim;
}

bool is_from_agent(const Attribute& attribute) {
  return attribute.kind == Kind::browser || attribute.kind == Kind::os || is_version(attribute);
}

bool is_version(const Attribute& attribute) {
  return attribute.kind == Kind::browser_version || attribute.kind == Kind::os_version;
}

std::optional<profile::Trait> trait_of(const Attribute& attribute) {
  constexpr int first = static_cast<int>(Kind::country);
  static_assert(static_cast<int>(Kind::connection_type) - first ==
                static_cast<int>(profile::Trait::connection_type));
  const int position = static_cast<int>(attribute.kind) - first;
  return position < 0 ? std::nullopt : std::optional(static_cast<profile::Trait>(position));
}

std::optional<std::string> plain_asn(std::string_view text) {
  text.remove_prefix(base::istarts_with(text, "AS") ? 2 : 0);
  const auto number = base::parse_number<std::uint32_t>(text);
  return number ? std::optional(std::to_string(*number)) : std::nullopt;
}

const Attribute* find_used(const Condition& condition, const AttributeFilter& is_wanted) {
  if (condition.kind == Condition::Kind::test && is_wanted(condition.test.attribute)) {
    return &condition.test.attribute;
  }
  for (const Condition& child : condition.children) {
    if (const Attribute* found = find_used(child, is_wanted)) {
      return found;
    }
  }
  return nullptr;
}

const Attribute* find_used(const Rule& rule, const AttributeFilter& is_wanted) {
  const auto part = std::ranges::find_if(rule.limit_by, is_wanted);
  return rule.action == Action::rate_limit && part != rule.limit_by.end()
             ? &*part
             : find_used(rule.conditions, is_wanted);
}

}  // namespace penstock::rules
