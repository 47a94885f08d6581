#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "penstock/identity/authenticator.hpp"

namespace penstock::identity {

// The SHA-256 digest of an API key, which is all that is kept of it.
struct KeyDigest {
  std::array<unsigned char, 32> bytes{};

  static KeyDigest of(std::string_view key);
  // From 64 hexadecimal digits.
  static std::optional<KeyDigest> parse(std::string_view text);
  std::string to_string() const;
  friend bool operator==(const KeyDigest&, const KeyDigest&) = default;
};

// A new key of 256 random bits. Throws base::Error.
std::string make_api_key();

// Whose each key is.
class ApiKeys {
 public:
  // False, with nothing changed, if the digest is there already.
  bool add(const KeyDigest& digest, User user);
  // Null if the key is nobody's.
  std::shared_ptr<const User> find(std::string_view key) const;
  std::size_t size() const { return users_.size(); }

 private:
  struct Hash {
    std::size_t operator()(const KeyDigest& digest) const;
  };

  std::unordered_map<KeyDigest, std::shared_ptr<const User>, Hash> users_;
};

}  // namespace penstock::identity
