#include "penstock/limit/stack.hpp"

#include <algorithm>
#include <functional>

#include <boost/container/small_vector.hpp>
#include <fmt/core.h>

#include "account.hpp"

namespace penstock::limit {
namespace {

using Standing = Account::Standing;

template <typename Change>
void revisit(KeyStore& store, Claim& claim, base::Instant now, Change change) {
  Account account(claim, now);
  change(account);
  store.add_places(account.close(false));
}

}  // namespace

// One look at all the limits of a stack. It holds their locks for as long as it lives.
class Stack::Hearing {
 public:
  Hearing(Stack& stack, KeyStore& store, base::Instant now) : stack_(stack), store_(store) {
    if (stack.claims_.size() == 1) {
      hear(stack.claims_.front(), now);
      return;
    }
    boost::container::small_vector<Claim*, usual_height> order;
    for (Claim& claim : stack.claims_) {
      order.push_back(&claim);
    }
    std::ranges::sort(order, std::less<>(), [](const Claim* claim) { return claim->table; });
    for (Claim* claim : order) {
      hear(*claim, now);
    }
  }

  Result result() const {
    // Until its turn has come, no other limit has a say.
    if (refused_ && !stays_) {
      return Result::refused;
    }
    return awaited_ != nullptr ? Result::waiting : Result::charged;
  }

  std::size_t places_needed() const {
    std::size_t places = 0;
    for (const Case& each : cases_) {
      places += each.standing == Standing::fits ? each.account.places_needed() : 0;
    }
    return places;
  }

  // Each of these ends the hearing, and returns how many more places the tables take.

  std::ptrdiff_t conclude(bool charges) {
    std::ptrdiff_t growth = 0;
    for (auto& [account, standing] : cases_) {
      const bool waited_here = &account.claim() == stack_.queued_;
      if (waited_here) {
        account.leave_queue(stack_.waiter_);
        stack_.stop_waiting(store_);
      }
      if (standing == Standing::refuses) {
        account.penalise();
      } else if (charges) {
        account.charge(waited_here ? &stack_.waiter_ : nullptr);
      }
      growth += account.close(standing == Standing::refuses);
    }
    return growth;
  }

  std::ptrdiff_t wait() {
    Waiter& waiter = stack_.waiter_;
    if (!stays_) {
      if (stack_.queued_ != nullptr) {
        account_of(stack_.queued_).leave_queue(waiter);
      }
      stack_.queued_ = awaited_;
      account_of(awaited_).join_queue(waiter);
    }
    stack_.wake_at_ = account_of(stack_.queued_).next_look(waiter);
    return close_all(nullptr);
  }

  // Too many wait already. That is not this client's fault, so it starts no ban.
  std::ptrdiff_t turn_away() { return close_all(awaited_); }

 private:
  static constexpr std::size_t usual_height = 8;

  struct Case {
    Case(Claim& claim, base::Instant now) : account(claim, now) {}

    Account account;
    Standing standing = Standing::fits;
  };

  void hear(Claim& claim, base::Instant now) {
    auto& [account, standing] = cases_.emplace_back(claim, now);
    const bool is_queued = &claim == stack_.queued_;
    standing =
        is_queued ? account.judge_waiter(stack_.waiter_) : account.judge_arrival(stack_.waiter_);
    refused_ = refused_ || (standing == Standing::refuses && claim.binding);
    if (standing == Standing::waits) {
      stays_ = stays_ || is_queued;
      awaited_ = awaited_ == nullptr ? &claim : std::min(awaited_, &claim);
    }
  }

  Account& account_of(const Claim* claim) {
    const auto claim_of = [](const Case& each) { return &each.account.claim(); };
    return std::ranges::find(cases_, claim, claim_of)->account;
  }

  std::ptrdiff_t close_all(const Claim* refusing) {
    std::ptrdiff_t growth = 0;
    for (Case& each : cases_) {
      growth += each.account.close(&each.account.claim() == refusing);
    }
    return growth;
  }

