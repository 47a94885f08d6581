#pragma once

#include <array>
#include <initializer_list>
#include <string_view>

#include "penstock/challenge/challenger.hpp"

namespace penstock::challenge {

// 128 bits in hexadecimal.
struct Signature {
  static constexpr std::size_t size = 32;

  std::string_view text() const { return {digits.data(), size}; }
  // In constant time.
  bool matches(std::string_view claimed) const;

  std::array<char, size + 1> digits;
};

// Keyed BLAKE2b over a statement, the host that was asked for and the client's network.
class Signer {
 public:
  explicit Signer(std::string_view secret);

  // The first part of a statement is a cookie's name, so that one kind never passes for another.
  Signature sign(const Visit& visit, std::initializer_list<std::string_view> statement) const;

 private:
  std::array<unsigned char, 32> key_;
};

// libsodium takes bytes.
inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace penstock::challenge
