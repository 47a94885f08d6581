#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "addresses.hpp"
#include "api_key_file.hpp"
#include "draft.hpp"
#include "penstock/base/error.hpp"
#include "penstock/base/text.hpp"
#include "penstock/http/fields.hpp"
#include "penstock/http/loopback.hpp"
#include "spelling.hpp"

namespace penstock::config {
namespace {

using identity::ApiKeySettings;
using identity::HeaderSettings;
using identity::JwtSettings;
using identity::LookupSettings;
using Use = Key::Use;

constexpr std::size_t max_key_file_size = std::size_t{1} << 20;
// RFC 7518, section 3.2: a key is at least as long as the hash.
constexpr std::size_t shortest_safe_secret = 32;

using KeyMaker = std::shared_ptr<const identity::KeySet> (*)(std::string_view);

void make_keys(const Value& value, KeyMaker make, std::string_view material, JwtSettings& jwt) {
  try {
    jwt.keys = make(material);
  } catch (const base::Error& error) {
    const std::string message = fmt::format("{} cannot be used: {}", value.name(), error.what());
    const std::string suggestion = "give the key that verifies your issuer's tokens";
    // Rules can be tried without a key, but one that is there and is wrong must not go unnoticed.
    if (value.load().purpose() == Purpose::rules_only && !material.empty()) {
      value.warn(message, suggestion);
    }
    value.fail_unavailable(message, suggestion);
  }
}

void read_key_file(const Value& value, KeyMaker make, JwtSettings& jwt) {
  make_keys(value, make, value.read_file(value.path(), max_key_file_size), jwt);
}

bool is_variable_without_braces(std::string_view text) {
  return text.size() > 1 && text[0] == '$' && std::all_of(text.begin() + 1, text.end(), [](char c) {
           return (c >= 'A' && c <= 'Z') || base::is_digit(c) || c == '_';
         });
}

void read_secret(const Value& value, JwtSettings& jwt) {
  if (is_variable_without_braces(value.node().text)) {
    value.fail("`secret` looks like a variable, but its name would be the secret",
               "put the name in braces: ${NAME}");
  }
  const std::string secret = value.raw_text();
  make_keys(value, identity::keys_from_secret, secret, jwt);
  value.warn_if_misread();
  if (secret.size() < shortest_safe_secret) {
    value.warn(fmt::format("`secret` is under {} bytes, so it can be guessed from one token",
                           shortest_safe_secret),
               "make a longer one with `openssl rand -base64 32`");
  }
}

void read_jwks_url(const Value& value, JwtSettings& jwt) {
  http::Url url = read_url(value, "https");
  if (!url.secure && !http::is_loopback(url.server.host)) {
    value.fail("`jwks_url` must use https, or whoever is on the way could supply the keys",
               "use https; http is for localhost only");
  }
  jwt.jwks_url = std::move(url);
}

const Table<JwtSettings>& jwt_table() {
  static const Table<JwtSettings> table(
      {"jwt"},
      {
          {{"secret", shape::text(), "",
            "The shared secret of HS256, HS384 or HS512. Keep it out of the file with `${NAME}`."},
           read_secret},
          {{"public_key_file", shape::text("path"), "",
            "One or more PEM public keys or certificates."},
           [](const Value& v, JwtSettings& jwt) {
             read_key_file(v, identity::keys_from_pem, jwt);
           }},
          {{"jwks_file", shape::text("path"), "", "A JSON Web Key Set."},
           [](const Value& v, JwtSettings& jwt) {
             read_key_file(v, identity::keys_from_jwks, jwt);
           }},
          {{"jwks_url", url_shape(), "",
            "Where to fetch a JSON Web Key Set: `https`, or `http` on a loopback host."},
           read_jwks_url},
          {{"issuer", shape::text(), "any issuer", "What a token's `iss` must be."},
           [](const Value& v, JwtSettings& jwt) { jwt.issuer = v.text(); }},
          {{"audience", shape::one_or_more(shape::text()), "any audience",
            "A token's `aud` must name one of these."},
           [](const Value& v, JwtSettings& jwt) {
             v.for_each([&](const Value& item) { jwt.audiences.push_back(item.text()); });
           }},
          {{"claim", shape::text(), "sub", "The claim that holds the user id."},
           [](const Value& v, JwtSettings& jwt) { jwt.claim = v.text(); }},
          {{"leeway", shape::duration({}, std::chrono::days(1)), "30s",
            "How far the issuer's clock may be off, for `exp` and `nbf`."},
           [](const Value& v, JwtSettings& jwt) { jwt.leeway = v.duration(); }},
          {{"header", shape::text("name"), "",
            "The header that carries the token, in place of `Authorization: Bearer`."},
           [](const Value& v, JwtSettings& jwt) { jwt.header = v.token(); }},
          {{"cookie", shape::text("name"), "",
            "The cookie that carries the token, in place of `Authorization: Bearer`."},
           [](const Value& v, JwtSettings& jwt) { jwt.cookie = v.token(); }},
      });
  return table;
}

void read_jwt(const Value& value, Draft& draft) {
  draft.names_identity_source = true;
  JwtSettings jwt;
  jwt_table().read(value, jwt);
  allow_one_of(value, {"header", "cookie"});
  if (!allow_one_of(value, {"secret", "public_key_file", "jwks_file", "jwks_url"})) {
    throw Mistake{value.key_place(), "`jwt` has no key to verify tokens with",
                  "add `secret`, `public_key_file`, `jwks_file` or `jwks_url`"};
  }
  draft.settings.engine.identity.jwt = std::move(jwt);
}

// Of the fields that Penstock itself reads or writes, only these say something of the client alone.
void refuse_own_field(const Value& value, std::string_view name, std::string suggestion) {
  const http::FieldId id = http::field_id(name);
  if (id != http::FieldId::other && id != http::FieldId::authorization &&
      id != http::FieldId::cookie && id != http::FieldId::user_agent) {
    value.reject("a header that can carry a credential", std::move(suggestion));
  }
}

const Table<ApiKeySettings>& api_keys_table() {
  static const Table<ApiKeySettings> table(
      {"api_keys"},
      {
          {{"file", shape::text("path"), "",
            "One key a line, as `DIGEST USER NAME=VALUE...`. `penstock api-key` makes them.",
            Use::required},
           [](const Value& v, ApiKeySettings& api_keys) { api_keys.keys = read_api_key_file(v); }},
          {{"header", shape::text("name"), "X-Api-Key",
            "The header that carries the key. In `Authorization` it follows `Bearer`."},
           [](const Value& v, ApiKeySettings& api_keys) {
             api_keys.header = v.token();
             refuse_own_field(v, api_keys.header, "use X-Api-Key or Authorization");
           }},
      });
  return table;
}

void read_api_keys(const Value& value, Draft& draft) {
  draft.names_identity_source = true;
  if (value.node().kind == Node::Kind::scalar || value.is_list()) {
    value.fail("`api_keys` must be a map that names a file of their digests",
               "write {file: api-keys.txt}, and fill the file with `penstock api-key`");
  }
  ApiKeySettings api_keys;
  api_keys_table().read(value, api_keys);
  draft.settings.engine.identity.api_keys = std::move(api_keys);
}

void read_credential_name(const Value& value, LookupSettings& lookup) {
  const std::string text = value.text();
  std::string_view name = text;
  const std::string_view kind = base::take_until(name, '.');
  const bool is_header = spells(kind, "header");
  if ((!is_header && !spells(kind, "cookie")) || !http::is_token(name)) {
    value.reject("header.NAME or cookie.NAME", "write [header.Authorization, cookie.sessionid]");
  }
  if (is_header) {
    refuse_own_field(value, name, "send only what names the session, such as cookie.sessionid");
  }
  if (is_header && http::field_id(name) == http::FieldId::cookie) {
    value.fail("`send` cannot take all the cookies, since any change in one would be a new lookup",
               "name the session's, as in cookie.sessionid");
  }
  std::vector<std::string>& names = is_header ? lookup.headers : lookup.cookies;
  if (std::ranges::any_of(names, [&](std::string_view each) {
        return is_header ? http::same_cgi_name(each, name) : each == name;
      })) {
    value.fail("`send` names this twice", "remove one");
  }
  names.emplace_back(name);
}

const Table<LookupSettings>& lookup_table() {
  static const Table<LookupSettings> table(
      {"lookup"},
      {
          {{"url", url_shape(), "", "Where a GET tells whose the credentials are.", Use::required},
           [](const Value& v, LookupSettings& lookup) { lookup.url = read_url(v, "http"); }},
          {{"send", shape::one_or_more(shape::text()), "",
            "The credentials, each `header.NAME` or `cookie.NAME`. Nothing else of the request is "
            "sent.",
            Use::required},
           [](const Value& v, LookupSettings& lookup) {
             v.for_each([&](const Value& item) { read_credential_name(item, lookup); });
           }},
          {{"user_header", shape::text("name"), "X-User-Id",
            "The header of the answer that holds the user id."},
           [](const Value& v, LookupSettings& lookup) { lookup.user_header = v.token(); }},
          {{"user_json", shape::text(), "",
            "In place of `user_header`: the member of the answer's JSON that holds the user id, "
            "such as `user.id`. The other members are claims."},
           [](const Value& v, LookupSettings& lookup) { lookup.user_json = v.text(); }},
          {{"ttl", shape::duration({}, std::chrono::days(1)), "60s",
            "How long a user is remembered, and so how long a session outlasts its logout."},
           [](const Value& v, LookupSettings& lookup) { lookup.ttl = v.duration(); }},
          {{"timeout", shape::duration(base::Duration(1), std::chrono::seconds(30)), "1s",
            "How long a request waits for the answer before it goes on unauthenticated."},
           [](const Value& v, LookupSettings& lookup) { lookup.timeout = v.duration(); }},
          {{"misses_per_address", shape::integer(1, 1'000'000), "120",
            "How many unknown credentials one client may have looked up in a minute."},
           [](const Value& v, LookupSettings& lookup) { lookup.misses_per_address = v.integer(); }},
      });
  return table;
}

void read_lookup(const Value& value, Draft& draft) {
  draft.names_identity_source = true;
  if (value.node().kind == Node::Kind::scalar) {
    value.reject("a map", "write {url: URL, send: [cookie.sessionid]}");
  }
  LookupSettings lookup;
  lookup_table().read(value, lookup);
  allow_one_of(value, {"user_header", "user_json"});
  draft.settings.engine.identity.lookup = std::move(lookup);
}

void read_peers(const Value& value, HeaderSettings& header) {
  header.from = read_ranges(value);
  if (has_everyone(header.from)) {
    value.warn("`from` has every address, so any client can claim to be any user",
               "list only the proxies that authenticate");
  }
}

const Table<HeaderSettings>& header_table() {
  static const Table<HeaderSettings> table(
      {"identity_header"},
      {
          {{"name", shape::text("name"), "X-User-Id", "The header that holds the user id."},
           [](const Value& v, HeaderSettings& header) { header.name = v.token(); }},
          {{"from", shape::one_or_more(range_shape()), "",
            "The peers that are believed. They must overwrite the header, and it is removed from "
            "anyone else's request.",
            Use::required},
           read_peers},
      });
  return table;
}

void read_header(const Value& value, Draft& draft) {
  draft.names_identity_source = true;
  if (value.node().kind == Node::Kind::scalar) {
    value.reject("a map", "write {name: X-User-Id, from: [ADDRESS]}");
  }
  HeaderSettings header;
  header_table().read(value, header);
  draft.settings.engine.identity.header = std::move(header);
}

bool carries_credential(const identity::Settings& settings, std::string_view header) {
  const auto is_it = [header](std::string_view name) { return http::same_cgi_name(name, header); };
  return (settings.jwt && is_it(settings.jwt->header.value_or(""))) ||
         (settings.api_keys && is_it(settings.api_keys->header)) ||
         (settings.lookup && std::ranges::any_of(settings.lookup->headers, is_it));
}

void read_forward_as(const Value& value, Draft& draft) {
  identity::Settings& settings = draft.settings.engine.identity;
  std::string name = value.token();
  if (http::field_id(name) != http::FieldId::other || carries_credential(settings, name)) {
    value.reject("a header that has no other use", "write X-User-Id");
  }
  if (!draft.names_identity_source) {
    value.warn("there is no source of identity, so `forward_as` only removes its header",
               "add `jwt`, `api_keys`, `lookup` or `header`");
  }
  settings.forward_as = std::move(name);
}

}  // namespace

const Table<Draft>& identity_table() {
  static const Table<Draft> table(
      {"identity"},
      {
          {{"jwt", shape::map(jwt_table()), "", "Take the user from a verified JSON Web Token.",
            Use::serving},
           read_jwt},
          {{"api_keys", shape::map(api_keys_table()), "",
            "Take the user from an API key whose digest is in a file.", Use::serving},
           read_api_keys},
          {{"lookup", shape::map(lookup_table()), "",
            "Ask the application whose session or token this is.", Use::serving},
           read_lookup},
          {{"header", shape::map(header_table()), "",
            "Take the user from a header that an authenticating proxy sets.", Use::serving},
           read_header},
          {{"forward_as", shape::text("name"), "",
            "The header in which the upstream gets the verified user id. A client's copy is "
            "removed.",
            Use::serving},
           read_forward_as},
      });
  return table;
}

}  // namespace penstock::config
