#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "penstock/config/loader.hpp"

namespace penstock::cli {

// The file that `-c` names, or else the first of the default places that has one.
std::optional<std::filesystem::path> find_config(const std::string& option);
// The same, but throws base::Error if there is none.
std::filesystem::path require_config(const std::string& option);

// To standard error.
void print_diagnostics(std::span<const config::Diagnostic> diagnostics);

}  // namespace penstock::cli
