#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "penstock/http/address.hpp"
#include "penstock/net/socket.hpp"

namespace penstock::net {

// Reads the header of the PROXY protocol, version 1 or 2, however it is split.
class ProxyHeader {
 public:
  // Takes no byte from beyond the header. `blocked` means that more are needed.
  Transfer read(std::string_view bytes);
  // Absent if the sender speaks for itself, or does not know the client's address.
  const std::optional<http::Address>& client() const { return client_; }

 private:
  static constexpr std::size_t longest_line = 107;

  Io read_text();
  Io read_binary();
  std::string_view kept() const { return {start_.data(), std::min(size_, start_.size())}; }

  // What follows these bytes in a binary header is skipped.
  std::array<char, longest_line> start_{};
  std::size_t size_ = 0;
  std::optional<http::Address> client_;
};

}  // namespace penstock::net
