#include "penstock/base/keyed_hash.hpp"

#include <bit>

#include <fmt/core.h>
#include <sodium/core.h>
#include <sodium/crypto_shorthash_siphash24.h>
#include <sodium/randombytes.h>

#include "penstock/base/error.hpp"

namespace penstock::base {

KeyedHash KeyedHash::with_random_secret() {
  if (sodium_init() < 0) {
    throw Error("the system has no source of random numbers");
  }
  Secret secret;
  randombytes_buf(secret.data(), secret.size());
  return KeyedHash(secret);
}

std::uint64_t KeyedHash::operator()(std::string_view bytes) const {
  std::array<unsigned char, crypto_shorthash_siphash24_BYTES> digest;
  crypto_shorthash_siphash24(digest.data(), reinterpret_cast<const unsigned char*>(bytes.data()),
                             bytes.size(), secret_.data());
  return std::bit_cast<std::uint64_t>(digest);
}

std::string random_token() {
  const KeyedHash random = KeyedHash::with_random_secret();
  return fmt::format("{:016x}{:016x}", random("first"), random("second"));
}

}  // namespace penstock::base
