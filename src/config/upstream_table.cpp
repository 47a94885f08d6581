#include "upstream_table.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "addresses.hpp"
#include "certificate_table.hpp"
#include "conditions.hpp"
#include "penstock/base/text.hpp"
#include "spelling.hpp"
#include "timeouts_table.hpp"

namespace penstock::config {
namespace {

using namespace std::chrono_literals;
using Use = Key::Use;

constexpr std::size_t max_upstreams = 1000;
constexpr std::size_t longest_name = 64;
// What a `sockaddr_un` holds.
constexpr std::size_t longest_socket_path = 107;
constexpr std::string_view unix_scheme = "unix:";

struct UpstreamDraft : engine::Destination {
  explicit UpstreamDraft(const Settings& so_far)
      : upstream{.connect_timeout = so_far.timeouts.connect,
                 .answer_timeout = so_far.timeouts.upstream},
        earlier(so_far.upstreams) {}

  Upstream upstream;
  const std::vector<Upstream>& earlier;
};

Shape endpoint_url_shape() {
  return shape::text("URL", R"(^\s*([hH][tT][tT][pP][sS]?://|unix:))");
}

Endpoint read_socket(const Value& value) {
  std::string path = value.text().substr(unix_scheme.size());
  if (path.starts_with("///")) {
    path.erase(0, 2);
  }
  if (!path.starts_with('/') || path.size() > longest_socket_path) {
    value.reject(fmt::format("an absolute path of at most {} bytes", longest_socket_path),
                 "write it as unix:/run/app.sock");
  }
  return {{.server = {"localhost", 80}}, std::move(path)};
}

void add_endpoint(const Value& value, Upstream& upstream) {
  Endpoint endpoint = value.text().starts_with(unix_scheme) ? read_socket(value)
                                                            : Endpoint{read_url(value, "http")};
  if (endpoint.url.target != "/") {
    value.fail(fmt::format("{} cannot have a path or a query", value.name()),
               "end it after the port: a request keeps its own path");
  }
  if (std::ranges::find(upstream.endpoints, endpoint) != upstream.endpoints.end()) {
    value.fail(fmt::format("{} is listed twice", value.shown()), "remove one");
  }
  upstream.endpoints.push_back(std::move(endpoint));
}

void read_one_url(const Value& value, UpstreamDraft& draft) {
  if (value.is_list()) {
    value.reject("one URL", "for several, write `urls`");
  }
  add_endpoint(value, draft.upstream);
}

void read_urls(const Value& value, UpstreamDraft& draft) {
  if (value.items().size() > max_endpoints) {
    value.fail(fmt::format("{} has more than {} entries", value.name(), max_endpoints),
               "put a load balancer in front of them, and name that");
  }
  value.for_each([&](const Value& item) { add_endpoint(item, draft.upstream); });
}

void read_upstream_host(const Value& value, UpstreamDraft& draft) {
  std::string host = value.text();
  if (const auto authority = http::parse_authority(host); !authority || authority->host.empty()) {
    value.reject("a host name", "write it as api.example.com or api.example.com:3000");
  }
  draft.upstream.host = std::move(host);
}

void read_health_path(const Value& value, HealthCheck& health) {
  health.path = value.text();
  if (!health.path.starts_with('/') || !http::Url::parse("http://host" + health.path)) {
    value.reject("a path", "write it as /healthz, with any space or `#` percent-encoded");
  }
}

const Table<HealthCheck>& health_table() {
  static const Table<HealthCheck> table(
      {"upstream_health"},
      {
          {{"path", shape::text("path"), "",
            "Asked of each endpoint with GET. A 2xx or 3xx answer passes.", Use::required},
           read_health_path},
          {{"interval", shape::duration(100ms, 1h), "5s", "From one check to the next."},
           [](const Value& v, HealthCheck& health) { health.interval = v.duration(); }},
          {{"timeout", shape::duration(100ms, 1h), "2s", "For a check to be answered."},
           [](const Value& v, HealthCheck& health) { health.timeout = v.duration(); }},
      });
  return table;
}

void read_server_name(const Value& value, UpstreamTls& tls) {
  std::string name = value.text();
  // To OpenSSL, a leading dot stands for every name below it.
  if (const auto authority = http::parse_authority(name);
      !authority || authority->host != name || name.starts_with('.')) {
    value.reject("a host name", "write it as api.example.com, with no port");
  }
  tls.server_name = std::move(name);
}

const Table<UpstreamTls>& tls_table() {
  static const Table<UpstreamTls> table(
      {"upstream_tls"},
      {
          {{"ca_file", shape::text("path"), "the system's authorities",
            "A PEM file of the only authorities to trust."},
           [](const Value& v, UpstreamTls& tls) { tls.authorities = read_authorities(v); }},
          {{"server_name", shape::text("name"), "the URL's host",
            "The name that is sent, and that the certificate must be for."},
           read_server_name},
      });
  return table;
}

void read_tls(const Value& value, UpstreamDraft& draft) {
  tls_table().read(value, draft.upstream.tls);
  const std::vector<Endpoint>& endpoints = draft.upstream.endpoints;
  if (!endpoints.empty() &&
      std::ranges::none_of(endpoints, [](const Endpoint& each) { return each.url.secure; })) {
    throw Mistake{value.key_place(), "`tls` is not used, because no URL is https",
                  "write https:// in the URL, or remove `tls`"};
  }
}

const Table<Upstream>& upstream_timeouts_table() {
  static const Table<Upstream> table(
      {"upstream_timeouts"},
      {
          {{"connect", timeout(), "as in `timeouts`", "For a connection to open."},
           [](const Value& v, Upstream& upstream) { upstream.connect_timeout = v.duration(); }},
          {{"upstream", timeout(), "as in `timeouts`", "Without progress while waiting on it."},
           [](const Value& v, Upstream& upstream) { upstream.answer_timeout = v.duration(); }},
      });
  return table;
}

void read_max_concurrency(const Value& value, UpstreamDraft& draft) {
  const std::string text = value.text();
  if (spells(text, "adaptive")) {
    draft.admission.max_concurrency.reset();
  } else if (std::none_of(text.begin(), text.end(), base::is_digit)) {
    value.reject(
        "a number or `adaptive`",
        "give how many requests the upstream can work on at once, or let `adaptive` find out");
  } else {
    draft.admission.max_concurrency = value.integer();
  }
}

const Table<admission::Settings>& upstream_queue_table() {
  static const Table<admission::Settings> table(
      {"upstream_queue"},
      {
          {{"limit", shape::integer(0, max_waiters), "1024", "How many requests may wait."},
           [](const Value& v, admission::Settings& gate) { gate.queue_limit = v.integer(); }},
          {{"timeout", shape::duration(base::Duration(1), std::chrono::days(1)), "5s",
            "The longest wait. While a queue stands, waits are cut shorter."},
           [](const Value& v, admission::Settings& gate) { gate.queue_timeout = v.duration(); }},
      });
  return table;
}

void read_name(const Value& value, UpstreamDraft& draft) {
  draft.name = draft.upstream.name = value.text();
  const auto is_plain = [](char c) {
    return base::is_alphanumeric(c) || c == '-' || c == '_' || c == '.';
  };
  if (draft.name.size() > longest_name || !std::ranges::all_of(draft.name, is_plain)) {
    value.reject(fmt::format("at most {} letters, digits, `-`, `_` and `.`", longest_name),
                 "it is written to logs, so keep it short and plain");
  }
  if (std::ranges::find(draft.earlier, draft.name, &Upstream::name) != draft.earlier.end()) {
    value.fail(fmt::format("the upstream name {} is repeated", value.shown()),
               "give each upstream its own");
  }
}

void read_upstream_conditions(const Value& value, UpstreamDraft& draft) {
  if (value.node().kind != Node::Kind::scalar && value.node().children.empty()) {
    value.fail("`conditions` is empty, so the upstream would get every request",
               "indent the tests under it; the one for all other requests goes in `upstream`");
  }
  draft.conditions = read_conditions(value);
}

// The keys that `upstream` and the items of `upstreams` share, after those given.
template <typename... Rows>
Table<UpstreamDraft> table_of(std::string_view name, Rows... first) {
  return {
      {name},
      {
          first...,
          {{"url", endpoint_url_shape(), "",
            "`http://HOST:PORT`, `https://HOST:PORT` or `unix:/PATH`. Give this or `urls`.",
            Use::serving},
           read_one_url},
          {{"urls", shape::one_or_more(endpoint_url_shape()), "",
            "Several endpoints, which share the requests.", Use::serving},
           read_urls},
          {{"balance", shape::choice({"least_requests", "round_robin"}), "least_requests",
            "Which endpoint gets a request: the one with the fewest in flight, or each in turn.",
            Use::serving},
           [](const Value& v, UpstreamDraft& draft) {
             draft.upstream.balance = v.choice<Balance>();
           }},
          {{"health", shape::map(health_table()), "",
            "Checks that eject an endpoint before requests fail on it.", Use::serving},
           [](const Value& v, UpstreamDraft& draft) {
             health_table().read(v, draft.upstream.health.emplace());
           }},
          {{"tls", shape::map(tls_table()), "", "How `https` endpoints are verified.",
            Use::serving},
           read_tls},
          {{"http2", shape::boolean(), "false", "Speak HTTP/2 to it, as gRPC needs.", Use::serving},
           [](const Value& v, UpstreamDraft& draft) { draft.upstream.http2 = v.boolean(); }},
          {{"host", shape::text(), "the client's `Host`", "What the upstream gets as `Host`.",
            Use::serving},
           read_upstream_host},
          {{"max_concurrency",
            shape::either({shape::integer(1, 100'000'000), shape::choice({"adaptive"})}), "1024",
            "How many requests may await its answer at once. `adaptive` finds that from its "
            "latency."},
           read_max_concurrency},
          {{"queue", shape::map(upstream_queue_table()), "",
            "Where requests beyond `max_concurrency` wait. The rest get 503."},
           [](const Value& v, UpstreamDraft& draft) {
             upstream_queue_table().read(v, draft.admission);
           }},
          {{"timeouts", shape::map(upstream_timeouts_table()), "", "This upstream's own timeouts.",
            Use::serving},
           [](const Value& v, UpstreamDraft& draft) {
             upstream_timeouts_table().read(v, draft.upstream);
           }},
      }};
}

const Table<UpstreamDraft>& upstream_table() {
  static const Table<UpstreamDraft> table = table_of("upstream");
  return table;
}

const Table<UpstreamDraft>& named_upstream_table() {
  using Row = Table<UpstreamDraft>::Row;
  static const Table<UpstreamDraft> table = table_of(
      "upstreams",
      Row{{"name", shape::text("name"), "", "Unique. Identifies it in logs and rule tests.",
           Use::required},
          read_name},
      Row{{"conditions", shape::conditions(), "", "The requests that it gets.", Use::required},
          read_upstream_conditions});
  return table;
}

void read_map(const Table<UpstreamDraft>& table, const Value& map, UpstreamDraft& draft) {
  table.read(map, draft);
  // A key that is misspelt is reported once, not as missing too.
  const bool all_known = std::ranges::all_of(
      map.entries(), [&](const Value& entry) { return table.find(entry.key()) != nullptr; });
  if (!allow_one_of(map, {"url", "urls"}) && all_known && map.load().purpose() == Purpose::serve) {
    map.fail("`url` is missing", "add it, as in `url: http://127.0.0.1:3000`, or list `urls`");
  }
}

}  // namespace

Shape upstream_shape() {
  return shape::either({endpoint_url_shape(), shape::map(upstream_table())});
}

void read_upstream(const Value& value, Draft& draft) {
  UpstreamDraft read(draft.settings);
  if (value.is_list()) {
    value.reject("a URL or a map",
                 "list the servers of one application in `upstream: {urls: [..]}`, and several "
                 "applications in `upstreams`");
  }
  if (value.is_map()) {
    read_map(upstream_table(), value, read);
  } else {
    add_endpoint(value, read.upstream);
  }
  draft.settings.engine.admission = read.admission;
  draft.settings.upstream = std::move(read.upstream);
}

Shape upstreams_shape() {
  return shape::one_or_more(shape::map(named_upstream_table()));
}

void read_upstreams(const Value& value, Draft& draft) {
  if (value.items().size() > max_upstreams) {
    value.fail(fmt::format("there are more than {} upstreams", max_upstreams),
               "share them among several instances");
  }
  value.for_each([&](const Value& item) {
    if (!item.is_map()) {
      item.reject("a list of maps, each with `name`, `conditions` and `url`",
                  "the servers of one application go in `upstream: {urls: [..]}`");
    }
    UpstreamDraft read(draft.settings);
    read_map(named_upstream_table(), item, read);
    draft.settings.upstreams.push_back(std::move(read.upstream));
    draft.settings.engine.destinations.push_back(std::move(read));
  });
}

}  // namespace penstock::config
