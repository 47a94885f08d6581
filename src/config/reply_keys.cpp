#include "reply_keys.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "header_map.hpp"
#include "penstock/base/text.hpp"
#include "penstock/http/authority.hpp"
#include "penstock/http/target.hpp"

namespace penstock::config {
namespace {

using rules::Action;
using rules::Rule;

constexpr std::size_t largest_body = std::size_t{1} << 20;
constexpr std::size_t longest_location = 4096;
constexpr std::size_t most_header_bytes = std::size_t{16} * 1024;

bool has_header(const rules::Response& response, std::string_view name) {
  return std::ranges::any_of(response.headers,
                             [name](const auto& each) { return base::iequals(each.name, name); });
}

bool forbids_body(const rules::Response& response) {
  const int status = response.status.value_or(0);
  return status == 204 || status == 205;
}

bool is_ours_to_write(std::string_view name) {
  using enum http::FieldId;
  constexpr std::array framing{connection, content_length,    host,   keep_alive, proxy_connection,
                               te,         transfer_encoding, upgrade};
  return std::ranges::count(framing, http::field_id(name)) != 0;
}

void read_status(const Value& value, Rule& rule) {
  if (rule.action == Action::redirect) {
    read_redirect_status(value, rule);
  } else {
    rule.response.status = static_cast<int>(value.integer());
  }
}

void read_headers(const Value& value, Rule& rule) {
  for (const Value& entry : value.entries()) {
    if (is_ours_to_write(entry.key())) {
      value.load().error({entry.key_place(), fmt::format("{} cannot be set", entry.name()),
                          "remove it: Penstock writes the framing itself"});
    } else if (rule.action == Action::redirect && base::iequals(entry.key(), "Location")) {
      value.load().error(
          {entry.key_place(), "a redirect's Location is its `location`", "remove the header"});
    }
  }
  rule.response.headers = read_header_map(value);
  std::size_t size = 0;
  for (const http::OwnedField& field : rule.response.headers) {
    size += field.name.size() + field.value.size();
  }
  if (size > most_header_bytes) {
    value.fail("`headers` has over 16KiB", "use fewer, or shorter ones");
  }
}

std::string media_type_of(std::string_view body) {
  const std::size_t start = body.find_first_not_of(" \t\r\n");
  switch (start == std::string_view::npos ? ' ' : body[start]) {
    case '{':
    case '[':
      return "application/json";
    case '<':
      return "text/html; charset=utf-8";
    default:
      return "text/plain; charset=utf-8";
  }
}

void set_body(const Value& value, std::string body, rules::Response& response) {
  if (body.size() > largest_body) {
    value.fail("`body` has over 1MiB", "use a shorter one");
  }
  if (!body.empty() && forbids_body(response)) {
    value.fail(fmt::format("status {} cannot have a body", response.status.value_or(0)),
               "remove the body, or use another status");
  }
  if (!has_header(response, "Content-Type")) {
    response.headers.push_back({"Content-Type", media_type_of(body)});
  }
  response.body = std::move(body);
}

void read_body_file(const Value& value, Rule& rule) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string body = value.read_file(value.path(), largest_body);
  body.erase(0, body.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  set_body(value, std::move(body), rule.response);
}

const Table<Rule>& reply_table() {
  static const Table<Rule> table(
      {"rule_response"},
      {
          {{"status", shape::integer(200, 599), "the action's own", "The reply's status."},
           read_status},
          {{"headers", shape::headers(), "",
            "Added to the reply, in place of any of the same name. A list repeats a header."},
           read_headers},
          {{"body", shape::text(), "problem JSON, or a page",
            "Sent as it is: as JSON if it starts with `{` or `[`, as HTML with `<`, else as text, "
            "unless `headers` has a `Content-Type`."},
           [](const Value& v, Rule& rule) { set_body(v, v.raw_text(), rule.response); }},
          {{"body_file", shape::text("path"), "", "A file of at most 1MiB, in place of `body`."},
           read_body_file},
      });
  return table;
}

}  // namespace

void read_location(const Value& value, Rule& rule) {
  std::string location;
  http::append_as_uri(location, value.text(), "#[]");
  const bool is_path = location.starts_with('/') && !location.starts_with("//");
  const auto url = http::Url::parse(std::string_view(location).substr(0, location.find('#')));
  if ((!is_path && (!url || url->server.host.find('%') != std::string::npos)) ||
      location.size() > longest_location) {
    value.reject("an http or https URL, or a path",
                 "write it as https://example.com/new or /new, with a host in ASCII");
  }
  rule.redirect.location = std::move(location);
}

void read_keep_path(const Value& value, Rule& rule) {
  rules::Redirect& redirect = rule.redirect;
  redirect.keeps_path = value.boolean();
  if (!redirect.keeps_path || redirect.location.empty()) {
    return;
  }
  if (redirect.location.find_first_of("?#") != std::string::npos) {
    value.fail("with `keep_path`, `location` cannot have a query or a fragment",
               "the request's own path and query are appended to it");
  }
  redirect.location.erase(redirect.location.find_last_not_of('/') + 1);
  if (redirect.location.empty()) {
    value.fail("with `keep_path`, a `location` of / sends each request back to itself",
               "name another host, or a prefix such as /v2");
  }
}

void read_redirect_status(const Value& value, Rule& rule) {
  const auto status = static_cast<int>(value.integer());
  if (std::ranges::count(std::array{301, 302, 303, 307, 308}, status) == 0) {
    value.reject("301, 302, 303, 307 or 308",
                 "301 and 308 are permanent; 307 and 308 keep the method and the body");
  }
  if (rule.response.status) {
    value.fail("the redirect has two statuses", "keep one");
  }
  rule.response.status = status;
}

Shape response_shape() {
  return shape::map(reply_table());
}

void read_response(const Value& value, Rule& rule) {
  reply_table().read(value, rule);
  allow_one_of(value, {"body", "body_file"});
  rules::Response& response = rule.response;
  if (response.status == 304) {
    value.fail("status 304 would tell the client to use its cached copy", "use another status");
  }
  if (forbids_body(response)) {
    response.body.emplace();
  }
  if (response.status == 429 && rule.action != Action::rate_limit &&
      !has_header(response, "Retry-After")) {
    response.headers.push_back({"Retry-After", "60"});
  }
}

}  // namespace penstock::config
