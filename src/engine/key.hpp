#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "penstock/http/gateway.hpp"
#include "penstock/rules/facts.hpp"

namespace penstock::engine {

enum class KeyStatus : std::uint8_t {
  made,
  // The rule is skipped.
  missing,
  // A part came twice with different values, and the upstream might believe either.
  ambiguous,
};

// Replaces `key` with bytes that two requests share exactly if they count as the same client.
KeyStatus make_key(std::span<const rules::Attribute> parts, const http::Request& request,
                   rules::Facts& facts, int ipv6_prefix, std::string& key);

// Appends what `make_key` does for a request whose part has this value. Throws base::Error.
void append_typed_part(std::string& key, const rules::Attribute& part, std::string_view value,
                       int ipv6_prefix);

// A key for the user, or where that is null for the address.
void make_client_key(const identity::User* user, const http::Request& request, int ipv6_prefix,
                     std::string& key);

}  // namespace penstock::engine
