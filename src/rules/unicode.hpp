#pragma once

#include <string_view>

namespace penstock::rules {

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

}  // namespace penstock::rules
