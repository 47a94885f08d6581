#pragma once

#include <cstdint>

#include "penstock/base/time.hpp"
#include "penstock/limit/claim.hpp"
#include "penstock/limit/key_store.hpp"

// An operator's look at one key. It charges nothing and starts no ban.
namespace penstock::limit {

enum class Examination : std::uint8_t {
  show,
  // First forgets its counts and its ban. Requests in flight and waiters keep their places.
  reset,
};

struct KeyReport {
  // What a request with the demand's cost would be told now.
  Verdict verdict;
  // Zero if it is not banned.
  base::Duration ban_left{0};
  std::int64_t waiters = 0;
};

KeyReport examine(KeyStore& store, const Demand& demand, Examination what, base::Instant now);

}  // namespace penstock::limit
