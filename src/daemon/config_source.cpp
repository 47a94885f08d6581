#include "penstock/daemon/config_source.hpp"

#include <sys/inotify.h>
#include <sys/stat.h>

#include <algorithm>

#include <fmt/core.h>

#include "penstock/base/error.hpp"

namespace penstock::daemon {
namespace {

namespace fs = std::filesystem;

constexpr const char* special = "special";
constexpr base::Duration quiet_time{500};
// A program that keeps a file open for good must not hold back its changes for good.
constexpr std::chrono::seconds longest_pause_in_a_save{10};

std::string fingerprint(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    return "missing";
  }
  if (!S_ISREG(status.st_mode)) {
    return special;
  }
  // The change time moves even when a tool puts the modification time back.
  return fmt::format("{} {} {} {}.{} {}.{}", status.st_dev, status.st_ino, status.st_size,
                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace

ConfigSource::ConfigSource(fs::path file)
    : file_(std::move(file)), notifications_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

config::Loaded ConfigSource::load() {
  loaded_ = {};
  has_content_.clear();
  config::Loaded loaded = config::load_file(file_, *this, config::Purpose::serve);
  if (loaded.settings) {
    had_content_ = has_content_;
  }
  return loaded;
}

// Comes before the read, so that a change during it is seen afterwards. Returns the fingerprint.
const std::string& ConfigSource::watch(const fs::path& path) {
  inotify_add_watch(notifications_.get(), path.c_str(), IN_MODIFY | IN_CLOSE_WRITE);
  return loaded_.files.emplace(path, fingerprint(path)).first->second;
}

std::shared_ptr<const profile::Database> ConfigSource::open_database(const fs::path& path) {
  std::erase_if(databases_, [](const auto& each) { return each.second.database.expired(); });
  const std::string& seen = watch(path);
  OpenDatabase& open = databases_[path];
  auto database = open.fingerprint == seen ? open.database.lock() : nullptr;
  if (!database) {
    database = std::make_shared<const profile::Database>(
        SystemEnvironment::read_file(path, profile::Database::max_size));
    open = {seen, database};
  }
  return database;
}

std::string ConfigSource::read_file(const fs::path& path, std::size_t max_size) {
  if (watch(path) == special && had_content_.contains(path)) {
    throw base::Error("it is a pipe or a device, which cannot be read again");
  }
  std::string text = SystemEnvironment::read_file(path, max_size);
  // White space and a byte order mark are no content.
  if (text.find_first_not_of(" \t\r\n\xef\xbb\xbf") != std::string::npos) {
    has_content_.insert(path);
  } else if (had_content_.contains(path)) {
    throw base::Error(
        "it has become empty, as after a failed save or download. To empty it on purpose, leave a "
        "comment in it");
  }
  return text;
}

std::vector<fs::path> ConfigSource::glob(const fs::path& pattern) {
  return loaded_.patterns[pattern] = SystemEnvironment::glob(pattern);
}

ConfigSource::Snapshot ConfigSource::look() const {
  Snapshot snapshot;
  for (const auto& [path, unused] : loaded_.files) {
    snapshot.files[path] = fingerprint(path);
  }
  for (const auto& [pattern, matches] : loaded_.patterns) {
    // A file that has just appeared may still be being written.
    for (const fs::path& path : snapshot.patterns[pattern] = SystemEnvironment().glob(pattern)) {
      if (!loaded_.files.contains(path) && std::ranges::count(matches, path) == 0) {
        snapshot.files[path] = fingerprint(path);
      }
    }
  }
  return snapshot;
}

bool ConfigSource::save_in_progress(base::Duration now) {
  // Events about a file, unlike those about a folder, have no name after them.
  for (inotify_event event{}; read(notifications_.get(), &event, sizeof(event)) > 0;) {
    if (event.mask == IN_MODIFY) {
      open_writes_[event.wd] = now;
    } else {
      open_writes_.erase(event.wd);
    }
  }
  std::erase_if(open_writes_,
                [now](const auto& write) { return now - write.second > longest_pause_in_a_save; });
  return !open_writes_.empty();
}

bool ConfigSource::has_settled_change(base::Duration now) {
  if (Snapshot seen = look(); seen != last_seen_) {
    last_seen_ = std::move(seen);
    last_change_ = now;
  }
  return !save_in_progress(now) && last_seen_ != loaded_ && now - last_change_ >= quiet_time;
}

}  // namespace penstock::daemon
