#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "penstock/base/text_store.hpp"
#include "penstock/base/time.hpp"
#include "penstock/http/gateway.hpp"
#include "penstock/identity/inquiry.hpp"
#include "penstock/identity/json.hpp"
#include "penstock/identity/settings.hpp"

namespace penstock::identity {

// A verified user: an id and claims. Immutable.
class User {
 public:
  explicit User(std::string id, Json claims = {})
      : id_(std::move(id)), claims_(std::move(claims)) {}

  std::string_view id() const { return id_; }
  // Appends the claim's value as text, or each element of a list.
  void claim_values(std::string_view name, std::vector<std::string_view>& values) const;
  std::size_t heap_bytes() const { return id_.capacity() + claims_.heap_bytes(); }

 private:
  std::string id_;
  Json claims_;
};

// The answer to "who sent this?". It keeps its user alive.
struct Authentication {
  // Null if the request is unauthenticated.
  std::shared_ptr<const User> user;
  // Why a credential was not believed, as a constant word: `expired`, `issuer`, `audience`,
  // `unknown_key`, `signature`, `malformed` and so on. Empty if there was no credential.
  std::string_view failure;
  // A token came, but no key set has been fetched yet.
  bool keys_missing = false;
  // A lookup is under way. Ask again when woken, or at this limiter time.
  std::optional<base::Instant> pending_until;
};

// The request on whose behalf a lookup may be made.
struct Caller {
  // With none, nothing is asked or pending, and only a remembered answer counts.
  Inquiry* inquiry = nullptr;
  base::Waker* waker = nullptr;
  int ipv6_prefix = 64;
};

// Removes the identity header unless the peer may send it, and the `forward_as` header. A repeated
// credential is a problem.
std::optional<http::Problem> screen_credentials(const Settings& settings, http::Fields& fields,
                                                const http::Address& peer);
// Removes the fields that carry credentials from trailers, whoever sent them.
void screen_trailers(const Settings& settings, http::Fields& trailers);
// Makes the `forward_as` header hold the user's id, percent-encoded where it has `%` or anything
// but visible ASCII. With no user there is no such header. Call it after the last `authenticate`.
void forward_user(const Settings& settings, const User* user, http::Fields& fields,
                  base::TextStore& store);

struct CacheSize {
  std::size_t entries = 0;
  std::size_t bytes = 0;
};

class UserCache;

// Finds the user of a request, and remembers verified tokens in bounded memory. One serves one
// thread. The settings may differ from call to call.
class Authenticator {
 public:
  Authenticator();
  // The limit holds for each source of identity.
  explicit Authenticator(CacheSize limit);
  Authenticator(Authenticator&& other) noexcept;
  Authenticator& operator=(Authenticator&& other) noexcept;
  ~Authenticator();

  // The first source that succeeds. While the caller keeps its inquiry, a later call gives the
  // answer that an earlier one left pending.
  Authentication authenticate(const Settings& settings, const http::Request& request,
                              base::Moment now, const Caller& caller);
  // For those who cannot wait.
  Authentication authenticate(const Settings& settings, const http::Request& request,
                              base::Instant wall_time) {
    return authenticate(settings, request, {wall_time}, {});
  }

  CacheSize remembered_tokens() const;

 private:
  Authentication from_token(const JwtSettings& settings, std::string_view token,
                            base::Instant wall_time);
  std::shared_ptr<const User> from_header(std::string_view id);

  // What `tokens_` were verified with. Holding the keys keeps their address from being reused.
  JwtSettings verified_with_;
  std::unique_ptr<UserCache> tokens_;
  // Only saves an allocation for each request.
  std::unique_ptr<UserCache> header_users_;
  // Likewise.
  std::string credentials_;
};

}  // namespace penstock::identity
