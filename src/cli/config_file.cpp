#include "config_file.hpp"

#include <cstdio>
#include <cstdlib>

#include <fmt/core.h>

#include "penstock/base/error.hpp"

namespace penstock::cli {

std::optional<std::filesystem::path> find_config(const std::string& option) {
  if (!option.empty()) {
    return option;
  }
  if (const char* named = std::getenv("PENSTOCK_CONFIG"); named != nullptr && *named != '\0') {
    return named;
  }
  for (const char* path : {"penstock.yaml", "/etc/penstock/penstock.yaml"}) {
    // A link to nothing, or a file that cannot be looked at, is an error to report, not an absence.
    std::error_code ignored;
    if (std::filesystem::symlink_status(path, ignored).type() !=
        std::filesystem::file_type::not_found) {
      return path;
    }
  }
  return std::nullopt;
}

std::filesystem::path require_config(const std::string& option) {
  if (auto path = find_config(option)) {
    return *path;
  }
  throw base::Error(
      "there is no ./penstock.yaml or /etc/penstock/penstock.yaml. Name a config with -c FILE, "
      "write one with `penstock init`, or run without one: penstock run --upstream "
      "http://127.0.0.1:3000 --limit 100/1m. In a container, set "
      "PENSTOCK_UPSTREAM and PENSTOCK_LIMIT");
}

void print_diagnostics(std::span<const config::Diagnostic> diagnostics) {
  for (const config::Diagnostic& diagnostic : diagnostics) {
    fmt::print(stderr, "{}", to_string(diagnostic));
  }
}

}  // namespace penstock::cli
