#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "penstock/base/time.hpp"

namespace penstock::limit {

// Costs by time, in order. Each entry holds a running total, so every question is a binary search.
class Log {
 public:
  std::size_t size() const { return entries_.size() - first_; }

  // The sum of the costs that are later than `time`.
  std::int64_t sum_after(base::Instant time) const;
  // The earliest time of an entry after which the sum is at most `sum`. The log must not be empty.
  base::Instant time_leaving(std::int64_t sum) const;

  // With each entry's time and cost, oldest first.
  template <typename Visitor>
  void visit(Visitor visitor) const {
    for (std::size_t index = first_; index < entries_.size(); ++index) {
      visitor(entries_[index].time,
              static_cast<std::int64_t>(entries_[index].total - total_before(index)));
    }
  }

  // A time that is not later than the last entry's adds to that entry.
  void add(base::Instant time, std::int64_t cost);
  // From the last entry that is not later than `time`, if there is one.
  void subtract(base::Instant time, std::int64_t cost);
  void forget_through(base::Instant time);

 private:
  struct Entry {
    base::Instant time;
    // It may wrap, since only differences are used.
    std::uint64_t total;
  };

  std::size_t first_after(base::Instant time) const;
  std::uint64_t total_before(std::size_t index) const {
    return index == first_ ? forgotten_ : entries_[index - 1].total;
  }
  std::uint64_t total() const { return total_before(entries_.size()); }

  std::vector<Entry> entries_;
  // Those before it are forgotten, and are removed in batches.
  std::size_t first_ = 0;
  std::uint64_t forgotten_ = 0;
};

}  // namespace penstock::limit
