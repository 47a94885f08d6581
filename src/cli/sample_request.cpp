#include "sample_request.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "penstock/base/text.hpp"
#include "penstock/http/fields.hpp"

namespace penstock::cli {
namespace {

using identity::Json;

void read_url(const std::string& text, config::SampleRequest& request) {
  if (text.find_first_of(" \t") != std::string::npos || !http::is_field_value(text)) {
    throw Misuse("the URL has a space or a control character. Write a space as %20");
  }
  if (text.starts_with('/') || text == "*") {
    request.target = text;
    return;
  }
  const auto url = http::Url::parse(text);
  if (!url) {
    throw Misuse(
        "the URL must be a path, such as /login, or start with http:// or https:// and have only "
        "ASCII, no user and no fragment");
  }
  request.secure = url->secure;
  request.host = url->authority();
  request.target = url->target;
}

config::SampleField read_header(std::string_view line) {
  const bool has_colon = line.find(':') != std::string_view::npos;
  const std::string_view name = base::take_until(line, ':');
  const std::string_view value = base::trim(line);
  if (!has_colon || !http::is_token(name) || !http::is_field_value(value)) {
    throw Misuse("-H must be one line of the form 'Name: value'");
  }
  if (http::field_id(name) == http::FieldId::content_length &&
      !base::parse_number<std::uint64_t>(value)) {
    throw Misuse("Content-Length must be a number of bytes");
  }
  return {std::string(name), std::string(value)};
}

// A name that is repeated makes a list.
Json read_claims(const std::vector<std::string>& claims) {
  Json object{.kind = Json::Kind::object};
  for (std::string_view claim : claims) {
    if (claim.find('=') == std::string_view::npos || claim.starts_with('=')) {
      throw Misuse("--claim must be of the form NAME=VALUE");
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

config::SampleRequest sample_request(const Options& options) {
  if (!http::is_token(options.method)) {
    throw Misuse("the method must be a word, and comes first: penstock explain GET /login");
  }
  config::SampleRequest request{.method = options.method};
  read_url(options.url, request);
  bool names_host = false;
  for (const std::string& line : options.headers) {
    request.headers.push_back(read_header(line));
    if (base::iequals(request.headers.back().name, "Host") && std::exchange(names_host, true)) {
      throw Misuse("a request has only one Host");
    }
  }
  if (options.data) {
    request.set_body(*options.data);
  }
  if (!options.ip.empty()) {
    const auto peer = http::Address::parse(options.ip);
    if (!peer) {
      throw Misuse(fmt::format("--ip must be one IP address, not {}", base::printable(options.ip)));
    }
    request.peer = *peer;
  }
  if (!options.user.empty()) {
    request.user =
        std::make_shared<const identity::User>(options.user, read_claims(options.claims));
  }
  return request;
}

}  // namespace penstock::cli
