#include "penstock/snapshot/keeper.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <utility>

#include <sodium/randombytes.h>

#include "failure.hpp"
#include "penstock/base/text.hpp"
#include "penstock/snapshot/draft_file.hpp"
#include "penstock/telemetry/log.hpp"

namespace penstock::snapshot {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr const char* file_name = "counters";
constexpr base::Duration saving_period = 5s;
constexpr base::Duration locking_period = 100ms;
// For a process that has begun to drain to finish the snapshot that it is writing.
constexpr base::Duration longest_handover = 3s;

bool is_there(const fs::path& path) {
  std::error_code unknown;
  return fs::exists(path, unknown);
}

void report(const limit::Restorer& restorer, const fs::path& file) {
  telemetry::info(fmt::format("restored {} from {}", base::counted(restorer.keys_restored(), "key"),
                              file.string()));
  for (const std::string& rule : restorer.restarted()) {
    telemetry::info(fmt::format(
        "the counters of rule {} start afresh, because its strategy or limit_by changed",
        base::printable(rule)));
  }
}

}  // namespace

std::optional<fs::path> folder_for(const config::Settings& settings, const fs::path& state_folder) {
  std::vector<fs::path> folders;
  for (const config::Listen& listen : settings.listen) {
    if (const auto& [host, port] = listen.address; port != 0 || settings.state_dir) {
      folders.push_back(state_folder / fmt::format("{}_{}", host.empty() ? "all" : host, port));
    }
  }
  if (folders.empty() || !settings.keeps_counts) {
    return std::nullopt;
  }
  // So that adding a listener loses nothing.
  const auto used = std::ranges::find_if(
      folders, [](const fs::path& folder) { return is_there(folder / file_name); });
  return used != folders.end() ? *used : folders.front();
}

Keeper::Keeper(fs::path folder, limit::KeyStore& store, Clock clock)
    : folder_(std::move(folder)),
      file_(folder_ / file_name),
      spare_(file_.string() + ".spare"),
      store_(store),
      clock_(std::move(clock)) {
  randombytes_buf(secret_.data(), secret_.size());
  // The folder is made only when there is something to save.
  if (is_there(folder_)) {
    start();
  }
  thread_ = std::thread([this] { run(); });
}

Keeper::~Keeper() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
  save_changes(true);
  if (has_changes_) {
    telemetry::warn("stopping without having saved the latest counts");
  }
}

void Keeper::save_soon() {
  const std::lock_guard lock(mutex_);
  is_urged_ = true;
  wake_.notify_one();
}

void Keeper::start() {
  try {
    try_lock();
  } catch (const base::Error& error) {
    note_trouble(error.what());
  }
  const auto deadline = Steady::now() + longest_handover;
  while (is_waiting_ && !drafts().empty() && Steady::now() < deadline) {
    std::this_thread::sleep_for(5ms);
  }
  try {
    load(file_, true);
    owns_file_ = static_cast<bool>(lock_);
    covers_spare_ = load(spare_, true);
  } catch (const base::Error& error) {
    may_write_spare_ = false;
    note_trouble(error.what());
  }
}

std::vector<fs::path> Keeper::drafts() const {
  std::vector<fs::path> all = DraftFile::drafts_of(file_);
  std::ranges::move(DraftFile::drafts_of(spare_), std::back_inserter(all));
  return all;
}

void Keeper::run() {
  std::unique_lock lock(mutex_);
  for (auto due = Steady::now() + saving_period; !is_stopping_;) {
    wake_.wait_until(lock, is_waiting_ ? Steady::now() + locking_period : due,
                     [this] { return is_urged_ || is_stopping_; });
    const bool is_due = std::exchange(is_urged_, false) || Steady::now() >= due;
    if (is_due) {
      due = Steady::now() + saving_period;
    }
    if (is_due || !is_stopping_) {
      lock.unlock();
      save_changes(is_due);
      lock.lock();
    }
  }
}

