#pragma once

#include <string>
#include <string_view>

namespace penstock::base {

// Appends text that stays text, in an element or in a quoted attribute.
void append_html(std::string& out, std::string_view text);

}  // namespace penstock::base
