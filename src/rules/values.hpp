#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/http/address.hpp"
#include "penstock/rules/condition.hpp"

// What the values of a test mean. Those that take a test expect one that `check_test` accepts.
namespace penstock::rules {

// Both ends are included.
struct Interval {
  double least;
  double most;

  bool contains(double number) const { return least <= number && number <= most; }
};

// Text that everything which matches a value starts and ends with. Either may be empty.
struct Affixes {
  std::string_view prefix;
  std::string_view suffix;
};

bool is_numeric(Operator op);
bool ignores_case(const Test& test);

// A number in a request, read as generously as upstreams read one.
std::optional<double> read_number(std::string_view text);
// A number in a test. `content_length` takes sizes too.
std::optional<double> read_bound(const Attribute& attribute, std::string_view value);

// The value in the spelling that rules see of a request. Nothing if no request is spelled so.
std::optional<std::string> normalise_value(const Attribute& attribute, Operator op,
                                           std::string_view value);
std::vector<std::string> normal_values(const Test& test);
// A path test's values as a client would send them: as written, and with what a URL cannot hold
// escaped.
std::vector<std::string> sent_values(const Test& test);
std::vector<http::AddressRange> ranges_of(const Test& test);
Interval interval_of(const Test& test);
Affixes affixes_of(Operator op, std::string_view value);

// A copy that is good only for describing the test: a long list is cut short.
Test abridged(const Test& test);

std::string with_final_slash(std::string_view path);

}  // namespace penstock::rules
