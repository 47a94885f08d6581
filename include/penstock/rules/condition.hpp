#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Conditions as the user wrote them, before they are compiled.
namespace penstock::rules {

enum class AttributeKind : std::uint8_t {
  method,
  scheme,
  host,
  path,
  content_length,
  header,
  query,
  query_keys,
  cookie,
  ip,
  user_id,
  claim,
  user_agent,
  body,
  browser,
  browser_version,
  os,
  os_version,
  // In the order of profile::Trait.
  country,
  continent,
  state,
  city,
  postal_code,
  latitude,
  longitude,
  time_zone,
  asn,
  as_org,
  isp,
  connection_type,
};

struct Attribute {
  AttributeKind kind = AttributeKind::ip;
  // The NAME of `header.NAME`, `query.NAME`, `cookie.NAME`, `claim.NAME` and `body.NAME`.
  std::string name;

  friend bool operator==(const Attribute&, const Attribute&) = default;
};

// `in_file` is `equals` with the file's values.
enum class Operator : std::uint8_t {
  equals,
  contains,
  starts_with,
  ends_with,
  glob,
  regex,
  between,
  less_than,
  at_most,
  greater_than,
  at_least,
  exists,
};

struct Test {
  Attribute attribute;
  Operator op = Operator::equals;
  // The `not_` form, or `exists: false`.
  bool negated = false;
  bool case_sensitive = false;
  // Any of them may match. `between` has two, a comparison one, `exists` none.
  std::vector<std::string> values;
  // A rule set keeps only the start of a long list, to describe it. This many more followed.
  std::size_t values_left_out = 0;

  friend bool operator==(const Test&, const Test&) = default;
};

struct Condition {
  enum class Kind : std::uint8_t { all, any, negation, test };

  // By default `all` of nothing, which every request meets.
  Kind kind = Kind::all;
  // A negation has exactly one.
  std::vector<Condition> children;
  Test test;
};

}  // namespace penstock::rules
