#pragma once

#include <cstddef>
#include <random>
#include <utility>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "penstock/identity/authenticator.hpp"

namespace penstock::identity {

// A map of digests. When full it forgets at random, which, unlike forgetting the oldest, still
// gives hits when more clients take turns than fit.
template <typename Key, typename Value>
class BoundedMap {
 public:
  explicit BoundedMap(CacheSize limit) : limit_(limit) {}

  // Valid until the map next changes.
  const Value* find(const Key& key) const {
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : &found->second.value;
  }

  // Replaces any earlier value. `heap_bytes` is what the value holds outside itself.
  void put(const Key& key, Value value, std::size_t heap_bytes = 0) {
    erase(key);
    const std::size_t bytes = sizeof(Entry) + heap_bytes;
    if (bytes > limit_.bytes || limit_.entries == 0) {
      return;
    }
    while (keys_.size() >= limit_.entries || bytes_ + bytes > limit_.bytes) {
      erase(keys_[random_() % keys_.size()]);
    }
    entries_.emplace(key, Entry{std::move(value), bytes, keys_.size()});
    keys_.push_back(key);
    bytes_ += bytes;
  }

  void erase(Key key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) {
      return;
    }
    const std::size_t position = found->second.position;
    entries_.at(keys_.back()).position = position;
    keys_[position] = keys_.back();
    keys_.pop_back();
    bytes_ -= found->second.bytes;
    entries_.erase(found);
  }

  void clear() {
    entries_.clear();
    keys_.clear();
    bytes_ = 0;
  }

  CacheSize size() const { return {keys_.size(), bytes_}; }

 private:
  struct Entry {
    Value value;
    std::size_t bytes = 0;
    // In `keys_`.
    std::size_t position = 0;
  };

  CacheSize limit_;
  boost::unordered_flat_map<Key, Entry> entries_;
  // To draw from.
  std::vector<Key> keys_;
  std::size_t bytes_ = 0;
  std::minstd_rand random_{std::random_device{}()};
};

}  // namespace penstock::identity
