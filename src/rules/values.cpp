#include "values.hpp"

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

#include <fmt/core.h>

#include "penstock/base/text.hpp"
#include "penstock/base/units.hpp"
#include "penstock/http/target.hpp"
#include "penstock/rules/vocabulary.hpp"

namespace penstock::rules {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

bool is_ascii(char c) {
  return static_cast<unsigned char>(c) < 0x80;
}

bool is_open_ended(Operator op) {
  return op == Operator::starts_with || op == Operator::contains;
}

std::optional<std::string> normalise_path_value(Operator op, std::string_view value) {
  // More may follow an open end: `/.` starts `/.git`, and is no dot segment.
  const std::string_view more = is_open_ended(op) ? "x" : "";
  base::TextStore store;
  const auto path = http::normalise_path(store.keep({value, more}), store);
  if (!path || !path->ends_with(more)) {
    return std::nullopt;
  }
  return std::string(path->substr(0, path->size() - more.size()));
}

std::string normalise_host_value(Operator op, std::string_view value) {
  if (value.starts_with('[') && value.ends_with(']')) {
    value = value.substr(1, value.size() - 2);
  }
  while (!is_open_ended(op) && value.ends_with('.')) {
    value.remove_suffix(1);
  }
  return std::string(value);
}

std::string escape_for_url(std::string_view path) {
  std::string escaped;
  for (const char c : path) {
    if (is_ascii(c) && c != ' ') {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return escaped;
}

// Affixes stop short of other than ASCII, whose case RE2 ignores too.
Affixes glob_affixes(std::string_view glob) {
  const auto is_literal = [](char c) { return c != '*' && is_ascii(c); };
  return {{glob.begin(), std::find_if_not(glob.begin(), glob.end(), is_literal)},
          {std::find_if_not(glob.rbegin(), glob.rend(), is_literal).base(), glob.end()}};
}

// Whether a `|` could stand outside all groups. Brackets and escapes could hide a parenthesis.
bool may_branch_at_top(std::string_view regex) {
  const auto last_bar = regex.rfind('|');
  int depth = 0;
  for (const char c : regex.substr(0, last_bar + 1)) {
    depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
    if (c == '[' || c == '\\' || (c == '|' && depth == 0)) {
      return true;
    }
  }
  return false;
}

std::string_view regex_prefix(std::string_view regex) {
  if (!regex.starts_with('^') || may_branch_at_top(regex)) {
    return {};
  }
  regex.remove_prefix(1);
  std::string_view prefix(regex.begin(), std::find_if_not(regex.begin(), regex.end(), [](char c) {
                            return base::is_alphanumeric(c) || c == '/' || c == '-' || c == '_';
                          }));
  // A quantifier may make the last character optional, even from behind flags or an empty quote.
  const std::string_view rest = regex.substr(prefix.size());
  if (!prefix.empty() &&
      (rest.find_first_of("?*{") == 0 || rest.starts_with("(?") || rest.starts_with("\\Q"))) {
    prefix.remove_suffix(1);
  }
  return prefix;
}

}  // namespace

bool is_numeric(Operator op) {
  return op == Operator::between || op == Operator::less_than || op == Operator::at_most ||
         op == Operator::greater_than || op == Operator::at_least;
}

bool ignores_case(const Test& test) {
  const AttributeKind kind = test.attribute.kind;
  return kind == AttributeKind::host || kind == AttributeKind::scheme ||
         (!test.case_sensitive && !is_identity(test.attribute));
}

std::optional<double> read_number(std::string_view text) {
  text = base::trim(text);
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (stop != end || error == std::errc::invalid_argument) {
    return std::nullopt;
  }
  // What a double cannot hold must not slip past a bound for that. It becomes infinity or zero.
  return error == std::errc{} ? number : std::strtod(std::string(text).c_str(), nullptr);
}

std::optional<double> read_bound(const Attribute& attribute, std::string_view value) {
  if (attribute.kind == AttributeKind::content_length) {
    const auto size = base::parse_size(value);
    return size ? std::optional(static_cast<double>(*size)) : std::nullopt;
  }
  const auto asn = attribute.kind == AttributeKind::asn ? plain_asn(value) : std::nullopt;
  const auto number = read_number(asn ? *asn : value);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<std::string> normalise_value(const Attribute& attribute, Operator op,
                                           std::string_view value) {
  if (op == Operator::regex) {
    return std::string(value);
  }
  switch (attribute.kind) {
    case AttributeKind::path:
      return normalise_path_value(op, value);
    case AttributeKind::host:
      return normalise_host_value(op, value);
    case AttributeKind::content_length: {
      const auto size = base::parse_size(value);
      return size ? std::optional(std::to_string(*size)) : std::nullopt;
    }
    case AttributeKind::asn:
      return op == Operator::equals ? plain_asn(value) : std::string(value);
    default:
      return std::string(value);
  }
}

std::vector<std::string> normal_values(const Test& test) {
  std::vector<std::string> values;
  values.reserve(test.values.size());
  for (const std::string& value : test.values) {
    if (auto normal = normalise_value(test.attribute, test.op, value)) {
      values.push_back(std::move(*normal));
    }
  }
  return values;
}

std::vector<std::string> sent_values(const Test& test) {
  std::vector<std::string> values = test.values;
  for (const std::string& value : test.values) {
    if (std::string escaped = escape_for_url(value);
        test.op != Operator::regex && escaped != value) {
      values.push_back(std::move(escaped));
    }
  }
  return values;
}

std::vector<http::AddressRange> ranges_of(const Test& test) {
  // IPv4 is held inside IPv6, but `::/0`, or the `::/8` of a bogon list, does not mean it.
  constexpr http::Address before_v4{0, 0xfffe'ffff'ffff};
  constexpr http::Address after_v4{0, 0x1'0000'0000'0000};
  std::vector<http::AddressRange> ranges;
  ranges.reserve(test.values.size());
  for (const std::string& value : test.values) {
    const auto range = http::AddressRange::parse(value);
    if (range && range->first <= before_v4 && range->last > before_v4) {
      ranges.push_back({range->first, before_v4});
      if (range->last >= after_v4) {
        ranges.push_back({after_v4, range->last});
      }
    } else if (range) {
      ranges.push_back(*range);
    }
  }
  return ranges;
}

Interval interval_of(const Test& test) {
  const double first = read_bound(test.attribute, test.values.front()).value_or(NAN);
  switch (test.op) {
    case Operator::less_than:
      return {-infinity, std::nextafter(first, -infinity)};
    case Operator::at_most:
      return {-infinity, first};
    case Operator::greater_than:
      return {std::nextafter(first, infinity), infinity};
    case Operator::at_least:
      return {first, infinity};
    default:
      return {first, read_bound(test.attribute, test.values.back()).value_or(NAN)};
  }
}

Affixes affixes_of(Operator op, std::string_view value) {
  switch (op) {
    case Operator::equals:
      return {value, value};
    case Operator::starts_with:
      return {value, {}};
    case Operator::ends_with:
      return {{}, value};
    case Operator::glob:
      return glob_affixes(value);
    case Operator::regex:
      return {regex_prefix(value), {}};
    default:
      return {};
  }
}

Test abridged(const Test& test) {
  constexpr std::size_t most_kept = 1000;
  const auto kept = std::span(test.values).first(std::min(test.values.size(), most_kept));
  return {.attribute = test.attribute,
          .op = test.op,
          .negated = test.negated,
          .case_sensitive = test.case_sensitive,
          .values = {kept.begin(), kept.end()},
          .values_left_out = test.values.size() - kept.size()};
}

std::string with_final_slash(std::string_view path) {
  return path.ends_with('/') ? std::string(path) : std::string(path) + '/';
}

}  // namespace penstock::rules
