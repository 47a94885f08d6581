#include "lookup_messages.hpp"

#include <algorithm>

#include "claims.hpp"
#include "credentials.hpp"
#include "penstock/base/text.hpp"

namespace penstock::identity {
namespace {

Authentication user_or_anonymous(std::shared_ptr<const User> user) {
  return user ? Authentication{.user = std::move(user)} : Authentication{.failure = anonymous};
}

Authentication read_user_header(const http::Fields& fields, std::string_view name) {
  const auto has_name = [name](const http::Field& f) { return base::iequals(f.name, name); };
  if (std::count_if(fields.begin(), fields.end(), has_name) > 1) {
    return {.failure = malformed};
  }
  const std::string_view id = fields.find(name).value_or("");
  return user_or_anonymous(id.empty() ? nullptr : std::make_shared<const User>(std::string(id)));
}

Authentication read_user_json(std::string_view body, std::string_view name) {
  const std::string_view text = body.substr(0, body.find_last_not_of(" \t\r\n") + 1);
  if (text.empty() || text == "null") {
    return {.failure = anonymous};
  }
  std::optional<Json> claims = Json::parse_object(text);
  return claims ? user_or_anonymous(user_from_claims(std::move(*claims), name))
                : Authentication{.failure = malformed};
}

}  // namespace

bool gather_credentials(const LookupSettings& settings, const http::Fields& fields,
                        std::string& out) {
  out.clear();
  for (const std::string& name : settings.headers) {
    out.append(fields.find(name).value_or("")).push_back('\n');
  }
  for (const std::string& name : settings.cookies) {
    out.append(find_cookie(fields, name)).push_back('\n');
  }
  return out.size() > settings.headers.size() + settings.cookies.size();
}

Question make_question(const LookupSettings& settings, const http::Fields& fields,
                       std::string_view mark) {
  Question question;
  for (const std::string& name : settings.headers) {
    if (const std::string_view value = fields.find(name).value_or(""); !value.empty()) {
      question.fields.emplace_back(name, value);
    }
  }
  std::string cookies;
  for (const std::string& name : settings.cookies) {
    if (const std::string_view value = find_cookie(fields, name); !value.empty()) {
      cookies.append(cookies.empty() ? "" : "; ").append(name).append("=").append(value);
    }
  }
  if (!cookies.empty()) {
    question.fields.emplace_back("Cookie", std::move(cookies));
  }
  if (settings.user_json) {
    question.fields.emplace_back("Accept", "application/json");
  }
  question.fields.emplace_back(mark_field, mark);
  return question;
}

Authentication read_answer(const LookupSettings& settings, const http::ResponseHead& head,
                           std::string_view body) {
  // A redirect leads to the login page.
  if (head.status / 100 == 3 || head.status == 401 || head.status == 403) {
    return {.failure = anonymous};
  }
  if (head.status / 100 != 2) {
    return {.failure = "lookup_status"};
  }
  return settings.user_json ? read_user_json(body, *settings.user_json)
                            : read_user_header(head.fields, settings.user_header);
}

}  // namespace penstock::identity
