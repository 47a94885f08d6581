#include "penstock/daemon/system_environment.hpp"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <system_error>

#include <fmt/core.h>

#include "penstock/base/error.hpp"
#include "penstock/base/text.hpp"
#include "penstock/base/units.hpp"
#include "penstock/net/descriptor.hpp"

namespace penstock::daemon {

std::string SystemEnvironment::read_file(const std::filesystem::path& path, std::size_t max_size) {
  const net::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  if (struct stat status{}; file && fstat(file.get(), &status) == 0) {
    text.reserve(std::min(static_cast<std::size_t>(status.st_size), max_size));
  }
  std::array<char, 65536> block;
  while (text.size() <= max_size) {
    const ssize_t size = file ? read(file.get(), block.data(), block.size()) : -1;
    if (size == 0) {
      return text;
    }
    if (size > 0) {
      text.append(block.data(), size);
    } else if (errno != EINTR || !file) {
      throw base::Error(std::system_category().message(errno));
    }
  }
  throw base::Error(fmt::format("it is larger than {}", base::format_size(max_size)));
}

std::vector<std::filesystem::path> SystemEnvironment::glob(const std::filesystem::path& pattern) {
  glob_t found{};
  ::glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::filesystem::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

std::optional<std::string> SystemEnvironment::variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) {
    return std::nullopt;
  }
  if (const std::string_view used = base::trim(value);
      !used.empty() && std::ranges::count(values_given_, used) == 0) {
    values_given_.emplace_back(used);
  }
  return value;
}

}  // namespace penstock::daemon
