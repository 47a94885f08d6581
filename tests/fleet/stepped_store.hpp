#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include "penstock/fleet/fleet.hpp"
#include "penstock/limit/stack.hpp"
#include "support/waiting.hpp"

namespace penstock::fleet {

inline config::Store store_at(std::uint16_t port, std::string prefix = "penstock:") {
  return {.addresses = {{"127.0.0.1", port}},
          .prefix = std::move(prefix),
          .timeout = support::patience};
}

// A worker on virtual time, for code that has no event loop. Each call to one of its stacks returns
// only when the real server has answered all that came of it.
class SteppedStore final : public limit::SharedStore {
 public:
  static constexpr base::Duration endless_lease = std::chrono::years(3000);

  explicit SteppedStore(const config::Store& settings, base::Duration lease = endless_lease)
      : member_(loop_, {lease, [this] { return now_; }}), thread_([this] { loop_.run(); }) {
    join(settings);
  }
  ~SteppedStore() {
    loop_.stop();
    thread_.join();
  }

  // As a reload does.
  void join(const config::Store& settings) {
    if (!fleet_ || fleet_->settings() != settings) {
      fleet_ = std::make_shared<Fleet>(settings);
    }
    step({}, [&] { store_ = member_.join(fleet_); });
  }

  // The worker's own store, for use within a step.
  limit::SharedStore& unstepped() const { return *store_; }
  Figures figures() const { return fleet_->figures(); }
  Member& member() { return member_; }
  net::Loop& loop() { return loop_; }

  // Runs the task on the worker's thread. With no time, the last one stands.
  void step(base::Instant now, const std::function<void()>& task) {
    std::promise<bool> quiet;
    const support::Stopwatch watch;
    const std::function<void()> await = [&] {
      if (const bool is_quiet = member_.is_quiet();
          is_quiet || watch.elapsed() > support::patience) {
        quiet.set_value(is_quiet);
      } else {
        std::this_thread::sleep_for(std::chrono::microseconds(20));
        loop_.post(await);
      }
    };
    loop_.post([&] {
      now_ = now != base::Instant() ? now : now_;
      task();
      await();
    });
    if (!quiet.get_future().get()) {
      throw support::TimedOut("the store");
    }
  }

  limit::SharedStack::Handle open(base::Waker* waker) override {
    return limit::SharedStack::Handle(new Stepped(*this, store_->open(waker)));
  }

 private:
  class Stepped final : public limit::SharedStack {
   public:
    using Claims = std::span<limit::Claim>;

    Stepped(SteppedStore& owner, Handle inner) : owner_(owner), inner_(std::move(inner)) {}

    void share(std::size_t index, std::string_view name, std::string_view key) override {
      inner_->share(index, name, key);
    }
    limit::Ruling charge(Claims claims, limit::KeyStore& store, base::Instant now) override {
      owner_.step(now, [&] { ruling_ = inner_->charge(claims, store, now), note_wake(); });
      return ruling_;
    }
    limit::Ruling inspect(Claims claims, limit::KeyStore& store, base::Instant now) override {
      owner_.step(now, [&] { ruling_ = inner_->inspect(claims, store, now), note_wake(); });
      return ruling_;
    }
    base::Instant wake_at() const override { return wake_at_; }
    const limit::Claim* awaited() const override { return inner_->awaited(); }
    void reopen(std::size_t index, base::Instant now) override {
      owner_.step(now, [&] { inner_->reopen(index, now); });
    }
    void settle(std::size_t index, std::int64_t cost, base::Instant now) override {
      owner_.step(now, [&] { inner_->settle(index, cost, now); });
    }
    void withdraw(base::Instant now) override {
      owner_.step(now, [&] { inner_->withdraw(now); });
    }

   private:
    void note_wake() { wake_at_ = inner_->wake_at(); }
    void close() override {
      owner_.step({}, [&] { inner_.reset(); });
      delete this;
    }

    SteppedStore& owner_;
    Handle inner_;
    limit::Ruling ruling_ = limit::Ruling::asking;
    base::Instant wake_at_;
  };

  net::Loop loop_;
  base::Instant now_{std::chrono::seconds(1'700'006'400)};
  std::shared_ptr<Fleet> fleet_;
  Member member_;
  limit::SharedStore* store_ = nullptr;
  std::thread thread_;
};

}  // namespace penstock::fleet
