#pragma once

#include <chrono>

#include "penstock/base/time.hpp"

namespace penstock::challenge {

// What a `challenge` rule asks of a visitor.
struct Terms {
  static constexpr int easiest = 1;
  static constexpr int hardest = 5;

  // Each step is four times the work.
  int difficulty = 3;
  // How long ago the visitor may have done that work.
  base::Duration ttl = std::chrono::minutes(30);

  friend bool operator==(const Terms&, const Terms&) = default;
};

}  // namespace penstock::challenge
