#include "penstock/net/resolver.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace penstock::net {
namespace {

constexpr std::chrono::seconds usual_gap{3};
constexpr std::chrono::milliseconds shortest_gap{250};

}  // namespace

struct Resolver::State {
  // Call with the mutex held.
  void publish(Resolution next) {
    const bool keep = current && (next.temporary_failure ||
                                  std::ranges::is_permutation(current->endpoints, next.endpoints));
    if (!keep) {
      current = std::make_shared<const Resolution>(std::move(next));
      ++version;
    }
  }

  void keep_current(const http::HostPort& place) {
    while (true) {
      Resolution next = resolve(place);
      std::unique_lock lock(mutex);
      publish(std::move(next));
      wake.wait_for(lock, shortest_gap, [this] { return stopping; });
      wake.wait_for(lock, usual_gap, [this] { return stopping || doubted; });
      if (stopping) {
        return;
      }
      doubted = false;
    }
  }

  std::atomic<std::uint32_t> version{0};
  std::mutex mutex;
  std::condition_variable wake;
  std::shared_ptr<const Resolution> current;
  bool doubted = false;
  bool stopping = false;
};

Resolver::Resolver(const http::HostPort& place) : state_(std::make_shared<State>()) {
  if (http::Address::parse(place.host)) {
    state_->publish(resolve(place));
  } else {
    // Detached, because a lookup cannot be interrupted and must not hold up a reload or the exit.
    std::thread([state = state_, place] { state->keep_current(place); }).detach();
  }
}

Resolver::~Resolver() {
  const std::lock_guard lock(state_->mutex);
  state_->stopping = true;
  state_->wake.notify_one();
}

std::uint32_t Resolver::version() const {
  return state_->version.load(std::memory_order_relaxed);
}

std::shared_ptr<const Resolution> Resolver::current() const {
  const std::lock_guard lock(state_->mutex);
  return state_->current;
}

void Resolver::doubt() {
  const std::lock_guard lock(state_->mutex);
  state_->doubted = true;
  state_->wake.notify_one();
}

}  // namespace penstock::net
