#include "guards.hpp"

#include <algorithm>

#include <openssl/crypto.h>

#include "penstock/base/text.hpp"

namespace penstock::admin {
namespace {

bool is_listed(std::string_view host, const config::AdminAccess& access) {
  return std::ranges::count(access.hosts, base::to_lower(host)) != 0;
}

// A proxy in front may have changed `Host`, so a listed name is at home too.
bool is_own_origin(std::string_view origin, std::string_view host,
                   const config::AdminAccess& access) {
  const auto url = http::Url::parse(origin);
  return url && (base::iequals(url->authority(), host) || is_listed(url->server.host, access));
}

}  // namespace

std::optional<http::Problem> check_site(const http::Fields& fields,
                                        const config::AdminAccess& access) {
  const std::string_view host = fields.find(http::FieldId::host).value_or("");
  const std::string_view name = http::parse_authority(host).value_or(http::Authority{}).host;
  if (!base::iequals(name, "localhost") && !http::Address::parse(name) &&
      !is_listed(name, access)) {
    return {{403, "The Host must be localhost, an IP address, or a name in admin.hosts."}};
  }
  if (const auto origin = fields.find("Origin"); origin && !is_own_origin(*origin, host, access)) {
    return {{403, "The request comes from a page of another origin."}};
  }
  return std::nullopt;
}

std::optional<http::Problem> check_token(const http::Fields& fields,
                                         const config::AdminAccess& access) {
  if (access.token.empty()) {
    return {{503,
             "The API is closed, since no token could be kept in the state folder. Set "
             "PENSTOCK_ADMIN_TOKEN or state_dir, and restart."}};
  }
  std::string_view credentials = fields.find(http::FieldId::authorization).value_or("");
  if (!base::iequals(base::take_until(credentials, ' '), "Bearer")) {
    return {{401, "Send the admin token, as in `Authorization: Bearer TOKEN`."}};
  }
  const std::string_view token = base::trim(credentials);
  if (token.size() != access.token.size() ||
      CRYPTO_memcmp(token.data(), access.token.data(), token.size()) != 0) {
    return {{401, "The admin token is wrong."}};
  }
  return std::nullopt;
}

}  // namespace penstock::admin
