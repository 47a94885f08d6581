#pragma once

#include <string_view>

#include "penstock/http/fields.hpp"
#include "penstock/identity/settings.hpp"

namespace penstock::identity {

// Each is empty if the request has none.
std::string_view find_token(const JwtSettings& settings, const http::Fields& fields);
std::string_view find_api_key(const ApiKeySettings& settings, const http::Fields& fields);
// With any quotes, which change what an application reads within them.
std::string_view find_cookie(const http::Fields& fields, std::string_view cookie);

}  // namespace penstock::identity
