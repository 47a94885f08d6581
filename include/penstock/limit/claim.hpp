#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "penstock/base/time.hpp"
#include "penstock/limit/quota.hpp"

namespace penstock::limit {

class KeyTable;

// What a request asks of one limit.
struct Demand {
  KeyTable* table = nullptr;
  const Quota* quota = nullptr;
  // A digest that clients cannot aim: see base::KeyedHash.
  std::uint64_t key = 0;
  std::int64_t cost = 1;
  // If not, it refuses and delays nothing, and is charged only when it fits.
  bool binding = true;
  // The cost is a deposit, to be settled later.
  bool provisional = false;
  // The caller's own number for the limit.
  std::size_t id = 0;
};

// One limit's answer.
struct Verdict {
  // Zero unless it refuses. Then how long until a retry would pass, if need be by waiting.
  base::Duration wait{0};
  // After the charge, if there was one.
  std::int64_t remaining = 0;
  // When all the quota is back.
  base::Instant reset;

  bool refuses() const { return wait != base::Duration::zero(); }
};

// A demand, and what has come of it.
struct Claim : Demand {
  enum class Charge : std::uint8_t { none, pending, final };

  explicit Claim(const Demand& demand) : Demand(demand) {}

  // Takes up the quota that a reload has put in the place of its own, and returns the one in force.
  const Quota& follow_reload();

  Verdict verdict;
  Charge charge = Charge::none;
  base::Instant charged_at;
  // Owns `quota` once a reload has replaced the one that the request came with.
  std::shared_ptr<const Quota> reloaded_quota;
};

}  // namespace penstock::limit
