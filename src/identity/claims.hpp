#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "penstock/identity/authenticator.hpp"

namespace penstock::identity {

// Looks for the whole name, then for a dotted path. A list gives each element, an object the empty
// text, and null nothing.
void append_claim(const Json& claims, std::string_view name, std::vector<std::string_view>& values);

// The user whose id is this claim. Null unless it has one value, which is not empty.
std::shared_ptr<const User> user_from_claims(Json claims, std::string_view id_claim);

}  // namespace penstock::identity
