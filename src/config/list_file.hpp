#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "characters.hpp"
#include "value.hpp"

namespace penstock::config {

// Takes one entry of a list, or says what is wrong with it.
using EntryReader = std::function<std::optional<Advice>(std::string_view)>;

enum class Entries : bool { text, words };

// Reads the file that the value names: one entry a line, and comments after `#` or `;`. In a list
// of text, which may hold those characters, a comment starts a line or follows a space.
void read_list_file(const Value& name, Entries entries, const EntryReader& read);

}  // namespace penstock::config
