#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "penstock/config/display.hpp"

namespace penstock::config {

struct Advice {
  std::string message;
  std::string suggestion;
};

// The text without its first `count` characters.
std::string_view skip_characters(std::string_view text, std::size_t count);

std::optional<Advice> check_encoding(std::string_view text);
// Finds what word processors and web pages put in place of plain quotes, dashes and spaces.
std::optional<Advice> check_lookalikes(std::string_view unquoted);

}  // namespace penstock::config
