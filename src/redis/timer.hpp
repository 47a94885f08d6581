#pragma once

#include <functional>
#include <utility>

#include "penstock/net/sleeper.hpp"

namespace penstock::redis {

// Runs a task after a delay, to the millisecond. A store's timeout is as short as one tick of the
// loop's own alarms.
class Timer final : private net::Watcher {
 public:
  Timer(net::Loop& loop, std::function<void()> task)
      : loop_(loop), sleeper_(loop, *this), task_(std::move(task)) {}

  void ring_in(base::Duration delay) {
    time_ = loop_.uptime() + delay;
    sleeper_.sleep_for(delay);
  }
  // Costs nothing if it would ring by then anyway.
  void ring_within(base::Duration delay) {
    if (loop_.uptime() + delay < time_) {
      ring_in(delay);
    }
  }

 private:
  void on_ready() override {
    time_ = base::Duration::max();
    task_();
  }

  net::Loop& loop_;
  net::Sleeper sleeper_;
  std::function<void()> task_;
  base::Duration time_ = base::Duration::max();
};

}  // namespace penstock::redis
