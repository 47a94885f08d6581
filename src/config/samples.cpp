#include "samples.hpp"

#include <algorithm>
#include <utility>

#include "geoip.hpp"
#include "header_map.hpp"
#include "penstock/base/text.hpp"

namespace penstock::config {
namespace {

using identity::Json;

struct RequestDraft : SampleRequest {
  bool names_host = false;
  bool names_user = false;
  std::string user_id;
  Json claims;
};

void read_target(const Value& value, RequestDraft& request) {
  request.target = value.text();
  if (!request.target.starts_with('/') && request.target != "*") {
    value.fail("`path` must start with a slash", "give a URL's `scheme` and `host` their own keys");
  }
  if (request.target.find_first_of(" \t") != std::string::npos) {
    value.fail("`path` has a space, which no client can send", "write it as %20");
  }
}

void read_peer(const Value& value, RequestDraft& request) {
  const auto address = http::Address::parse(value.text());
  if (!address) {
    value.reject("one IP address", "write it as 192.0.2.1 or \"2001:db8::1\", with no port");
  }
  request.peer = *address;
}

void read_request_fields(const Value& value, RequestDraft& request) {
  request.headers = read_header_map(value);
  for (const http::OwnedField& field : request.headers) {
    if (http::field_id(field.name) == http::FieldId::host &&
        std::exchange(request.names_host, true)) {
      value.fail("the request has more than one host", "name it once, with `host`");
    }
  }
}

// Rules see every claim as text, so a scalar's type does not matter.
Json read_claim(const Value& value) {
  Json json{.name = std::string(value.key())};
  if (value.node().kind == Node::Kind::scalar) {
    json.kind = Json::Kind::string;
    json.text = value.raw_text();
  } else if (!value.node().children.empty()) {
    json.kind = value.is_map() ? Json::Kind::object : Json::Kind::array;
    for (const Value& child : value.is_map() ? value.entries() : value.items()) {
      json.children.push_back(read_claim(child));
    }
  }
  return json;
}

void read_user_id(const Value& value, RequestDraft& request) {
  request.names_user = !value.is_null();
  if (request.names_user) {
    request.user_id = value.text();
  }
}

void read_claims(const Value& value, RequestDraft& request) {
  if (!value.entries().empty() && !request.names_user) {
    value.fail("only a user has `claims`", "add a `user_id`");
  }
  request.claims = read_claim(value);
}

void read_location(const Value& value, RequestDraft& request) {
  read_stated_location(value, request.location);
}

const Table<RequestDraft>& request_table() {
  static const Table<RequestDraft> table(
      {"request"},
      {
          {{"method", shape::text()},
           [](const Value& v, RequestDraft& request) { request.method = v.token(); }},
          {{"path", shape::text()}, read_target},
          {{"host", shape::text()},
           [](const Value& v, RequestDraft& request) {
             request.host = v.text();
             request.names_host = true;
           }},
          {{"scheme", shape::choice({"http", "https"})},
           [](const Value& v, RequestDraft& request) { request.secure = v.choice<bool>(); }},
          {{"ip", shape::text()}, read_peer},
          {{"headers", shape::headers()}, read_request_fields},
          {{"body", shape::text()},
           [](const Value& v, RequestDraft& request) { request.set_body(v.raw_text()); }},
          {{"user_id", shape::text()}, read_user_id},
          {{"claims", shape::text()}, read_claims},
          {{"country", shape::text()}, read_location},
          {{"continent", shape::text()}, read_location},
          {{"state", shape::text()}, read_location},
          {{"city", shape::text()}, read_location},
          {{"postal_code", shape::text()}, read_location},
          {{"latitude", shape::text()}, read_location},
          {{"longitude", shape::text()}, read_location},
          {{"time_zone", shape::text()}, read_location},
          {{"asn", shape::text()}, read_location},
          {{"as_org", shape::text()}, read_location},
          {{"isp", shape::text()}, read_location},
          {{"connection_type", shape::text()}, read_location},
      });
  return table;
}

}  // namespace

void SampleRequest::set_body(std::string text) {
  const auto add_unless_present = [this](std::string name, std::string value) {
    if (std::ranges::none_of(headers,
                             [&](const auto& each) { return base::iequals(each.name, name); })) {
      headers.push_back({std::move(name), std::move(value)});
    }
  };
  add_unless_present("Content-Type", text.starts_with('{') ? "application/json"
                                                           : "application/x-www-form-urlencoded");
  add_unless_present("Content-Length", std::to_string(text.size()));
  body = std::move(text);
}

const Section& request_section() {
  return request_table();
}

SampleRequest read_request(const Value& map) {
  RequestDraft request;
  request_table().read(map, request);
  if (request.names_user) {
    request.user = std::make_shared<const identity::User>(std::move(request.user_id),
                                                          std::move(request.claims));
  }
  return std::move(static_cast<SampleRequest&>(request));
}

const Table<SampleResponse>& response_table() {
  static const Table<SampleResponse> table(
      {"response"},
      {
          {{"status", shape::integer(200, 599)},
           [](const Value& v, SampleResponse& response) {
             response.status = static_cast<int>(v.integer());
           }},
          {{"takes", shape::duration({}, std::chrono::days(1))},
           [](const Value& v, SampleResponse& response) { response.takes = v.duration(); }},
          {{"headers", shape::headers()},
           [](const Value& v, SampleResponse& response) { response.headers = read_header_map(v); }},
          {{"body", shape::text()},
           [](const Value& v, SampleResponse& response) { response.body = v.raw_text(); }},
      });
  return table;
}

}  // namespace penstock::config