  Stack& stack_;
  KeyStore& store_;
  // In the order of locking.
  boost::container::small_vector<Case, usual_height> cases_;
  bool refused_ = false;
  // The first claim that would have the request wait, and whether the one that it waits for does.
  Claim* awaited_ = nullptr;
  bool stays_ = false;
};

std::string shared_name(const TableSpec& spec) {
  return fmt::format("{}:{}:{}:{}:{}", spec.name.size(), spec.name,
                     static_cast<int>(spec.quota.strategy), spec.key_shape.size(), spec.key_shape);
}

void Stack::add(const Demand& demand, SharedStore& store, std::string_view name,
                std::string_view key) {
  if (!shared_) {
    shared_ = store.open(waiter_.waker);
  }
  shared_->share(claims_.size(), name, key);
  add(demand);
}

Stack::Result Stack::charge(KeyStore& store, base::Instant now) {
  if (shared_) {
    return shared_->charge(claims_, store, now);
  }
  // Eviction locks other shards, so it happens between two hearings. Each gains a place, and a
  // stack needs only a few.
  for (std::size_t places = 0;; ++places) {
    if (places != 0) {
      // A key whose log grows is in the table already, and must not head every sample.
      const Claim& claim = claims_[(places - 1) % claims_.size()];
      store.take_place_by_eviction(claim.quota->has_log() ? ~claim.key : claim.key, now);
    }
    Hearing hearing(*this, store, now);
    Result result = hearing.result();
    const std::size_t needed = result == Result::charged ? hearing.places_needed() : 0;
    if (needed > places && !store.try_take_places(needed - places)) {
      continue;
    }

    std::ptrdiff_t growth = 0;
    if (result != Result::waiting) {
      growth = hearing.conclude(result == Result::charged);
    } else if (queued_ != nullptr || store.try_add_waiter(waiter_, now)) {
      growth = hearing.wait();
    } else {
      growth = hearing.turn_away();
      result = Result::refused;
    }
    store.add_places(growth - static_cast<std::ptrdiff_t>(std::max(places, needed)));
    return result;
  }
}

Stack::Result Stack::inspect(KeyStore& store, base::Instant now) {
  if (shared_) {
    return shared_->inspect(claims_, store, now);
  }
  store.add_places(Hearing(*this, store, now).conclude(false));
  return Result::refused;
}

void Stack::reopen(KeyStore& store, const Claim& claim, base::Instant now) {
  if (shared_) {
    shared_->reopen(index_of(claim), now);
  } else {
    revisit(store, own(claim), now, [](Account& account) { account.reopen(); });
  }
}

void Stack::settle(KeyStore& store, const Claim& claim, std::int64_t cost, base::Instant now) {
  cost = std::min(cost, max_used);
  if (shared_) {
    shared_->settle(index_of(claim), cost, now);
  } else {
    revisit(store, own(claim), now, [cost](Account& account) { account.settle(cost); });
  }
}

void Stack::cancel(KeyStore& store, base::Instant now) {
  if (shared_) {
    shared_->withdraw(now);
  } else if (queued_ != nullptr) {
    revisit(store, *queued_, now, [this](Account& account) { account.leave_queue(waiter_); });
    stop_waiting(store);
  }
  for (const Claim& claim : claims_) {
    if (claim.charge != Claim::Charge::none) {
      settle(store, claim, 0, now);
    }
  }
}

void Stack::finish(KeyStore& store, base::Instant now) {
  for (const Claim& claim : claims_) {
    if (claim.charge != Claim::Charge::none && claim.quota->strategy == Strategy::concurrency) {
      settle(store, claim, 0, now);
    } else if (claim.charge == Claim::Charge::pending) {
      settle(store, claim, claim.cost, now);
    }
  }
}

void Stack::stop_waiting(KeyStore& store) {
  queued_ = nullptr;
  waiter_.number = Waiter::newcomer;
  store.remove_waiter();
}

}  // namespace penstock::limit
