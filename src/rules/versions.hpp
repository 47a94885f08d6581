#pragma once

#include <compare>
#include <string_view>

namespace penstock::rules {

// Whether the text is numbers with dots between them.
bool is_plain_version(std::string_view text);

// Compares part by part, and only as many parts as `bound` has: 16.10 is after 16.9, and 17.4.1
// is 17. A missing part is 0, and letters after a part's digits do not count. A version that
// starts with no digit, such as `XP`, has no order.
std::partial_ordering compare_versions(std::string_view version, std::string_view bound);

}  // namespace penstock::rules
