#include "versions.hpp"

#include <cstdint>
#include <limits>

#include "penstock/base/text.hpp"

namespace penstock::rules {
namespace {

std::uint64_t take_part(std::string_view& version) {
  const std::string_view part = base::take_until(version, '.');
  std::uint64_t number = 0;
  const auto result = std::from_chars(part.data(), part.data() + part.size(), number);
  return result.ec == std::errc::result_out_of_range ? std::numeric_limits<std::uint64_t>::max()
                                                     : number;
}

}  // namespace

bool is_plain_version(std::string_view text) {
  return !text.empty() && base::is_digit(text.front()) && base::is_digit(text.back()) &&
         text.find_first_not_of("0123456789.") == std::string_view::npos &&
         text.find("..") == std::string_view::npos;
}

std::partial_ordering compare_versions(std::string_view version, std::string_view bound) {
  if (version.empty() || !base::is_digit(version.front())) {
    return std::partial_ordering::unordered;
  }
  while (!bound.empty()) {
    if (const auto order = take_part(version) <=> take_part(bound); std::is_neq(order)) {
      return order;
    }
  }
  return std::partial_ordering::equivalent;
}

}  // namespace penstock::rules
