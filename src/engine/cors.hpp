#pragma once

#include <optional>
#include <string_view>

#include "penstock/engine/settings.hpp"
#include "penstock/http/head.hpp"

// What lets a page's script read a reply from another origin (the Fetch standard's CORS protocol).
namespace penstock::engine {

// The value of Access-Control-Allow-Origin, if the request comes from one of the origins.
std::optional<std::string_view> allowed_origin(const Cors& cors, const http::RequestHead& request);
bool is_allowed_preflight(const Cors& cors, const http::RequestHead& request);

// For one of Penstock's own replies.
void add_cors_fields(const Cors& cors, const http::RequestHead& request, http::Fields& reply);
// For an upstream's answer. Who may read that stays the upstream's choice.
void expose_quota_fields(const Cors& cors, const http::RequestHead& request, http::Fields& answer);

}  // namespace penstock::engine
