#include "work.hpp"

#include <array>
#include <bit>
#include <cstdint>

#include <sodium/crypto_hash_sha256.h>

#include "penstock/base/text.hpp"
#include "signer.hpp"

namespace penstock::challenge {
namespace {

bool is_hit(std::string_view signature, std::uint32_t counter, int zeros) {
  std::array<unsigned char, 4> suffix;
  for (std::size_t i = 0; i < suffix.size(); ++i) {
    suffix[i] = static_cast<unsigned char>(counter >> (24 - 8 * i));
  }
  crypto_hash_sha256_state state;
  crypto_hash_sha256_init(&state);
  crypto_hash_sha256_update(&state, bytes_of(signature), signature.size());
  crypto_hash_sha256_update(&state, suffix.data(), suffix.size());
  std::array<unsigned char, crypto_hash_sha256_BYTES> digest;
  crypto_hash_sha256_final(&state, digest.data());

  std::uint32_t start = 0;
  for (std::size_t i = 0; i < sizeof start; ++i) {
    start = (start << 8) | digest[i];
  }
  return std::countl_zero(start) >= zeros;
}

}  // namespace

bool proves_work(std::string_view signature, int difficulty, std::string_view counters) {
  std::int64_t previous = -1;
  for (int hit = 0; hit < hits_needed; ++hit) {
    const auto counter = base::parse_number<std::uint32_t>(base::take_until(counters, '.'));
    if (!counter || *counter <= previous || !is_hit(signature, *counter, zero_bits(difficulty))) {
      return false;
    }
    previous = *counter;
  }
  return counters.empty();
}

}  // namespace penstock::challenge
