#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "penstock/config/store.hpp"
#include "penstock/limit/examination.hpp"
#include "penstock/limit/shared.hpp"
#include "penstock/net/loop.hpp"
#include "penstock/redis/client.hpp"

// Limits that the instances of a fleet share through Redis.
namespace penstock::fleet {

class Link;

struct Figures {
  // False from the log's word that the store is unavailable until its word that it is back.
  bool available = true;
  // Zero until the store has answered.
  std::int64_t instances = 0;
  // Calls of the script, and those of them that failed.
  std::uint64_t calls = 0;
  std::uint64_t failures = 0;
  // One for each limit that the store has judged for a request.
  std::uint64_t decisions = 0;
};

// What the workers of a process have in common for one `store`. Any thread may call anything.
class Fleet {
 public:
  // Throws base::Error.
  explicit Fleet(config::Store settings);

  const config::Store& settings() const { return settings_; }
  const std::shared_ptr<redis::Deployment>& deployment() const { return deployment_; }
  Figures figures() const;
  // How many instances to reckon with if the store does not answer at the start.
  void assume_instances(std::int64_t count) { assumed_instances_ = count; }
  std::int64_t assumed_instances() const { return assumed_instances_; }

  // Each worker tells of its own view. The log hears of the first to lose the store, and of the
  // last to find it again.
  void note_outage(std::string_view cause);
  void note_recovery();
  void note_instances(std::int64_t count);
  void note_call(bool answered, std::size_t decisions);

 private:
  config::Store settings_;
  std::shared_ptr<redis::Deployment> deployment_;
  mutable std::mutex mutex_;
  int workers_cut_off_ = 0;
  std::int64_t instances_ = 0;
  std::atomic<std::int64_t> assumed_instances_ = 1;
  std::atomic<std::uint64_t> calls_ = 0;
  std::atomic<std::uint64_t> failures_ = 0;
  std::atomic<std::uint64_t> decisions_ = 0;
};

struct Timing {
  // How long a place or a waiter is kept for an instance that has gone silent.
  base::Duration lease{6000};
  // Virtual time, which the store then uses in place of its own clock.
  std::function<base::Instant()> clock;
};

// Gets nothing if the store has not answered.
using OnReport = std::function<void(const std::optional<limit::KeyReport>&)>;

// One thread's part in a fleet. It must outlive that thread's requests.
class Member {
 public:
  explicit Member(net::Loop& loop, Timing timing = {});
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  ~Member();

  // For the start and for each reload. Returns the store that later requests must use, or null if
  // there is no fleet. Those under way keep theirs.
  limit::SharedStore* join(const std::shared_ptr<Fleet>& fleet);
  // Like limit::examine, in the store, with `name` and `key` as for Stack::add. It calls back once,
  // at once if there is no fleet. Workers may go on refusing a key for a second after its reset.
  void examine(const limit::Demand& demand, std::string_view name, std::string_view key,
               limit::Examination what, OnReport on_report);
  // Whether the store has heard all that there is to tell it, and has answered.
  bool is_quiet() const;
  // For the end of a drain. Calls back once it is quiet, or after a second.
  void await_quiet(std::function<void()> on_done);

 private:
  void tend();
  void check_quiet();

  net::Loop& loop_;
  Timing timing_;
  std::unique_ptr<Link> link_;
  std::vector<std::unique_ptr<Link>> retired_;
  std::function<void()> on_quiet_;
  base::Duration quiet_due_{0};
  net::Alarm tend_;
};

}  // namespace penstock::fleet
