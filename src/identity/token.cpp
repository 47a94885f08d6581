#include "token.hpp"

#include <algorithm>

#include "claims.hpp"
#include "key_set.hpp"
#include "penstock/base/text.hpp"

namespace penstock::identity {
namespace {

constexpr std::size_t max_token_size = std::size_t{32} << 10;

std::optional<Json> decode_object(std::string_view part) {
  const auto text = decode_base64url(part);
  return text ? Json::parse_object(*text) : std::nullopt;
}

std::string_view check_signature(const KeySet& keys, std::string_view token) {
  const std::string_view message = token.substr(0, token.rfind('.'));
  const auto header = decode_object(token.substr(0, token.find('.')));
  const auto signature = decode_base64url(token.substr(message.size() + 1));
  if (!header || !signature) {
    return "malformed";
  }
  // It names extensions that a verifier must understand, and Penstock understands none.
  if (header->find("crit") != nullptr) {
    return "critical_extension";
  }
  const Algorithm* algorithm = Algorithm::find(header->find_string("alg").value_or(""));
  if (algorithm == nullptr) {
    return "algorithm";
  }
  return keys.check(*algorithm, header->find_string("kid"), message, *signature);
}

// False if the claim is there and is not a number.
bool read_time(const Json& claims, std::string_view name, double& seconds) {
  const Json* claim = claims.find(name);
  if (claim == nullptr) {
    return true;
  }
  const auto number = base::parse_number<double>(claim->text);
  seconds = number.value_or(0);
  return number && claim->kind == Json::Kind::number;
}

bool names_audience(const Json& claims, const std::vector<std::string>& audiences) {
  const Json* claim = claims.find("aud");
  return claim != nullptr && std::any_of(audiences.begin(), audiences.end(),
                                         [&](const auto& each) { return claim->lists(each); });
}

std::string_view read_claims(const JwtSettings& settings, Json claims, Grant& grant) {
  if (!read_time(claims, "nbf", grant.not_before) || !read_time(claims, "exp", grant.expires)) {
    return "claims";
  }
  if (settings.issuer && claims.find_string("iss") != settings.issuer) {
    return "issuer";
  }
  if (!settings.audiences.empty() && !names_audience(claims, settings.audiences)) {
    return "audience";
  }
  grant.user = user_from_claims(std::move(claims), settings.claim);
  return grant.user ? "" : "no_user_id";
}

}  // namespace

Authentication Grant::at(base::Instant wall_time, base::Duration leeway) const {
  const auto seconds = [](base::Instant time) {
    return std::chrono::duration<double>(time.time_since_epoch()).count();
  };
  if (seconds(wall_time - leeway) >= expires) {
    return {.failure = "expired"};
  }
  if (seconds(wall_time + leeway) < not_before) {
    return {.failure = "not_yet_valid"};
  }
  return {.user = user};
}

bool has_jwt_form(std::string_view token) {
  return std::count(token.begin(), token.end(), '.') == 2;
}

std::string_view verify_token(const JwtSettings& settings, std::string_view token, Grant& grant) {
  if (token.size() > max_token_size) {
    return "too_large";
  }
  if (!has_jwt_form(token)) {
    return "malformed";
  }
  if (const auto failure = check_signature(*settings.keys, token); !failure.empty()) {
    return failure;
  }
  base::take_until(token, '.');
  auto claims = decode_object(base::take_until(token, '.'));
  return claims ? read_claims(settings, std::move(*claims), grant) : "claims";
}

}  // namespace penstock::identity
