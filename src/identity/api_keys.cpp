#include "penstock/identity/api_keys.hpp"

#include <openssl/rand.h>
#include <sodium/crypto_hash_sha256.h>
#include <sodium/utils.h>

#include "crypto.hpp"
#include "penstock/base/error.hpp"

namespace penstock::identity {
namespace {

using Bytes = std::array<unsigned char, 32>;

std::string to_hex(const Bytes& bytes) {
  std::array<char, 2 * sizeof(Bytes) + 1> text{};
  return sodium_bin2hex(text.data(), text.size(), bytes.data(), bytes.size());
}

}  // namespace

KeyDigest KeyDigest::of(std::string_view key) {
  KeyDigest digest;
  crypto_hash_sha256(digest.bytes.data(), bytes_of(key), key.size());
  return digest;
}

std::optional<KeyDigest> KeyDigest::parse(std::string_view text) {
  KeyDigest digest;
  const bool valid = text.size() == 2 * digest.bytes.size() &&
                     sodium_hex2bin(digest.bytes.data(), digest.bytes.size(), text.data(),
                                    text.size(), nullptr, nullptr, nullptr) == 0;
  return valid ? std::optional(digest) : std::nullopt;
}

std::string KeyDigest::to_string() const {
  return to_hex(bytes);
}

std::string make_api_key() {
  Bytes bytes{};
  if (RAND_bytes(bytes.data(), sizeof(bytes)) != 1) {
    throw base::Error("the system has no source of random numbers");
  }
  // The prefix keeps a key from being taken for a digest, and lets scanners find a leaked one.
  return "psk_" + to_hex(bytes);
}

std::size_t ApiKeys::Hash::operator()(const KeyDigest& digest) const {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(digest.bytes.data()), digest.bytes.size()});
}

bool ApiKeys::add(const KeyDigest& digest, User user) {
  return users_.try_emplace(digest, std::make_shared<const User>(std::move(user))).second;
}

std::shared_ptr<const User> ApiKeys::find(std::string_view key) const {
  const auto found = users_.find(KeyDigest::of(key));
  return found == users_.end() ? nullptr : found->second;
}

}  // namespace penstock::identity
