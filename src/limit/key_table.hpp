#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include <boost/unordered/unordered_flat_map.hpp>

#include "annex.hpp"
#include "slots.hpp"

namespace penstock::limit {

// The keys of one rule. It starts as one shard, and a shard that fills up splits in sixteen by the
// next four high bits of the key. So an idle rule is small, threads seldom meet in a busy one, and
// no step of growth moves more than one shard's keys.
class KeyTable {
  struct Shard;
  using Annexes = boost::unordered_flat_map<std::uint64_t, Annex>;

 public:
  // A shard, locked. A thread that holds several must take them in the order of their tables'
  // addresses, and only one from each table.
  class Lock {
   public:
    std::uint64_t key() const { return key_; }
    Slots& slots() const { return shard_->slots; }
    // The state of a key that is not there.
    State new_state() const { return {shard_->cleaned_at}; }
    // The lowest key of this shard, and of the next, which after the last is zero again.
    std::uint64_t first_key() const { return key_ & ~key_mask(); }
    std::uint64_t next_shard() const { return (key_ | key_mask()) + 1; }

    // An annex stays where it is until the next one is added.
    Annex* find_annex(std::uint64_t key) const {
      return shard_->annexes ? find_in(*shard_->annexes, key) : nullptr;
    }
    // For the key that the lock was taken for.
    Annex& add_annex();
    void erase_annex(std::uint64_t key) { shard_->annexes->erase(key); }
    // Counts a change in the places that an annex takes.
    void note_growth(std::ptrdiff_t places);
    // For the next snapshot. It nearly always only reads, so threads do not contend.
    void note_change() {
      if (!table_->changed_.load(std::memory_order_relaxed)) {
        table_->changed_ = true;
      }
    }

    // Each of these returns how many places it freed.

    // Adds the key that the lock was taken for, after which the lock is good for nothing more. It
    // may drop idle keys to make room.
    std::size_t insert(const Quota& quota, const State& state);
    std::size_t erase(Slot& slot);
    // An idle key is one whose state equals a new one.
    std::size_t drop_idle(const Quota& quota, base::Instant now);
    std::size_t drop_all_but_those_in_flight(const Quota& quota);

    // Gives back memory that the keys no longer need.
    void shrink();
    void wake_queues() const;

   private:
    friend class KeyTable;
    Lock(KeyTable& table, std::uint64_t key);

    std::uint64_t key_mask() const { return ~std::uint64_t{0} >> prefix_bits_; }
    Shard& child_for(std::array<Shard, 16>& children, std::uint64_t key) const;
    static Annex* find_in(Annexes& annexes, std::uint64_t key);
    void split();
    template <typename Predicate>
    std::size_t drop_if(Predicate unwanted);
    std::size_t drop_annex(std::uint64_t key);

    KeyTable* table_;
    std::uint64_t key_;
    Shard* shard_;
    int prefix_bits_ = 0;
    std::unique_lock<std::mutex> lock_;
  };

  Lock lock(std::uint64_t key) { return {*this, key}; }
  // The places that its keys take.
  std::size_t size() const { return size_; }
  bool take_change() { return changed_.exchange(false); }

  // The quota of the latest policy, for requests that began under an earlier one.
  std::shared_ptr<const Quota> quota() const;
  bool has_quota(const Quota* quota) const { return quota == quota_address_; }
  void set_quota(std::shared_ptr<const Quota> quota);
  // Has the first waiter of every key look again.
  void wake_queues();

 private:
  struct Shard {
    std::mutex mutex;
    Slots slots;
    // Null until a key needs one.
    std::unique_ptr<Annexes> annexes;
    // When keys were last dropped as idle. A thread that read the clock before then must not use
    // that time, or a dropped key could spend its old window again.
    base::Instant cleaned_at;
    // Set once, under the lock. From then on the shard itself stays empty.
    std::unique_ptr<std::array<Shard, 16>> children;
    std::atomic<bool> has_children = false;
  };

  Shard root_;
  std::atomic<std::size_t> size_ = 0;
  std::atomic<bool> changed_ = false;

  mutable std::mutex quota_mutex_;
  std::shared_ptr<const Quota> quota_;
  std::atomic<const Quota*> quota_address_ = nullptr;
};

}  // namespace penstock::limit
