#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/base/time.hpp"
#include "penstock/http/address.hpp"
#include "penstock/http/authority.hpp"

namespace penstock::identity {

// Immutable keys that verify tokens. Each maker throws base::Error with the cause, which never
// holds key material.
class KeySet;
std::shared_ptr<const KeySet> keys_from_secret(std::string_view secret);
// One or more PEM public keys or certificates.
std::shared_ptr<const KeySet> keys_from_pem(std::string_view pem);
std::shared_ptr<const KeySet> keys_from_jwks(std::string_view json);
// Anyone may have read a published set, so a symmetric key in it proves nothing and is skipped.
std::shared_ptr<const KeySet> keys_from_published_jwks(std::string_view json);

struct JwtSettings {
  // Null until the first set has come from `jwks_url`.
  std::shared_ptr<const KeySet> keys;
  std::optional<http::Url> jwks_url;
  std::optional<std::string> issuer;
  // A token must name one of these, unless there are none.
  std::vector<std::string> audiences;
  std::string claim = "sub";
  base::Duration leeway = std::chrono::seconds(30);
  // At most one is set. With neither, the token comes as `Authorization: Bearer`.
  std::optional<std::string> header;
  std::optional<std::string> cookie;
};

class ApiKeys;

struct ApiKeySettings {
  // In `Authorization`, the key follows `Bearer`.
  std::string header = "X-Api-Key";
  std::shared_ptr<const ApiKeys> keys;
};

// How to ask an application who sent a request.
struct LookupSettings {
  http::Url url;
  // The names of the request's credentials, which are all that is sent of it.
  std::vector<std::string> headers;
  std::vector<std::string> cookies;
  std::string user_header = "X-User-Id";
  // If set, the id is this member of a JSON body, and the body holds the claims.
  std::optional<std::string> user_json;
  base::Duration ttl = std::chrono::seconds(60);
  base::Duration timeout = std::chrono::seconds(1);
  // How many unknown credentials one client may have looked up in a minute.
  std::int64_t misses_per_address = 120;

  friend bool operator==(const LookupSettings&, const LookupSettings&) = default;
};

class Directory;

struct HeaderSettings {
  std::string name = "X-User-Id";
  http::AddressSet from;
};

struct Settings {
  std::optional<JwtSettings> jwt;
  std::optional<ApiKeySettings> api_keys;
  std::optional<LookupSettings> lookup;
  // Makes the lookups. Only a daemon has one.
  std::shared_ptr<Directory> directory;
  std::optional<HeaderSettings> header;
  // The header in which the upstream gets the user's id.
  std::optional<std::string> forward_as;

  bool has_source() const { return jwt || api_keys || lookup || header; }
};

}  // namespace penstock::identity