void Keeper::save_changes(bool is_due) {
  has_changes_ = store_.take_changes() || has_changes_;
  const bool is_behind = has_changes_ || covers_spare_;
  try {
    if ((is_behind || is_waiting_) && take_over() && is_behind) {
      save(file_);
      if (std::exchange(covers_spare_, false)) {
        unlink(spare_.c_str());
      }
    } else if (has_changes_ && is_due && may_write_spare_) {
      save(spare_);
      covers_spare_ = true;
    }
  } catch (const std::exception& error) {
    note_trouble(error.what());
  }
}

void Keeper::save(const fs::path& path) {
  write_snapshot(path, store_, secret_, clock_);
  has_changes_ = false;
  is_working_ = true;
  if (!std::exchange(trouble_, {}).empty()) {
    telemetry::info(fmt::format("counts are saved in {} again", path.string()));
  }
}

bool Keeper::try_lock() {
  // A lock whose file has been deleted keeps nobody out.
  if (struct stat status{}; lock_ && fstat(lock_.get(), &status) == 0 && status.st_nlink > 0) {
    return true;
  }
  lock_ = net::Descriptor();
  owns_file_ = false;
  const bool was_waiting = std::exchange(is_waiting_, false);
  make_folder(folder_);
  const fs::path path = folder_ / "lock";
  net::Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (file && flock(file.get(), LOCK_EX | LOCK_NB) == 0) {
    lock_ = std::move(file);
    for (const fs::path& draft : drafts()) {
      unlink(draft.c_str());
    }
    return true;
  }
  if (errno != EWOULDBLOCK) {
    fail_to("lock", path);
  }
  is_waiting_ = true;
  if (!was_waiting) {
    telemetry::warn(fmt::format(
        "another process uses {}; counts are saved apart until it has ended", folder_.string()));
  }
  return false;
}

// Whether the file may be replaced.
bool Keeper::take_over() {
  if (try_lock() && !owns_file_) {
    load(file_, false);
    owns_file_ = true;
  }
  return owns_file_;
}

// False if there is no such file, or a damaged one.
bool Keeper::load(const fs::path& path, bool is_starting) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    if (errno != ENOENT) {
      fail_to("read", path);
    }
    return false;
  }
  try {
    const Summary summary = read_snapshot(file);
    if (is_starting && !loaded_) {
      secret_ = summary.secret;
    }
    if (summary.secret != secret_) {
      telemetry::error(fmt::format("the counts in {} are lost, because they have another secret",
                                   path.string()));
    } else if (summary.checksum != loaded_) {
      // If the wall clock has gone back, no time is taken to have passed.
      const base::Moment now = clock_();
      const base::Duration downtime = std::max(now.wall() - summary.saved_at.wall(), 0ms);
      limit::Restorer restorer(store_, summary.saved_at.time, now.time - downtime, now.time);
      read_snapshot(file, &restorer);
      if (path == file_) {
        loaded_ = summary.checksum;
      }
      report(restorer, path);
    }
    return true;
  } catch (const Damaged& damage) {
    set_aside(path, damage);
    return false;
  } catch (const base::Error& error) {
    throw base::Error(fmt::format("{} is left as it is: {}", path.string(), error.what()));
  }
}

void Keeper::set_aside(const fs::path& path, const Damaged& damage) const {
  const std::string aside = path.string() + ".damaged";
  const bool moved = lock_ && std::rename(path.c_str(), aside.c_str()) == 0;
  telemetry::error(fmt::format("the counts in {} are lost, because {}{}", path.string(),
                               damage.what(), moved ? "; it is set aside as " + aside : ""));
}

void Keeper::note_trouble(const std::string& trouble) {
  is_working_ = false;
  if (std::exchange(trouble_, trouble) != trouble) {
    telemetry::error(fmt::format("counts are not being saved: {}", trouble));
  }
}

}  // namespace penstock::snapshot
