#pragma once

#include <memory>
#include <string_view>

#include "penstock/identity/authenticator.hpp"

namespace penstock::identity {

// The user whose id is this claim. Null unless it is one number, or one text that is not empty.
std::shared_ptr<const User> user_from_claims(Json claims, std::string_view id_claim);

}  // namespace penstock::identity
