#pragma once

#include <string_view>

namespace penstock::rules {

bool is_utf8(std::string_view text);

}  // namespace penstock::rules
