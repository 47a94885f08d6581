#include "penstock/identity/authenticator.hpp"

#include "credentials.hpp"
#include "penstock/identity/api_keys.hpp"
#include "penstock/identity/directory.hpp"
#include "token.hpp"
#include "user_cache.hpp"

namespace penstock::identity {
namespace {

constexpr CacheSize default_limit{.entries = 32'768, .bytes = std::size_t{16} << 20};

bool verify_alike(const JwtSettings& a, const JwtSettings& b) {
  return a.keys == b.keys && a.issuer == b.issuer && a.audiences == b.audiences &&
         a.claim == b.claim;
}

Authentication from_api_key(const ApiKeySettings& settings, const http::Fields& fields) {
  const std::string_view key = find_api_key(settings, fields);
  if (key.empty()) {
    return {};
  }
  std::shared_ptr<const User> user = settings.keys->find(key);
  return user ? Authentication{.user = std::move(user)}
              : Authentication{.failure = "unknown_api_key"};
}

}  // namespace

Authenticator::Authenticator() : Authenticator(default_limit) {}

Authenticator::Authenticator(CacheSize limit)
    : tokens_(std::make_unique<UserCache>(limit)),
      header_users_(std::make_unique<UserCache>(limit)) {}

Authenticator::Authenticator(Authenticator&& other) noexcept = default;
Authenticator& Authenticator::operator=(Authenticator&& other) noexcept = default;
Authenticator::~Authenticator() = default;

Authentication Authenticator::authenticate(const Settings& settings, const http::Request& request,
                                           base::Moment now, const Caller& caller) {
  const http::Fields& fields = request.head->fields;
  Authentication result;
  const std::string_view token = settings.jwt ? find_token(*settings.jwt, fields) : "";
  if (settings.jwt && !token.empty()) {
    result = from_token(*settings.jwt, token, now.wall());
  }
  // Sources may share a field. Why a real JWT failed says more than that nobody else knows it.
  const auto consider = [&](Authentication next) {
    if (next.user || next.pending_until || (!next.failure.empty() && !has_jwt_form(token))) {
      result = std::move(next);
    }
  };
  if (!result.user && settings.api_keys) {
    consider(from_api_key(*settings.api_keys, fields));
  }
  if (!result.user && settings.directory) {
    consider(settings.directory->find(request, now.time, caller, credentials_));
    if (result.pending_until) {
      return result;
    }
  }
  if (!result.user && settings.header && settings.header->from.contains(request.peer)) {
    if (const std::string_view id = fields.find(settings.header->name).value_or(""); !id.empty()) {
      result = {.user = from_header(id)};
    }
  }
  return result;
}

CacheSize Authenticator::remembered_tokens() const {
  return tokens_->size();
}

Authentication Authenticator::from_token(const JwtSettings& settings, std::string_view token,
                                         base::Instant wall_time) {
  if (!settings.keys) {
    return {.failure = "keys_missing", .keys_missing = true};
  }
  if (!verify_alike(settings, verified_with_)) {
    tokens_->clear();
    verified_with_ = settings;
  }
  if (const Grant* known = tokens_->find(token)) {
    return known->at(wall_time, settings.leeway);
  }
  Grant grant;
  if (const std::string_view failure = verify_token(settings, token, grant); !failure.empty()) {
    return {.failure = failure};
  }
  tokens_->remember(token, grant);
  return grant.at(wall_time, settings.leeway);
}

std::shared_ptr<const User> Authenticator::from_header(std::string_view id) {
  if (const Grant* known = header_users_->find(id)) {
    return known->user;
  }
  auto user = std::make_shared<const User>(std::string(id));
  header_users_->remember(id, {.user = user});
  return user;
}

}  // namespace penstock::identity
