#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "penstock/config/loader.hpp"
#include "penstock/daemon/system_environment.hpp"
#include "penstock/net/descriptor.hpp"

namespace penstock::daemon {

// A config file and all that it names, watched for changes. It compares what `stat` says, which
// sees a write in place, a rename and a swapped symlink alike, on any kind of mount.
class ConfigSource final : private SystemEnvironment {
 public:
  explicit ConfigSource(std::filesystem::path file);

  const std::filesystem::path& file() const { return file_; }
  config::Loaded load();
  using SystemEnvironment::values_given;

  // Call it several times a second. True once the files differ from those that were loaded, have
  // been quiet for half a second, and no save seems to be under way.
  bool has_settled_change(base::Duration now);
  // Whether something was written to a file that is still open.
  bool save_in_progress(base::Duration now);
  // Whether the files are no longer what `load` read.
  bool changed() const { return look() != loaded_; }

 private:
  // For each file and pattern, a text that changes when it does.
  struct Snapshot {
    std::map<std::filesystem::path, std::string> files;
    std::map<std::filesystem::path, std::vector<std::filesystem::path>> patterns;

    friend bool operator==(const Snapshot&, const Snapshot&) = default;
  };

  struct OpenDatabase {
    std::string fingerprint;
    std::weak_ptr<const profile::Database> database;
  };

  std::string read_file(const std::filesystem::path& path, std::size_t max_size) override;
  std::vector<std::filesystem::path> glob(const std::filesystem::path& pattern) override;
  std::shared_ptr<const profile::Database> open_database(
      const std::filesystem::path& path) override;
  const std::string& watch(const std::filesystem::path& path);
  Snapshot look() const;

  std::filesystem::path file_;
  Snapshot loaded_;
  Snapshot last_seen_;
  base::Duration last_change_{0};
  // Of the last load that had no errors, and of the one under way.
  std::set<std::filesystem::path> had_content_;
  std::set<std::filesystem::path> has_content_;
  // While a config uses one and its file stays the same, a reload does not read it again.
  std::map<std::filesystem::path, OpenDatabase> databases_;

  net::Descriptor notifications_;
  // The watches that have seen a write but no close, and when.
  std::map<int, base::Duration> open_writes_;
};

}  // namespace penstock::daemon
