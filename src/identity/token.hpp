#pragma once

#include <limits>
#include <memory>
#include <string_view>

#include "penstock/identity/authenticator.hpp"

namespace penstock::identity {

// A user, and the span of Unix seconds for which a credential vouches for them.
struct Grant {
  std::shared_ptr<const User> user;
  double not_before = -std::numeric_limits<double>::infinity();
  double expires = std::numeric_limits<double>::infinity();

  Authentication at(base::Instant wall_time, base::Duration leeway) const;
};

bool has_jwt_form(std::string_view token);

// Checks all of a JWT but the time, so the result holds for as long as the settings do. Returns
// why the token is not believed, or fills `grant` and returns the empty text.
std::string_view verify_token(const JwtSettings& settings, std::string_view token, Grant& grant);

}  // namespace penstock::identity
