#pragma once

#include <cerrno>
#include <filesystem>
#include <string_view>
#include <system_error>

#include <fmt/core.h>

#include "penstock/base/error.hpp"

namespace penstock::snapshot {

// For a system call that has just failed.
[[noreturn]] inline void fail_to(std::string_view verb, const std::filesystem::path& path) {
  const std::error_code error(errno, std::system_category());
  throw base::Error(fmt::format("cannot {} {}: {}", verb, path.string(), error.message()));
}

}  // namespace penstock::snapshot
