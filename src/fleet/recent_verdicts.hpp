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
    std::int64_t cost = 0;
    base::Instant refused_since;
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
    Entry& entry = entries_[digest % size];
    return has(digest) && entry.cost == cost && now < entry.until ? &entry : nullptr;
  }

  // A refusal's `life` must not be longer than its wait. It is kept for no longer than the key has
  // been refused already, since a first one may be due to charges that are about to be given back.
  void keep(std::uint64_t digest, const limit::Claim& claim, base::Duration life,
            base::Instant now) {
    Entry& entry = entries_[digest % size];
    const bool goes_on = has(digest) && entry.verdict.refuses() && now < entry.until + life;
    const base::Instant since = goes_on ? entry.refused_since : now;
    if (claim.verdict.refuses()) {
      life = std::min(life, now - since + base::Duration(1));
    }
    const int doubts = has(digest) && now < entry.until ? entry.doubts : 0;
    digests_[digest % size] = digest;
    entry = {claim.cost, since, now, now + life, claim.verdict, doubts};
  }

  void forget(std::uint64_t digest) {
    if (has(digest)) {
      digests_[digest % size] = 0;
    }
  }

  void clear() { std::ranges::fill(digests_, 0); }

 private:
  static constexpr std::size_t size = 4096;

  bool has(std::uint64_t digest) const { return digests_[digest % size] == digest; }

  // Apart from the entries, so that a key that is not there costs no cache miss.
  std::vector<std::uint64_t> digests_ = std::vector<std::uint64_t>(size);
  std::vector<Entry> entries_{size};
};

}  // namespace penstock::fleet
