#include "signer.hpp"

#include <sodium/core.h>
#include <sodium/crypto_generichash.h>
#include <sodium/utils.h>

#include "penstock/base/error.hpp"
#include "penstock/base/text.hpp"

namespace penstock::challenge {

bool Signature::matches(std::string_view claimed) const {
  return claimed.size() == size && sodium_memcmp(claimed.data(), digits.data(), size) == 0;
}

Signer::Signer(std::string_view secret) {
  if (sodium_init() < 0) {
    throw base::Error("the system has no source of random numbers");
  }
  crypto_generichash(key_.data(), key_.size(), bytes_of(secret), secret.size(), nullptr, 0);
}

Signature Signer::sign(const Visit& visit,
                       std::initializer_list<std::string_view> statement) const {
  std::array<unsigned char, Signature::size / 2> digest;
  crypto_generichash_state state;
  crypto_generichash_init(&state, key_.data(), key_.size(), digest.size());
  const auto network = visit.request.client.client_network(visit.ipv6_prefix).bytes();
  crypto_generichash_update(&state, network.data(), network.size());
  for (const std::string_view part : statement) {
    crypto_generichash_update(&state, bytes_of(part), part.size());
    // No cookie or host holds this separator.
    crypto_generichash_update(&state, bytes_of("\n"), 1);
  }
  for (const char c : visit.request.host) {
    const auto lower = static_cast<unsigned char>(base::to_lower(c));
    crypto_generichash_update(&state, &lower, 1);
  }
  crypto_generichash_final(&state, digest.data(), digest.size());

  Signature signature;
  sodium_bin2hex(signature.digits.data(), signature.digits.size(), digest.data(), digest.size());
  return signature;
}

}  // namespace penstock::challenge
