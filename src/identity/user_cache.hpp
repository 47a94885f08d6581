#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "bounded_map.hpp"
#include "penstock/base/keyed_hash.hpp"
#include "token.hpp"

namespace penstock::identity {

// What credentials were found to grant.
class UserCache {
 public:
  explicit UserCache(CacheSize limit) : entries_(limit) {}

  // Null unless these very bytes were remembered. Valid until the cache next changes.
  const Grant* find(std::string_view credential) const;
  void remember(std::string_view credential, const Grant& grant);
  void clear() { entries_.clear(); }
  CacheSize size() const { return entries_.size(); }

 private:
  struct Entry {
    std::string credential;
    Grant grant;
  };

  std::uint64_t digest_of(std::string_view credential) const;

  base::KeyedHash hash_ = base::KeyedHash::with_random_secret();
  BoundedMap<std::uint64_t, Entry> entries_;
};

}  // namespace penstock::identity
