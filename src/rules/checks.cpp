#include <array>

#include <fmt/core.h>

#include "patterns.hpp"
#include "penstock/base/text.hpp"
#include "penstock/http/authority.hpp"
#include "penstock/http/fields.hpp"
#include "penstock/rules/vocabulary.hpp"
#include "values.hpp"
#include "versions.hpp"

namespace penstock::rules {
namespace {

using Kind = AttributeKind;
using Complaint = std::optional<std::string>;

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool has_any_of(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

bool is_never_a_number(Kind kind) {
  return kind == Kind::method || kind == Kind::scheme || kind == Kind::host || kind == Kind::path ||
         kind == Kind::query_keys || kind == Kind::user_agent || kind == Kind::browser ||
         kind == Kind::os || kind == Kind::country || kind == Kind::continent;
}

bool is_coordinate(Kind kind) {
  return kind == Kind::latitude || kind == Kind::longitude;
}

Complaint check_path_start(Operator op, std::string_view value) {
  const bool anchored = op != Operator::contains && op != Operator::ends_with;
  if (!anchored || value.starts_with('/') || (op == Operator::glob && value.starts_with("**"))) {
    return std::nullopt;
  }
  if (has(value, "://")) {
    return "a path has no scheme or host; test those with `scheme` and `host`";
  }
  const bool any_depth = op == Operator::glob && value.starts_with('*');
  return fmt::format("a path starts with a slash; write `{}/{}`", any_depth ? "**" : "",
                     base::printable(value));
}

Complaint check_path(const Attribute& attribute, Operator op, std::string_view value) {
  // The target of `OPTIONS *`.
  if (op == Operator::equals && value == "*") {
    return std::nullopt;
  }
  if (auto complaint = check_path_start(op, value)) {
    return complaint;
  }
  const std::string lower = base::to_lower(value);
  if (has_any_of(value, "?#")) {
    return "a path has no query or fragment; test the query with `query.NAME` or `query_keys`";
  }
  if (has(value, ";") || has(lower, "%3b")) {
    return "rules see a path without its `;parameters`; leave them out";
  }
  if (op == Operator::glob ? has(lower, "%2a") : has(value, "*")) {
    return "`*` is a wildcard only in `glob`; for the character itself, write `%2A` with another "
           "operator";
  }
  // Normalised, `contains: //` would match every path.
  if (op != Operator::equals &&
      (has(value, "//") || has(value, "\\") || has(lower, "%2f") || has(lower, "%5c"))) {
    return "rules see repeated slashes, backslashes and their escapes as one `/`; write that";
  }
  if (op == Operator::ends_with && value == "/") {
    return "a final slash is optional, so this would match every path";
  }
  if (!normalise_value(attribute, op, value)) {
    return "a path with a `.` or `..` segment or a NUL is refused before any rule sees it";
  }
  return std::nullopt;
}

Complaint check_host(const Attribute& attribute, Operator op, std::string_view value) {
  std::string host = normalise_value(attribute, op, value).value_or("");
  if (has(host, "/")) {
    return "a host has no scheme or path; write the name alone, as in `api.example.com`";
  }
  if (http::Address::parse(host)) {
    return std::nullopt;
  }
  if (has(host, ":")) {
    return "rules see a host without its port; leave the port out";
  }
  if (op != Operator::glob && has(host, "*")) {
    return fmt::format("`*` is a wildcard only in `glob`; write `{{glob: \"{}\"}}`",
                       base::printable(value));
  }
  std::replace(host.begin(), host.end(), '*', 'x');
  if (host.empty() || !http::parse_authority(host)) {
    return "a host has only letters, digits, dots and dashes; write an international name in its "
           "`xn--` form";
  }
  return std::nullopt;
}

Complaint check_regex(const Attribute& attribute, std::string_view value) {
  if (const auto error = regex_error(value)) {
    return fmt::format("this is not an RE2 expression: {}", base::printable(*error));
  }
  const std::string_view prefix = affixes_of(Operator::regex, value).prefix;
  if (attribute.kind == Kind::path && !prefix.empty() && !prefix.starts_with('/')) {
    return "a path starts with a slash; write `^/`";
  }
  return std::nullopt;
}

Complaint check_location(Kind kind, std::string_view value) {
  constexpr std::array continents{"af", "an", "as", "eu", "na", "oc", "sa"};
  if (kind == Kind::continent && std::ranges::count(continents, base::to_lower(value)) == 0) {
    return fmt::format("`{}` is not a continent's code; write AF, AN, AS, EU, NA, OC or SA",
                       base::printable(value));
  }
  const auto is_letter = [](char c) { return base::is_alphanumeric(c) && !base::is_digit(c); };
  if (kind == Kind::country && (value.size() != 2 || !std::ranges::all_of(value, is_letter))) {
    return fmt::format("`{}` is not a country's code; write its two letters, such as DE or US",
                       base::printable(value));
  }
  if (kind == Kind::country && base::iequals(value, "UK")) {
    return "no country has the code UK; write GB for the United Kingdom";
  }
  if (kind == Kind::asn && !plain_asn(value)) {
    return fmt::format("`{}` is not a network's number; write it as 13335 or AS13335",
                       base::printable(value));
  }
  return std::nullopt;
}

Complaint check_bound(const Attribute& attribute, std::string_view value) {
  if (is_version(attribute) ? is_plain_version(value) : read_bound(attribute, value).has_value()) {
    return std::nullopt;
  }
  const bool is_size = attribute.kind == Kind::content_length;
  return fmt::format("`{}` is not {}", base::printable(value),
                     is_size                 ? "a size, such as 1024 or 10MiB"
                     : is_version(attribute) ? "a version, such as 17 or 16.4"
                                             : "a number");
}

bool is_in_order(const Test& between) {
  if (is_version(between.attribute)) {
    return std::is_lteq(compare_versions(between.values.front(), between.values.back()));
  }
  const Interval interval = interval_of(between);
  return interval.least <= interval.most;
}

Complaint check_exact_value(Kind kind, std::string_view value) {
  if (kind == Kind::ip && !http::AddressRange::parse(value)) {
    return fmt::format("`{}` is not an address or a range, such as 192.0.2.1 or 2001:db8::/32",
                       base::printable(value));
  }
  if (kind == Kind::scheme && !base::iequals(value, "http") && !base::iequals(value, "https")) {
    return "the scheme is `http` or `https`";
  }
  if (kind == Kind::method && (!http::is_token(value) || has_any_of(value, "|*"))) {
    return "a method is one word; write several as a list, as in `[GET, POST]`";
  }
  return check_location(kind, value);
}

Complaint check_count(const Test& test) {
  const std::size_t count = test.values.size();
  if (test.op == Operator::exists) {
    return count == 0 ? Complaint() : "`exists` takes only true or false";
  }
  if (test.op == Operator::between) {
    return count == 2 ? Complaint() : "`between` takes two numbers, as in `[1, 10]`";
  }
  if (is_numeric(test.op)) {
    return count == 1 ? Complaint() : "a comparison takes one number";
  }
  return count > 0 ? Complaint() : "the list of values is empty";
}

}  // namespace

std::optional<std::string> check_operator(const Attribute& attribute, Operator op) {
  const Kind kind = attribute.kind;
  if (kind == Kind::ip && op != Operator::equals) {
    return "`ip` is compared as an address; use `equals` or `not_equals` with a range, such as "
           "10.0.0.0/8";
  }
  if (kind == Kind::content_length && !is_numeric(op) && op != Operator::equals &&
      op != Operator::exists) {
    return "`content_length` is a number; use a comparison, such as `greater_than`";
  }
  if (is_coordinate(kind) && !is_numeric(op) && op != Operator::exists) {
    return fmt::format("`{}` is a measure; use `between` or a comparison", to_string(attribute));
  }
  if (op == Operator::exists && (kind == Kind::browser || kind == Kind::os)) {
    return fmt::format("an unknown `{}` is `Other`; test for that value", to_string(attribute));
  }
  if (is_numeric(op) && is_never_a_number(kind)) {
    return fmt::format("`{}` is not a number; use an operator for text, such as `equals`",
                       to_string(attribute));
  }
  if (op == Operator::exists && kind == Kind::user_agent) {
    return "a missing `user_agent` is the empty text; use `equals: \"\"` or `not_equals: \"\"`";
  }
  if (op == Operator::exists &&
      (kind == Kind::method || kind == Kind::scheme || kind == Kind::path)) {
    return fmt::format("every request has a `{}`; test its value", to_string(attribute));
  }
  return std::nullopt;
}

std::optional<std::string> check_value(const Attribute& attribute, Operator op,
                                       std::string_view value) {
  if (op == Operator::exists) {
    return std::nullopt;
  }
  if (attribute.kind == Kind::content_length || is_coordinate(attribute.kind) || is_numeric(op)) {
    return check_bound(attribute, value);
  }
  if (value.empty() && op != Operator::equals && op != Operator::glob) {
    return "the empty text is part of every value, so this would always match";
  }
  if (op == Operator::regex) {
    return check_regex(attribute, value);
  }
  if (attribute.kind == Kind::path) {
    return check_path(attribute, op, value);
  }
  if (attribute.kind == Kind::host) {
    return check_host(attribute, op, value);
  }
  return op == Operator::equals ? check_exact_value(attribute.kind, value) : std::nullopt;
}

std::optional<std::string> check_test(const Test& test) {
  if (auto complaint = check_operator(test.attribute, test.op)) {
    return complaint;
  }
  if (auto complaint = check_count(test)) {
    return complaint;
  }
  for (const std::string& value : test.values) {
    if (auto complaint = check_value(test.attribute, test.op, value)) {
      return complaint;
    }
  }
  if (test.op == Operator::between && !is_in_order(test)) {
    return "`between` takes the smaller number first";
  }
  return std::nullopt;
}

}  // namespace penstock::rules
