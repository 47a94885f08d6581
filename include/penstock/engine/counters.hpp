#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "penstock/admission/gate.hpp"
#include "penstock/base/keyed_hash.hpp"
#include "penstock/base/time.hpp"
#include "penstock/engine/blocks.hpp"
#include "penstock/limit/key_store.hpp"

namespace penstock::engine {

// The state that outlives a reload. All threads share it, and it must outlive their engines and
// transactions.
class Counters {
 public:
  Counters() : Counters(base::KeyedHash::with_random_secret()) {}
  // The hash's secret also seeds `retry_jitter`, so with a fixed one a simulation repeats.
  explicit Counters(const base::KeyedHash& hash) : hash_(hash) {}

  // A bounded bit of clean-up. Call it about ten times a second, from any thread.
  void sweep(base::Instant now) {
    store_.sweep(now);
    blocks_.sweep(now);
  }
  // What `max_keys` bounds: the keys of all rules, with logs counted by their size.
  std::size_t size() const { return store_.size(); }

  // Turns a key into the digest that is stored in its place.
  const base::KeyedHash& hash() const { return hash_; }
  // For the digests of an earlier process. Only before any request.
  void set_hash(const base::KeyedHash& hash) { hash_ = hash; }
  // Another one for each engine.
  std::uint64_t next_seed() { return hash_(std::to_string(seeds_given_++)); }
  limit::KeyStore& store() { return store_; }
  Blocks& blocks() { return blocks_; }
  // Of `upstream`.
  admission::Gate& gate() { return gate_; }
  // Of one of `upstreams`. It lasts as long as a policy holds it.
  std::shared_ptr<admission::Gate> gate(const std::string& name);

 private:
  base::KeyedHash hash_;
  std::atomic<std::uint64_t> seeds_given_ = 0;
  limit::KeyStore store_;
  Blocks blocks_;
  admission::Gate gate_;
  std::mutex named_gates_mutex_;
  std::map<std::string, std::weak_ptr<admission::Gate>> named_gates_;
};

}  // namespace penstock::engine
