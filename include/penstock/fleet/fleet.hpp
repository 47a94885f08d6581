#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "penstock/config/store.hpp"
#include "penstock/limit/shared.hpp"
#include "penstock/net/loop.hpp"
#include "penstock/redis/client.hpp"

// Limits that the instances of a fleet share through Redis.
namespace penstock::fleet {

class Link;

// What the workers of a process have in common for one `store`. Any thread may call anything.
class Fleet {
 public:
  // Throws base::Error.
  explicit Fleet(config::Store settings);

  const config::Store& settings() const { return settings_; }
  const std::shared_ptr<redis::Deployment>& deployment() const { return deployment_; }

  // Each worker tells of its own view. The log hears of the first to lose the store, and of the
  // last to find it again.
  void note_outage(std::string_view cause);
  void note_recovery();
  void note_instances(std::int64_t count);

 private:
  config::Store settings_;
  std::shared_ptr<redis::Deployment> deployment_;
  std::mutex mutex_;
  int workers_cut_off_ = 0;
  std::int64_t instances_ = 0;
};

struct Timing {
  // How long a place or a waiter is kept for an instance that has gone silent.
  base::Duration lease{6000};
  // Virtual time, which the store then uses in place of its own clock.
  std::function<base::Instant()> clock;
};

// One worker's part in a fleet. It must outlive the worker's requests.
class Member {
 public:
  explicit Member(net::Loop& loop, Timing timing = {});
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  ~Member();

  // For the start and for each reload. Returns the store that later requests must use, or null if
  // there is no fleet. Those under way keep theirs.
  limit::SharedStore* join(const std::shared_ptr<Fleet>& fleet);
  // Whether the store has heard all that there is to tell it, and has answered.
  bool is_quiet() const;

 private:
  void tend();

  net::Loop& loop_;
  Timing timing_;
  std::unique_ptr<Link> link_;
  std::vector<std::unique_ptr<Link>> retired_;
  net::Alarm tend_;
};

}  // namespace penstock::fleet
