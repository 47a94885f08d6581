#include "penstock/upstream/balancer.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace penstock::upstream {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t failures_to_eject = 5;
constexpr std::uint32_t failed_checks_to_eject = 2;
// Between trials of an ejected endpoint. It doubles with each.
constexpr base::Duration first_pause = 1s;
constexpr base::Duration longest_pause = 10s;

}  // namespace

Balancer::Balancer(std::size_t endpoints, config::Balance balance, Reporter report)
    : states_(endpoints), balance_(balance), report_(std::move(report)) {}

void Balancer::inherit(std::size_t endpoint, const Balancer& old, std::size_t old_endpoint,
                       bool is_checked) {
  const std::lock_guard lock(old.mutex_);
  const State& before = old.states_[old_endpoint];
  if (is_last(endpoint) || (before.next_trial.load() == after_a_check && !is_checked)) {
    return;
  }
  State& state = states_[endpoint];
  state.next_trial = before.next_trial.load();
  state.pause = before.pause;
  state.failed_checks = before.failed_checks;
}

// Ties go to each in turn.
template <typename Predicate>
std::optional<std::size_t> Balancer::best(std::size_t& turn, Predicate is_eligible) const {
  std::optional<std::size_t> found;
  std::uint32_t fewest = UINT32_MAX;
  for (std::size_t step = 0; step < states_.size() && fewest > 0; ++step) {
    const std::size_t endpoint = (turn + step) % states_.size();
    const std::uint32_t load = balance_ == config::Balance::round_robin
                                   ? 0
                                   : states_[endpoint].requests.load(std::memory_order_relaxed);
    if (load < fewest && is_eligible(endpoint)) {
      found = endpoint;
      fewest = load;
    }
  }
  turn = found ? *found + 1 : turn;
  return found;
}

Balancer::Choice Balancer::choose(std::size_t& turn, base::Duration now) {
  const auto is_due = [&](std::size_t endpoint) {
    return states_[endpoint].next_trial.load(std::memory_order_relaxed) <= now;
  };
  // An endpoint in service is always due, and another thread may take a trial first.
  while (const auto endpoint = best(turn, is_due)) {
    const bool is_trial = !in_service(*endpoint);
    if (!is_trial || claim_trial(states_[*endpoint], now)) {
      return {*endpoint, is_trial};
    }
  }
  // One returned and another was ejected while they were looked at.
  return {turn % states_.size()};
}

bool Balancer::claim_trial(State& state, base::Duration now) {
  const std::lock_guard lock(mutex_);
  if (state.in_service() || state.next_trial.load() > now) {
    return false;
  }
  state.pause = std::min(state.pause * 2, longest_pause);
  state.next_trial = now + state.pause;
  return true;
}

std::optional<Balancer::Choice> Balancer::choose_again(const Setbacks& setbacks,
                                                       std::size_t& turn) const {
  const auto may_work = [&](std::size_t endpoint) { return !setbacks.unreachable[endpoint]; };
  const auto serves = [&](std::size_t endpoint) {
    return may_work(endpoint) && in_service(endpoint);
  };
  auto endpoint =
      best(turn, [&](std::size_t each) { return serves(each) && each != setbacks.last; });
  if (!endpoint) {
    endpoint = best(turn, serves);
  }
  if (!endpoint) {
    endpoint = best(turn, may_work);
  }
  return endpoint ? std::optional(Choice{*endpoint, !in_service(*endpoint)}) : std::nullopt;
}

void Balancer::note_answer(Choice choice) {
  State& state = states_[choice.endpoint];
  if (state.failures_in_a_row.load(std::memory_order_relaxed) != 0) {
    state.failures_in_a_row = 0;
  }
  if (choice.is_trial) {
    const std::lock_guard lock(mutex_);
    if (!state.in_service() && state.next_trial.load() != after_a_check) {
      restore(choice.endpoint, "it answered a request");
    }
  }
}

void Balancer::note_failure(std::size_t endpoint, std::string_view cause, base::Duration now) {
  if (++states_[endpoint].failures_in_a_row >= failures_to_eject && in_service(endpoint)) {
    eject_for_a_while(
        endpoint, fmt::format("{} requests in a row failed; {}", failures_to_eject, cause), now);
  }
}

void Balancer::note_unreachable(std::size_t endpoint, std::string_view cause, base::Duration now) {
  eject_for_a_while(endpoint, cause, now);
}

void Balancer::eject_for_a_while(std::size_t endpoint, std::string_view cause, base::Duration now) {
  const std::lock_guard lock(mutex_);
  State& state = states_[endpoint];
  if (state.in_service() && !is_last(endpoint)) {
    state.pause = first_pause;
    state.next_trial = now + first_pause;
    report_(endpoint, Change::ejected, cause);
  }
}

void Balancer::note_passed_check(std::size_t endpoint) {
  const std::lock_guard lock(mutex_);
  State& state = states_[endpoint];
  // One that only requests have failed on must show that it can answer those.
  if (std::exchange(state.failed_checks, 0) >= failed_checks_to_eject) {
    restore(endpoint, "it passed a health check");
  }
}

void Balancer::note_failed_check(std::size_t endpoint, std::string_view cause) {
  const std::lock_guard lock(mutex_);
  State& state = states_[endpoint];
  if (++state.failed_checks < failed_checks_to_eject) {
    return;
  }
  const std::string reason = fmt::format("it fails its health checks; {}", cause);
  if (!is_last(endpoint)) {
    if (state.next_trial.exchange(after_a_check) == serving) {
      report_(endpoint, Change::ejected, reason);
    }
  } else if (state.failed_checks == failed_checks_to_eject) {
    report_(endpoint, Change::kept, reason);
  }
}

bool Balancer::is_last(std::size_t endpoint) const {
  return in_service(endpoint) && std::ranges::count_if(states_, &State::in_service) == 1;
}

void Balancer::restore(std::size_t endpoint, std::string_view cause) {
  states_[endpoint].failures_in_a_row = 0;
  states_[endpoint].next_trial = serving;
  report_(endpoint, Change::returned, cause);
}

}  // namespace penstock::upstream
