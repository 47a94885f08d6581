#include "cors.hpp"

#include <algorithm>

#include "penstock/base/text.hpp"

namespace penstock::engine {
namespace {

constexpr http::Field exposure{
    "Access-Control-Expose-Headers",
    "Retry-After, Penstock-Rule, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset, "
    "RateLimit, RateLimit-Policy"};

// Browsers send origins in lower case, as the config keeps them.
bool matches(std::string_view pattern, std::string_view origin) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) {
    return origin == pattern;
  }
  const std::string_view ending = pattern.substr(star + 1);
  if (origin.size() < pattern.size() || !origin.starts_with(pattern.substr(0, star)) ||
      !origin.ends_with(ending)) {
    return false;
  }
  return std::ranges::all_of(origin.substr(star, origin.size() - star - ending.size()), [](char c) {
    return base::is_alphanumeric(c) || c == '-' || c == '.' || c == '_';
  });
}

}  // namespace

std::optional<std::string_view> allowed_origin(const Cors& cors, const http::RequestHead& request) {
  const auto origin = request.fields.find("Origin");
  if (!origin || std::ranges::any_of(cors.origins, [&](std::string_view pattern) {
        return matches(pattern, *origin);
      })) {
    return origin;
  }
  return cors.any_origin ? std::optional<std::string_view>("*") : std::nullopt;
}

bool is_allowed_preflight(const Cors& cors, const http::RequestHead& request) {
  return request.method == "OPTIONS" && (!request.has_body || request.content_length == 0U) &&
         request.fields.find("Access-Control-Request-Method") && allowed_origin(cors, request);
}

void add_cors_fields(const Cors& cors, const http::RequestHead& request, http::Fields& reply) {
  reply.add({"Vary", "Origin"});
  if (const auto origin = allowed_origin(cors, request)) {
    reply.add({"Access-Control-Allow-Origin", *origin});
    reply.add(exposure);
    if (*origin != "*") {
      reply.add({"Access-Control-Allow-Credentials", "true"});
    }
  }
}

void expose_quota_fields(const Cors& cors, const http::RequestHead& request, http::Fields& answer) {
  if (allowed_origin(cors, request)) {
    answer.add(exposure);
  }
}

}  // namespace penstock::engine
