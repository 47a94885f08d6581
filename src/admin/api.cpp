#include "penstock/admin/api.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "call.hpp"
#include "dashboard.hpp"
#include "guards.hpp"
#include "penstock/base/text.hpp"
#include "penstock/http/target.hpp"
#include "penstock/telemetry/prometheus.hpp"

namespace penstock::admin {
namespace {

using server::Responder;

constexpr std::string_view page_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

struct Route {
  std::string_view method;
  std::string_view path;
  void (*handle)(const Call&);
};

constexpr auto routes = std::to_array<Route>({
    {"GET", "/api/status", get_status},
    {"GET", "/api/timeline", get_timeline},
    {"GET", "/api/rules", get_rules},
    {"GET", "/api/upstreams", get_upstreams},
    {"GET", "/api/clients", get_clients},
    {"GET", "/api/refusals", get_refusals},
    {"GET", "/api/quotas", get_quotas},
    {"POST", "/api/keys/show", show_key},
    {"POST", "/api/keys/reset", reset_key},
    {"GET", "/api/blocks", get_blocks},
    {"POST", "/api/blocks", post_block},
    {"DELETE", "/api/blocks", delete_block},
    {"POST", "/api/explain", post_explain},
    {"POST", "/api/preview", post_preview},
    {"POST", "/api/reload", post_reload},
});

server::Response wrong_method(std::string_view allowed) {
  server::Response response = failure(405, fmt::format("this path takes {}", allowed));
  response.fields.push_back({"Allow", allowed});
  return response;
}

server::Response serve_file(const File& file, std::string_view method) {
  if (method != "GET") {
    return wrong_method("GET");
  }
  return {200,
          file.content_type,
          std::string(file.bytes),
          {{"Content-Security-Policy", page_policy},
           {"Referrer-Policy", "no-referrer"},
           {"Cross-Origin-Opener-Policy", "same-origin"},
           {"Cross-Origin-Resource-Policy", "same-origin"}}};
}

server::Handling serve_api(Context& context, std::string_view method, const http::Target& target) {
  const auto* route = std::ranges::find_if(
      routes, [&](const Route& each) { return each.path == target.path && each.method == method; });
  if (route == routes.end()) {
    const auto* other = std::ranges::find(routes, target.path, &Route::path);
    if (other == routes.end()) {
      return failure(404, "the API has no such path");
    }
    return wrong_method(other->handle == get_blocks ? "GET, POST, DELETE" : other->method);
  }
  return [&context, route, query = std::string(target.query)](const std::string& body,
                                                              const server::Reply& reply) {
    try {
      route->handle(
          {context, route->method == "POST" ? Arguments::of_body(body) : Arguments::of_query(query),
           reply});
    } catch (const std::exception&) {
      reply(current_failure());
    }
  };
}

}  // namespace

Api::Api(net::Loop& loop, const http::HostPort& place, Host& host)
    : context_(std::make_unique<Context>(loop, host)),
      responder_(
          loop, place, [this](const http::RequestHead& head) { return handle(head); }, failure) {
  follow_plan();
}

Api::~Api() = default;

void Api::follow_plan() {
  context_->fleet.join(context_->running().fleet);
}

server::Handling Api::handle(const http::RequestHead& head) {
  const http::Target target = http::split_target(head.target).value_or(http::Target{});
  if (auto response = serve_open(target.path)) {
    return std::move(*response);
  }
  const std::optional<File> file = dashboard_file(target.path);
  if (!file && !target.path.starts_with("/api/")) {
    return Responder::plain(404,
                            "This is Penstock's admin listener. It has /healthz, /readyz, "
                            "/metrics, /api/ and a dashboard at /.");
  }
  if (const auto problem = check_site(head.fields, access_)) {
    return failure(problem->status, problem->detail);
  }
  const std::string_view method = head.method == "HEAD" ? "GET" : head.method;
  if (file) {
    return serve_file(*file, method);
  }
  if (const auto problem = check_token(head.fields, access_)) {
    return failure(problem->status, problem->detail);
  }
  return serve_api(*context_, method, target);
}

std::optional<server::Response> Api::serve_open(std::string_view path) const {
  if (path == "/healthz") {
    return Responder::plain(200, "ok");
  }
  if (path == "/readyz") {
    const auto why = context_->host.state().why_unready;
    return why ? Responder::plain(503, fmt::format("not ready: {}", *why))
               : Responder::plain(200, "ready");
  }
  if (path == "/metrics") {
    const Running& running = context_->running();
    return server::Response{200, telemetry::prometheus_media_type,
                            telemetry::to_prometheus(*running.monitor, running.policy->rule_set(),
                                                     context_->host.vitals())};
  }
  return std::nullopt;
}

std::string login_link(const http::HostPort& place, std::string_view token) {
  // Browsers refuse the addresses that stand for all interfaces.
  const bool is_any = place.host == "0.0.0.0" || place.host == "::";
  const http::HostPort seen{is_any ? "localhost" : place.reachable().host, place.port};
  return fmt::format("http://{}/#token={}", seen.to_string(), as_query_value(token));
}

std::string as_query_value(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    encoded += base::is_alphanumeric(c) || c == '-' || c == '_' || c == '.'
                   ? std::string(1, c)
                   : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

}  // namespace penstock::admin
