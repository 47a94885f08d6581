#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "penstock/limit/stack.hpp"

namespace penstock::fleet {

// What a request asks of one rule.
struct Want {
  std::size_t rule = 0;
  std::uint64_t key = 1;
  std::int64_t cost = 1;
  bool binding = true;
  bool provisional = false;
  bool local = false;
};

struct Request final : base::Waker {
  void wake() override { woken = true; }
  bool is_open() const {
    return ruling == limit::Ruling::waiting || ruling == limit::Ruling::asking;
  }
  const limit::Verdict& verdict(std::size_t index = 0) const {
    return stack.claims()[index].verdict;
  }

  limit::Stack stack;
  bool inspects = false;
  bool woken = false;
  bool waited = false;
  bool ended = false;
  limit::Ruling ruling = limit::Ruling::asking;
  base::Instant decided;
};

// The limits of one instance and its requests, on virtual time. With no store they are in memory.
class World {
 public:
  static constexpr base::Instant midnight{std::chrono::seconds(1'700'006'400)};

  World(const std::vector<limit::Quota>& quotas, limit::SharedStore* store,
        base::Instant start = midnight)
      : now(start), store_(store) {
    reload(quotas);
  }
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() {
    for (Request& request : requests) {
      end(request);
    }
  }

  void reload(const std::vector<limit::Quota>& quotas) {
    specs_.clear();
    for (const limit::Quota& quota : quotas) {
      specs_.push_back({"rule" + std::to_string(specs_.size()), "ip", quota});
    }
    adoptions_.push_back(keys.adopt(specs_, {100'000, max_waiters}, now));
  }

  limit::Demand demand(const Want& want) const {
    const limit::KeyStore::Adoption& rules = adoptions_.back();
    return {rules.tables[want.rule].get(),
            rules.quotas[want.rule].get(),
            want.key,
            want.cost,
            want.binding,
            want.provisional};
  }
  std::string name(const Want& want) const { return shared_name(specs_[want.rule]); }

  // Stacks the limits, and asks nothing yet.
  Request& prepare(const std::vector<Want>& wants, limit::SharedStore* store) {
    Request& request = requests.emplace_back();
    request.stack.set_waker(&request);
    for (const Want& want : wants) {
      if (store == nullptr || want.local) {
        request.stack.add(demand(want));
      } else {
        request.stack.add(demand(want), *store, name(want), std::to_string(want.key));
      }
    }
    return request;
  }

  Request& send(const std::vector<Want>& wants = {{}}, bool inspects = false) {
    Request& request = prepare(wants, store_);
    request.inspects = inspects;
    ask(request);
    pass(base::Duration::zero());
    return request;
  }

  bool admits(const std::vector<Want>& wants = {{}}) {
    return send(wants).ruling == limit::Ruling::charged;
  }

  void end(Request& request, bool refunds = false) {
    if (std::exchange(request.ended, true)) {
      return;
    }
    if (request.is_open() || refunds) {
      request.stack.cancel(keys, now);
    } else {
      request.stack.finish(keys, now);
    }
    request.stack.clear();
  }

  // Requests that are woken go first, and then those whose time has come, oldest first.
  void pass(base::Duration time) {
    const base::Instant until = now + time;
    for (Request* next = next_due(until); next != nullptr; next = next_due(until)) {
      now = due(*next);
      ask(*next);
    }
    now = until;
  }

  base::Instant now;
  std::size_t max_waiters = 1000;
  limit::KeyStore keys;
  std::deque<Request> requests;

 private:
  base::Instant due(const Request& request) const {
    if (request.woken) {
      return now;
    }
    return request.ruling == limit::Ruling::waiting ? std::max(request.stack.wake_at(), now)
                                                    : base::Instant::max();
  }

  Request* next_due(base::Instant until) {
    Request* next = nullptr;
    for (Request& request : requests) {
      if (!request.ended && request.is_open() && due(request) <= until &&
          (next == nullptr || due(request) < due(*next))) {
        next = &request;
      }
    }
    return next;
  }

  void ask(Request& request) {
    request.woken = false;
    request.ruling =
        request.inspects ? request.stack.inspect(keys, now) : request.stack.charge(keys, now);
    request.waited = request.waited || request.ruling == limit::Ruling::waiting;
    request.decided = now;
  }

  limit::SharedStore* store_;
  std::vector<limit::TableSpec> specs_;
  std::vector<limit::KeyStore::Adoption> adoptions_;
};

}  // namespace penstock::fleet
