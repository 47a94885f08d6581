#include "penstock/admin/sample_request.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "penstock/base/error.hpp"
#include "penstock/base/text.hpp"
#include "penstock/http/fields.hpp"

namespace penstock::admin {
namespace {

using identity::Json;

void read_url(const std::string& text, config::SampleRequest& request) {
  if (text.find_first_of(" \t") != std::string::npos || !http::is_field_value(text)) {
    throw base::Error("the URL has a space or a control character. Write a space as %20");
  }
  if (text.starts_with('/') || text == "*") {
    request.target = text;
    return;
  }
  const auto url = http::Url::parse(text);
  if (!url) {
    throw base::Error(
        "the URL must be a path, such as /login, or start with http:// or https:// and have only "
        "ASCII, no user and no fragment");
  }
  request.secure = url->secure;
  request.host = url->authority();
  request.target = url->target;
}

http::OwnedField read_header(std::string_view line) {
  const bool has_colon = line.find(':') != std::string_view::npos;
  const std::string_view name = base::take_until(line, ':');
  const std::string_view value = base::trim(line);
  if (!has_colon || !http::is_token(name) || !http::is_field_value(value)) {
    throw base::Error("a header must be one line of the form 'Name: value'");
  }
  if (http::field_id(name) == http::FieldId::content_length &&
      !base::parse_number<std::uint64_t>(value)) {
    throw base::Error("Content-Length must be a number of bytes");
  }
  return {std::string(name), std::string(value)};
}

// A name that is repeated makes a list.
Json read_claims(const std::vector<std::string>& claims) {
  Json object{.kind = Json::Kind::object};
  for (std::string_view claim : claims) {
    if (claim.find('=') == std::string_view::npos || claim.starts_with('=')) {
      throw base::Error("a claim must be of the form NAME=VALUE");
    }
    const std::string name(base::take_until(claim, '='));
    auto list = std::ranges::find(object.children, name, &Json::name);
    if (list == object.children.end()) {
      list = object.children.insert(list, {.kind = Json::Kind::array, .name = name});
    }
    list->children.push_back({.kind = Json::Kind::string, .text = std::string(claim)});
  }
  return object;
}

}  // namespace

config::SampleRequest sample_request(const TypedRequest& typed) {
  if (!http::is_token(typed.method)) {
    throw base::Error("the method must be a word, and comes before the URL, as in GET /login");
  }
  config::SampleRequest request{.method = typed.method};
  read_url(typed.url, request);
  bool names_host = false;
  for (const std::string& line : typed.headers) {
    request.headers.push_back(read_header(line));
    if (base::iequals(request.headers.back().name, "Host") && std::exchange(names_host, true)) {
      throw base::Error("a request has only one Host");
    }
  }
  if (typed.body) {
    request.set_body(*typed.body);
  }
  if (!typed.ip.empty()) {
    const auto peer = http::Address::parse(typed.ip);
    if (!peer) {
      throw base::Error(
          fmt::format("the peer must be one IP address, not {}", base::printable(typed.ip)));
    }
    request.peer = *peer;
  }
  if (!typed.user.empty()) {
    request.user = std::make_shared<const identity::User>(typed.user, read_claims(typed.claims));
  }
  return request;
}

}  // namespace penstock::admin
