#pragma once

#include <cstdint>

#include "link.hpp"

namespace penstock::net {

// Carries bytes from one link to another through a pipe in the kernel, which spares copying them.
// Each thread has a few pipes, and a bypass holds one only while bytes wait in it.
class Bypass {
 public:
  Bypass() = default;
  Bypass(const Bypass&) = delete;
  Bypass& operator=(const Bypass&) = delete;
  ~Bypass() { discard(); }

  bool empty() const { return slot_ == none; }
  // It must be empty. Takes `lead` first, so that a head needs no packet of its own. Returns how
  // many bytes the source gave, which is none if no pipe is free.
  std::size_t fill(Buffer& lead, Link& source, std::size_t most);
  Io flush(Link& sink);
  void discard();

 private:
  static constexpr std::uint8_t none = UINT8_MAX;

  std::uint8_t slot_ = none;
};

}  // namespace penstock::net
