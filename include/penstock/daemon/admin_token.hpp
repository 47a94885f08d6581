#pragma once

#include <filesystem>
#include <string>

#include "penstock/config/settings.hpp"

// The token of a daemon that is given none. Instances with one state folder share it.
namespace penstock::daemon {

std::filesystem::path admin_token_file(const config::Settings& settings);
// Throws base::Error.
std::string read_admin_token(const std::filesystem::path& file);
// Makes it if need be. Empty, with an error in the log, if it cannot be kept.
std::string kept_admin_token(const config::Settings& settings);

}  // namespace penstock::daemon
