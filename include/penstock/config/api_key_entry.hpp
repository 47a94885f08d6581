#pragma once

#include <span>
#include <string>
#include <string_view>

#include "penstock/identity/api_keys.hpp"

namespace penstock::config {

// A line for the file of `identity.api_keys`, without its end. Each claim is `NAME=VALUE`. Throws
// base::Error if the file could not hold it.
std::string format_api_key_entry(const identity::KeyDigest& digest, std::string_view user,
                                 std::span<const std::string> claims);

}  // namespace penstock::config
