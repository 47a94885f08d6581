#pragma once

#include <string_view>

#include "penstock/http/address.hpp"
#include "penstock/http/authority.hpp"
#include "value.hpp"

// Readers for the values that name places on a network.
namespace penstock::config {

// `host:port`, `:port` or a bare port.
Shape endpoint_shape();
// A bare port is on `usual_host`.
http::HostPort read_endpoint(const Value& value, std::string_view usual_host);

Shape url_shape();
// `usual_scheme` is suggested where there is none.
http::Url read_url(const Value& value, std::string_view usual_scheme);

// Addresses, ranges, `private` and `{file: PATH}`.
Shape range_shape();
http::AddressSet read_ranges(const Value& value);
// Whether the set has all of IPv4, or all the global addresses of IPv6.
bool has_everyone(const http::AddressSet& set);

}  // namespace penstock::config
