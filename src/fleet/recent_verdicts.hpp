#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "penstock/limit/claim.hpp"

namespace penstock::fleet {

// What the store has lately said to requests that were refused, so that a flood need not reach it.
// A key has one place, which it takes from any other.
class RecentVerdicts {
 public:
  struct Entry {
    std::uint64_t digest = 0;
    std::int64_t cost = 0;
    base::Instant given;
    base::Instant until;
    limit::Verdict verdict;
    // How many requests have gone to the store in spite of it, to hear of their other limits.
    int doubts = 0;

    limit::Verdict at(base::Instant now) const {
      limit::Verdict aged = verdict;
      aged.wait -= verdict.refuses() ? now - given : base::Duration::zero();
      return aged;
    }
  };

  Entry* find(std::uint64_t digest, std::int64_t cost, base::Instant now) {
    Entry& entry = place_of(digest);
    return entry.digest == digest && entry.cost == cost && now < entry.until ? &entry : nullptr;
  }

  // A refusal's `life` must not be longer than its wait.
  void keep(std::uint64_t digest, const limit::Claim& claim, base::Duration life,
            base::Instant now) {
    const Entry* const old = find(digest, claim.cost, now);
    const int doubts = old != nullptr ? old->doubts : 0;
    place_of(digest) = {digest, claim.cost, now, now + life, claim.verdict, doubts};
  }

  void forget(std::uint64_t digest) {
    if (Entry& entry = place_of(digest); entry.digest == digest) {
      entry = {};
    }
  }

  void clear() { std::ranges::fill(entries_, Entry{}); }

 private:
  static constexpr std::size_t size = 4096;

  Entry& place_of(std::uint64_t digest) { return entries_[digest % size]; }

  std::vector<Entry> entries_{size};
};

}  // namespace penstock::fleet
