#pragma once

#include <atomic>
#include <bitset>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "penstock/config/upstream.hpp"

namespace penstock::upstream {

// Chooses among the endpoints of one upstream, which it knows by their indexes, and keeps their
// health. All threads share it; while nothing fails, none takes its lock.
class Balancer {
 public:
  enum class Change : std::uint8_t {
    ejected,
    returned,
    // It fails its checks, but is the last in service.
    kept,
  };
  using Reporter = std::function<void(std::size_t endpoint, Change, std::string_view cause)>;

  struct Choice {
    std::size_t endpoint = 0;
    // The endpoint is ejected, and an answer brings it back.
    bool is_trial = false;
  };

  // Where one request has failed so far.
  struct Setbacks {
    std::bitset<config::max_endpoints> unreachable;
    std::optional<std::size_t> last;
  };

  Balancer(std::size_t endpoints, config::Balance balance, Reporter report);

  // Takes over an endpoint's health from before a reload. What checks had found is kept only if
  // they go on.
  void inherit(std::size_t endpoint, const Balancer& old, std::size_t old_endpoint,
               bool is_checked);

  // `turn` is the caller's to keep between calls.
  Choice choose(std::size_t& turn, base::Duration now);
  // For a retry: another endpoint if one is in service, and an ejected one before none at all.
  std::optional<Choice> choose_again(const Setbacks& setbacks, std::size_t& turn) const;
  bool in_service(std::size_t endpoint) const { return states_[endpoint].in_service(); }

  void begin_request(std::size_t endpoint) { ++states_[endpoint].requests; }
  void end_request(std::size_t endpoint) { --states_[endpoint].requests; }

  void note_answer(Choice choice);
  void note_failure(std::size_t endpoint, std::string_view cause, base::Duration now);
  void note_unreachable(std::size_t endpoint, std::string_view cause, base::Duration now);
  void note_passed_check(std::size_t endpoint);
  void note_failed_check(std::size_t endpoint, std::string_view cause);

 private:
  // Values of `next_trial`.
  static constexpr base::Duration serving = base::Duration::min();
  static constexpr base::Duration after_a_check = base::Duration::max();

  struct alignas(64) State {
    bool in_service() const { return next_trial.load(std::memory_order_relaxed) == serving; }

    std::atomic<std::uint32_t> requests{0};
    std::atomic<std::uint32_t> failures_in_a_row{0};
    // These change only under the lock.
    std::atomic<base::Duration> next_trial{serving};
    base::Duration pause{0};
    std::uint32_t failed_checks = 0;
  };

  template <typename Predicate>
  std::optional<std::size_t> best(std::size_t& turn, Predicate is_eligible) const;
  bool claim_trial(State& state, base::Duration now);
  void eject_for_a_while(std::size_t endpoint, std::string_view cause, base::Duration now);
  bool is_last(std::size_t endpoint) const;
  void restore(std::size_t endpoint, std::string_view cause);

  std::vector<State> states_;
  config::Balance balance_;
  Reporter report_;
  mutable std::mutex mutex_;
};

}  // namespace penstock::upstream
