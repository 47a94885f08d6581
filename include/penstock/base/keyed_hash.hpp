#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace penstock::base {

// SipHash-2-4. Without the secret nobody can aim two inputs at one digest.
class KeyedHash {
 public:
  using Secret = std::array<unsigned char, 16>;

  explicit KeyedHash(const Secret& secret) : secret_(secret) {}
  static KeyedHash with_random_secret();

  std::uint64_t operator()(std::string_view bytes) const;

 private:
  Secret secret_;
};

// 128 random bits, in hexadecimal.
std::string random_token();

}  // namespace penstock::base
