#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace penstock {

// The script says what they hold.
inline void make_databases(const std::string& folder) {
  const std::string command =
      "perl '" PENSTOCK_SOURCE_DIR "/tests/profile/make_databases.pl' '" + folder + "'";
  if (std::system(command.c_str()) != 0) {
    throw std::runtime_error("failed: " + command);
  }
}

}  // namespace penstock
