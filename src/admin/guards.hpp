#pragma once

#include <optional>

#include "penstock/config/settings.hpp"
#include "penstock/http/head.hpp"

namespace penstock::admin {

// Keeps out the pages of other sites, also those whose name has been pointed at this address.
std::optional<http::Problem> check_site(const http::Fields& fields,
                                        const config::AdminAccess& access);
std::optional<http::Problem> check_token(const http::Fields& fields,
                                         const config::AdminAccess& access);

}  // namespace penstock::admin
