#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/config/diagnostic.hpp"
#include "penstock/config/settings.hpp"
#include "penstock/profile/location.hpp"

namespace penstock::config {

// The outside world, as far as a config may look at it. The shell supplies it.
class Environment {
 public:
  virtual ~Environment() = default;

  // Throws base::Error, saying why, if the file cannot be read or is longer than `max_size`.
  virtual std::string read_file(const std::filesystem::path& path, std::size_t max_size) = 0;
  // Throws as `read_file` and profile::Database do.
  virtual std::shared_ptr<const profile::Database> open_database(
      const std::filesystem::path& path) {
    return std::make_shared<const profile::Database>(read_file(path, profile::Database::max_size));
  }
  // The files that a shell pattern matches, sorted.
  virtual std::vector<std::filesystem::path> glob(const std::filesystem::path& pattern) = 0;
  virtual std::optional<std::string> variable(const std::string& name) = 0;
};

enum class Purpose {
  // `run` and `check`.
  serve,
  // `test` and `explain`, which need no upstream and no identity source.
  rules_only,
};

struct Loaded {
  // Absent if any diagnostic is an error.
  std::optional<Settings> settings;
  std::vector<Diagnostic> diagnostics;
};

Loaded load_file(const std::filesystem::path& path, Environment& environment, Purpose purpose);
// `path` names the text in diagnostics, and anchors the relative paths in it.
Loaded load_text(std::string text, const std::filesystem::path& path, Environment& environment,
                 Purpose purpose);

// The `admin` and `state_dir` of a daemon with this config, or with none. Nothing else of the file
// is read, and what is unreadable counts as absent: a daemon that has refused an edit runs on.
Settings find_admin(const std::optional<std::filesystem::path>& path, Environment& environment);

// The flags of `run` without a file.
struct Flags {
  std::string upstream;
  // As in `100/1m`: so many requests for each client address.
  std::optional<std::string> limit;
  std::optional<std::string> listen;
};

// Diagnostics name the flag, and have no file.
Loaded load_flags(const Flags& flags, Environment& environment);

}  // namespace penstock::config
