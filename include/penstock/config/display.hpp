#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Text from outside, made fit to show.
namespace penstock::config {

// The text with one visible character in place of each that a terminal would act on.
std::string displayable(std::string_view text);

std::size_t count_characters(std::string_view text);
// At most so many characters, and `...` if there were more.
std::string shortened(std::string_view text, std::size_t count);

}  // namespace penstock::config
