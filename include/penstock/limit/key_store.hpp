#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "penstock/base/time.hpp"
#include "penstock/limit/quota.hpp"

namespace penstock::limit {

class Archive;
class KeyTable;
struct Waiter;

// What one rule counts.
struct TableSpec {
  std::string name;
  // Stands for the way that keys are made. Counts under another are of no use.
  std::string key_shape;
  Quota quota;
};

// How many of the places that `max_keys` counts a key takes when all its quota is used.
std::size_t most_places(const Quota& quota);

// On all tables together.
struct Bounds {
  std::size_t max_keys = 0;
  std::size_t max_waiters = 0;
};

// The key tables of all rules, and the bounds on their size. Any thread may call anything.
class KeyStore {
 public:
  static constexpr std::chrono::minutes removed_table_life{10};

  struct Adoption {
    // One for each spec, in their order.
    std::vector<std::shared_ptr<KeyTable>> tables;
    // For the demands on those tables.
    std::vector<std::shared_ptr<const Quota>> quotas;
    // The names that had a table with another strategy or key shape.
    std::vector<std::string> restarted;
  };

  // Makes these the current tables. Each keeps its counts if its name, strategy and key shape stay.
  // If it throws, as for a repeated name, nothing has changed.
  Adoption adopt(std::vector<TableSpec> specs, Bounds bounds, base::Instant now);

  // A bounded bit of clean-up, which goes on where the last one stopped.
  void sweep(base::Instant now);

  // Whether what `save` would give has changed since the last call, other than by time passing.
  bool take_changes();
  // A shard at a time, so requests go on meanwhile. See saved.hpp.
  void save(Archive& archive, base::Instant now);
  // Where the keys of an earlier process's table belong, or null if they are of no use. With no
  // rule of that name, it is a table that waits for one until it expires.
  std::shared_ptr<KeyTable> table_for(const TableSpec& spec, base::Instant expires,
                                      base::Instant now);

  // The places that are taken: one for each key, and more for its log.
  std::size_t size() const { return size_; }
  std::size_t waiters() const { return waiters_; }
  // How many keys were evicted although they had no quota left.
  std::uint64_t exhausted_evictions() const { return exhausted_evictions_; }

  // Places are taken before a key is added or its log grows.
  bool try_take_places(std::size_t count);
  // Takes the place of another key, from among those that lie near this one. Hold no shard's lock.
  void take_place_by_eviction(std::uint64_t key, base::Instant now);
  // Counts places that were freed, or taken regardless of the bound, which a sweep then restores.
  void add_places(std::ptrdiff_t count) {
    if (count != 0) {
      size_ += count;
    }
  }

  // Counts and numbers a request that starts to wait, unless too many do.
  bool try_add_waiter(Waiter& waiter, base::Instant now);
  void remove_waiter() { --waiters_; }

 private:
  struct Member {
    TableSpec spec;
    std::shared_ptr<KeyTable> table;
    // Set once its rule is gone.
    std::optional<base::Instant> expires;

    bool expired(base::Instant now) const { return expires && *expires <= now; }
  };

  std::size_t evict(std::uint64_t near, base::Instant now);
  std::shared_ptr<KeyTable> fullest_table();
  std::shared_ptr<KeyTable> fullest_table_except(std::span<const KeyTable* const> tables);
  void rank_tables();
  void leave_swept_member(base::Instant now);

  std::atomic<std::size_t> size_ = 0;
  std::atomic<std::size_t> max_keys_ = 0;
  std::atomic<std::uint64_t> exhausted_evictions_ = 0;
  std::atomic<std::size_t> waiters_ = 0;
  std::atomic<std::size_t> max_waiters_ = 0;
  std::atomic<std::uint64_t> next_waiter_number_ = 0;

  // Either lock lets a thread read the members; to change them takes both, in this order.
  // Requests take only the second, so they never wait for a sweep or a reload.
  std::mutex upkeep_mutex_;
  std::mutex eviction_mutex_;
  std::vector<Member> members_;
  std::atomic<bool> lost_a_rule_ = false;

  std::size_t sweep_member_ = 0;
  std::uint64_t sweep_position_ = 0;

  // A heap of table sizes, each with its index in `members_`.
  std::vector<std::pair<std::size_t, std::size_t>> ranking_;
  std::size_t evictions_since_ranking_ = 0;
};

}  // namespace penstock::limit
