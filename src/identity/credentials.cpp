#include "credentials.hpp"

#include <algorithm>

#include "penstock/base/text.hpp"
#include "penstock/http/cookies.hpp"
#include "penstock/identity/authenticator.hpp"

namespace penstock::identity {
namespace {

std::optional<std::string_view> bearer_token(std::string_view value) {
  constexpr std::string_view scheme = "Bearer";
  if (!base::istarts_with(value, scheme)) {
    return std::nullopt;
  }
  value.remove_prefix(scheme.size());
  const bool separated = value.empty() || value.front() == ' ' || value.front() == '\t';
  return separated ? std::optional(base::trim(value)) : std::nullopt;
}

void remove_every_spelling(http::Fields& fields, std::string_view name) {
  fields.remove_if([name](const http::Field& f) { return http::same_cgi_name(f.name, name); });
}

// Also drops the `_` spellings, which some upstreams would read in place of the checked field.
bool has_at_most_one(http::Fields& fields, std::string_view name) {
  fields.remove_if([name](const http::Field& field) {
    return http::same_cgi_name(field.name, name) && !base::iequals(field.name, name);
  });
  return std::count_if(fields.begin(), fields.end(), [name](const http::Field& field) {
           return base::iequals(field.name, name);
         }) <= 1;
}

// A browser sends a cookie once for each path and domain that it was set for.
bool has_at_most_one_value(const http::Fields& fields, std::string_view cookie) {
  std::optional<std::string_view> seen;
  bool same = true;
  http::for_each_cookie(fields, [&](std::string_view name, std::string_view value) {
    if (name == cookie) {
      same = same && seen.value_or(value) == value;
      seen = value;
    }
  });
  return same;
}

bool has_at_most_one_token(const JwtSettings& settings, http::Fields& fields) {
  if (settings.cookie) {
    return has_at_most_one_value(fields, *settings.cookie);
  }
  return settings.header ? has_at_most_one(fields, *settings.header)
                         : fields.count(http::FieldId::authorization) <= 1;
}

bool has_at_most_one_of_each(const LookupSettings& settings, http::Fields& fields) {
  return std::ranges::all_of(settings.headers,
                             [&](const auto& name) { return has_at_most_one(fields, name); }) &&
         std::ranges::all_of(settings.cookies,
                             [&](const auto& name) { return has_at_most_one_value(fields, name); });
}

std::string_view with_or_without_bearer(const http::Fields& fields, std::string_view header) {
  const std::string_view value = fields.find(header).value_or("");
  return bearer_token(value).value_or(value);
}

std::string_view authorization_bearer(const http::Fields& fields) {
  return bearer_token(fields.find(http::FieldId::authorization).value_or("")).value_or("");
}

// A recipient drops spaces at the ends and guesses at the encoding of the rest, either of which
// could make one user's id another's.
std::string_view encode_id(std::string_view id, base::TextStore& store) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  const std::span<char> room = store.allocate(id.size() * 3);
  std::size_t size = 0;
  for (const char c : id) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte > ' ' && byte < 0x7f && c != '%') {
      room[size++] = c;
    } else {
      room[size++] = '%';
      room[size++] = digits[byte / 16];
      room[size++] = digits[byte % 16];
    }
  }
  return {room.data(), size};
}

}  // namespace

std::string_view find_cookie(const http::Fields& fields, std::string_view cookie) {
  std::string_view found;
  http::for_each_cookie_as_sent(fields, [&](std::string_view name, std::string_view value) {
    found = name == cookie ? value : found;
  });
  return found;
}

std::string_view find_token(const JwtSettings& settings, const http::Fields& fields) {
  if (settings.cookie) {
    return http::unquoted_cookie(find_cookie(fields, *settings.cookie));
  }
  return settings.header ? with_or_without_bearer(fields, *settings.header)
                         : authorization_bearer(fields);
}

std::string_view find_api_key(const ApiKeySettings& settings, const http::Fields& fields) {
  return http::field_id(settings.header) == http::FieldId::authorization
             ? authorization_bearer(fields)
             : with_or_without_bearer(fields, settings.header);
}

std::optional<http::Problem> screen_credentials(const Settings& settings, http::Fields& fields,
                                                const http::Address& peer) {
  if (settings.header && !settings.header->from.contains(peer)) {
    remove_every_spelling(fields, settings.header->name);
  }
  // A believed peer's copy has yet to be read. `forward_user` replaces it.
  if (settings.forward_as &&
      !(settings.header && http::same_cgi_name(settings.header->name, *settings.forward_as))) {
    remove_every_spelling(fields, *settings.forward_as);
  }
  if ((settings.header && !has_at_most_one(fields, settings.header->name)) ||
      (settings.jwt && !has_at_most_one_token(*settings.jwt, fields)) ||
      (settings.api_keys && !has_at_most_one(fields, settings.api_keys->header)) ||
      (settings.lookup && !has_at_most_one_of_each(*settings.lookup, fields))) {
    return http::Problem{400, "A credential is repeated."};
  }
  return std::nullopt;
}

void screen_trailers(const Settings& settings, http::Fields& trailers) {
  trailers.remove(http::FieldId::authorization, http::FieldId::cookie);
  if (settings.header) {
    remove_every_spelling(trailers, settings.header->name);
  }
  if (settings.jwt && settings.jwt->header) {
    remove_every_spelling(trailers, *settings.jwt->header);
  }
  if (settings.api_keys) {
    remove_every_spelling(trailers, settings.api_keys->header);
  }
  if (settings.lookup) {
    for (const std::string& name : settings.lookup->headers) {
      remove_every_spelling(trailers, name);
    }
  }
  if (settings.forward_as) {
    remove_every_spelling(trailers, *settings.forward_as);
  }
}

void forward_user(const Settings& settings, const User* user, http::Fields& fields,
                  base::TextStore& store) {
  if (!settings.forward_as) {
    return;
  }
  remove_every_spelling(fields, *settings.forward_as);
  if (user != nullptr) {
    fields.add(*settings.forward_as, encode_id(user->id(), store));
  }
}

}  // namespace penstock::identity
