#pragma once

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "penstock/config/settings.hpp"
#include "penstock/net/descriptor.hpp"
#include "penstock/snapshot/format.hpp"

namespace penstock::snapshot {

// Where an instance keeps its counts. Nowhere if it takes any free port and has no `state_dir`,
// since nothing then says that two runs are the same service.
std::optional<std::filesystem::path> folder_for(const config::Settings& settings,
                                                const std::filesystem::path& state_folder);

// Restores a store from a folder, and then saves it there: every few seconds on a thread of its
// own, and when it is destroyed. Whatever goes wrong is only logged.
class Keeper {
 public:
  // The store must have its rules, and no keys yet. Only one thread at a time calls the clock.
  Keeper(std::filesystem::path folder, limit::KeyStore& store, Clock clock);
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper();

  // The store's keys must be made with this.
  base::KeyedHash hash() const { return base::KeyedHash(secret_); }
  void save_soon();
  // False from a failure until the next save. Any thread may ask.
  bool is_working() const { return is_working_; }

 private:
  void start();
  void run();
  std::vector<std::filesystem::path> drafts() const;
  void save_changes(bool is_due);
  void save(const std::filesystem::path& path);
  bool try_lock();
  bool take_over();
  bool load(const std::filesystem::path& path, bool is_starting);
  void set_aside(const std::filesystem::path& path, const Damaged& damage) const;
  void note_trouble(const std::string& trouble);

  std::filesystem::path folder_;
  std::filesystem::path file_;
  // Where it saves while another process has the lock.
  std::filesystem::path spare_;
  limit::KeyStore& store_;
  Clock clock_;
  base::KeyedHash::Secret secret_{};
  net::Descriptor lock_;
  // Another process has the lock.
  bool is_waiting_ = false;
  // The file has been looked at under the lock, and may be replaced.
  bool owns_file_ = false;
  // The store has all that is in the spare file, which can go once the main one is saved.
  bool covers_spare_ = false;
  bool may_write_spare_ = true;
  bool has_changes_ = false;
  std::optional<Checksum> loaded_;
  // What was last logged as wrong.
  std::string trouble_;
  std::atomic<bool> is_working_ = true;

  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_urged_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace penstock::snapshot
