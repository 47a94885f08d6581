#include "user_cache.hpp"

#include <algorithm>

namespace penstock::identity {

// A token ends in its signature, so its tail tells it from others at a fraction of the cost. The
// secret keeps a guesser from reaching, and so timing, the comparison with a remembered token.
std::uint64_t UserCache::digest_of(std::string_view credential) const {
  constexpr std::size_t tail = 64;
  return hash_(credential.substr(credential.size() - std::min(credential.size(), tail)));
}

const Grant* UserCache::find(std::string_view credential) const {
  const Entry* found = entries_.find(digest_of(credential));
  return found != nullptr && found->credential == credential ? &found->grant : nullptr;
}

void UserCache::remember(std::string_view credential, const Grant& grant) {
  entries_.put(digest_of(credential), {std::string(credential), grant},
               credential.size() + sizeof(User) + grant.user->heap_bytes());
}

}  // namespace penstock::identity
