#pragma once

#include <string_view>

// The work is to find `hits_needed` 32-bit counters for which the SHA-256 of the puzzle's
// signature, as text, and the counter, high byte first, starts with `zero_bits` zeros. Many small
// searches make a steady total: its standard deviation is an eighth of its mean.
namespace penstock::challenge {

constexpr int hits_needed = 64;

constexpr int zero_bits(int difficulty) {
  return 10 + 2 * difficulty;
}

// `counters` are decimal, rising and joined by dots.
bool proves_work(std::string_view signature, int difficulty, std::string_view counters);

}  // namespace penstock::challenge
