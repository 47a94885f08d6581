#pragma once

#include <filesystem>
#include <string>

namespace penstock::daemon {

// The secret that is kept in this folder, made on first use. If it cannot be kept, it logs why and
// gives one all the same.
std::string kept_challenge_secret(const std::filesystem::path& folder);

}  // namespace penstock::daemon
