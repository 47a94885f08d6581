#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "penstock/base/time.hpp"
#include "penstock/limit/claim.hpp"
#include "penstock/limit/key_store.hpp"
#include "penstock/limit/shared.hpp"
#include "penstock/limit/waiter.hpp"

namespace penstock::limit {

// The limits of one request, from its arrival to its end. They are judged at one moment under all
// of their locks. Reused from request to request, so that it does not allocate.
//
// A request that must wait is charged nothing until all its limits admit it. It stands in one queue
// at a time, so it holds up only those that lack the same quota.
class Stack {
 public:
  using Result = Ruling;

  Stack() = default;
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;

  // It is called, on any thread, when a waiting stack should try `charge` again.
  void set_waker(base::Waker* waker) { waiter_.waker = waker; }

  // After `finish`, unless nothing was charged and it does not wait.
  void clear() {
    shared_.reset();
    claims_.clear();
  }
  // At most one for each table.
  void add(const Demand& demand) { claims_.emplace_back(demand); }
  // For a limit that is counted in a shared store. `name` is its table's `shared_name`, and `key`
  // the text of which the demand has a digest.
  void add(const Demand& demand, SharedStore& store, std::string_view name, std::string_view key);
  // In the order of `add`.
  std::span<const Claim> claims() const { return claims_; }

  // Charges all the limits or none. While it waits or asks, call it again at `wake_at` or when
  // woken.
  Result charge(KeyStore& store, base::Instant now);
  base::Instant wake_at() const { return shared_ ? shared_->wake_at() : wake_at_; }
  // The claim in whose queue it waits, if it does.
  const Claim* awaited() const { return shared_ ? shared_->awaited() : queued_; }
  // For a request that is refused anyway: gives the verdicts, and neither charges nor waits. It
  // may ask, and is then to be called again, like `charge`.
  Result inspect(KeyStore& store, base::Instant now);

  // Makes a charge pending after all.
  void reopen(KeyStore& store, const Claim& claim, base::Instant now);
  // Makes a charge final at this cost. An excess is charged now, even into debt.
  void settle(KeyStore& store, const Claim& claim, std::int64_t cost, base::Instant now);
  // Leaves the queue, and undoes every charge, even one that a shared store has yet to tell of.
  void cancel(KeyStore& store, base::Instant now);
  // Frees the places of `concurrency` limits. Pending charges stand as they are.
  void finish(KeyStore& store, base::Instant now);

 private:
  class Hearing;

  std::size_t index_of(const Claim& claim) const { return &claim - claims_.data(); }
  Claim& own(const Claim& claim) { return claims_[index_of(claim)]; }
  void stop_waiting(KeyStore& store);

  std::vector<Claim> claims_;
  // The claim in whose queue it waits, or from which it has been pushed out.
  Claim* queued_ = nullptr;
  Waiter waiter_;
  base::Instant wake_at_;
  // Null unless a limit is shared.
  SharedStack::Handle shared_;
};

}  // namespace penstock::limit
