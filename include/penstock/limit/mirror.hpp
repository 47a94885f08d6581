#pragma once

#include <cstdint>
#include <memory>

#include "penstock/base/time.hpp"
#include "penstock/limit/claim.hpp"
#include "penstock/limit/key_store.hpp"
#include "penstock/limit/strategy.hpp"

// What a process keeps of a shared limit, so that it can go on when the store cannot be reached.
namespace penstock::limit {

// What the store has said of a key.
struct Reading {
  // As in State.
  std::int64_t used = 0;
  std::int64_t carried = 0;
  // When all the quota is back. The whole of a log counts as coming back then.
  base::Instant reset;
  base::Instant banned_until;
};

// Makes the claim's key in memory read the same. It evicts nothing, so a full store stays as it is.
void mirror(KeyStore& store, Claim& claim, const Reading& reading, base::Instant now);

// Changes what the claim costs its key in memory, without judging it.
Verdict amend_mirror(KeyStore& store, Claim claim, std::int64_t cost, base::Instant now);

// What one of several instances has charged a key that the store has not heard of. It fades as the
// quota comes back.
class Tally {
 public:
  Tally(const Quota& quota, std::int64_t instances, base::Instant now);
  Tally(Tally&&) noexcept;
  Tally& operator=(Tally&&) noexcept;
  ~Tally();

  // A negative cost is a refund of what was spent at `charged_at`.
  void add(std::int64_t cost, base::Instant charged_at, base::Instant now);
  std::int64_t total(base::Instant now) const;

 private:
  Quota quota_;
  State state_;
  std::unique_ptr<Log> log_;
};

}  // namespace penstock::limit
