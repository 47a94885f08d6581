#pragma once

#include <chrono>
#include <cstdint>
#include <memory_resource>
#include <mutex>
#include <set>
#include <utility>

#include "penstock/base/time.hpp"

namespace penstock::challenge {

constexpr base::Duration puzzle_life = std::chrono::minutes(10);

// Lets each puzzle be spent once. It knows of every spent puzzle that was set since its horizon,
// and refuses all older ones. When full it moves the horizon up, so a flood of solutions shortens
// the time that visitors have, and never lets a puzzle be spent again.
class SpentPuzzles {
 public:
  SpentPuzzles(base::Instant started, std::size_t most) : horizon_(started), most_(most) {}

  bool spend(base::Instant set_at, std::uint32_t serial, base::Instant now) {
    const std::lock_guard lock(mutex_);
    // The wall clock was put back. Nobody could get in until it had caught up.
    if (horizon_ > now + std::chrono::seconds(1)) {
      horizon_ = now;
    }
    if (set_at < horizon_ || !spent_.emplace(set_at, serial).second) {
      return false;
    }
    // Two out for one in: bounded work, yet a backlog drains.
    for (int turn = 0; turn < 2 && must_forget(now); ++turn) {
      horizon_ = spent_.begin()->first + base::Duration(1);
      spent_.erase(spent_.begin());
    }
    return true;
  }

 private:
  bool must_forget(base::Instant now) const {
    return spent_.size() > most_ || (!spent_.empty() && spent_.begin()->first + puzzle_life <= now);
  }

  std::mutex mutex_;
  base::Instant horizon_;
  std::size_t most_;
  std::pmr::unsynchronized_pool_resource memory_;
  std::pmr::set<std::pair<base::Instant, std::uint32_t>> spent_{&memory_};
};

}  // namespace penstock::challenge
