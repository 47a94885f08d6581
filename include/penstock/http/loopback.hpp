#pragma once

#include <string_view>

#include "penstock/base/text.hpp"
#include "penstock/http/address.hpp"

namespace penstock::http {

// Whether a name or an address is this machine's own, without resolving it.
inline bool is_loopback(std::string_view host) {
  const auto address = Address::parse(host);
  if (!address) {
    return base::iequals(host, "localhost");
  }
  return address->is_v4() ? address->bytes()[12] == 127 : *address == Address{0, 1};
}

}  // namespace penstock::http
