#include <array>
#include <utility>

#include <fmt/core.h>

#include "addresses.hpp"
#include "admin_table.hpp"
#include "cors_table.hpp"
#include "draft.hpp"
#include "geoip.hpp"
#include "listen_table.hpp"
#include "penstock/base/text.hpp"
#include "store_table.hpp"
#include "timeouts_table.hpp"
#include "upstream_table.hpp"

namespace penstock::config {
namespace {

using Use = Key::Use;

constexpr std::int64_t kib = 1024;

const Table<Limits>& limits_table() {
  static const Table<Limits> table(
      {"limits"},
      {
          {{"header_size", shape::size(kib, kib * kib), "64KiB",
            "The largest request head. A larger one gets 431."},
           [](const Value& v, Limits& limits) { limits.header_size = v.size(); }},
          {{"target_size", shape::size(16, kib * kib), "16KiB",
            "The longest path and query. A longer one gets 414."},
           [](const Value& v, Limits& limits) { limits.target_size = v.size(); }},
          {{"body_size", shape::size(0, std::int64_t{1} << 50), "no limit",
            "The largest request body. A larger one gets 413."},
           [](const Value& v, Limits& limits) { limits.body_size = v.size(); }},
          {{"connections", shape::integer(1, 100'000'000), "what descriptors and memory allow",
            "The most client connections at once."},
           [](const Value& v, Limits& limits) { limits.connections = v.integer(); }},
      });
  return table;
}

void read_access_log(const Value& value, Log& log) {
  const std::string text = base::to_lower(value.text());
  if (const auto on = text == "stdout" ? true : value.as_boolean()) {
    log.access = {*on ? AccessLog::Kind::standard_output : AccessLog::Kind::off};
  } else if (text == "stderr" || text == "none" || text == "-") {
    value.fail(fmt::format("{} would be the name of a file", value.shown()),
               "use `stdout` or `off`; for such a file, put `./` in front");
  } else {
    log.access = {AccessLog::Kind::file, value.path()};
  }
}

const Table<Log>& log_table() {
  static const Table<Log> table(
      {"log"},
      {
          {{"level", shape::choice({"debug", "info", "warn", "error"}), "info",
            "The least severe messages that the error log shows."},
           [](const Value& v, Log& log) { log.level = v.choice<LogLevel>(); }},
          {{"access", shape::either({shape::choice({"stdout", "off"}), shape::text("path")}),
            "stdout", "Where the access log goes, as one JSON object a line."},
           read_access_log},
      });
  return table;
}

void read_trusted_proxies(const Value& value, Draft& draft) {
  draft.settings.engine.trust.proxies = read_ranges(value);
  if (has_everyone(draft.settings.engine.trust.proxies)) {
    value.warn(
        "`trusted_proxies` trusts everyone, so a client can claim any address and escape "
        "its limits",
        "list only your load balancers, or use `private`");
  }
}

void read_client_ip_header(const Value& value, Draft& draft) {
  std::string name = value.token();
  if (base::iequals(name, "Forwarded")) {
    value.fail("`Forwarded` holds more than addresses, and is not read",
               "name a header of plain addresses, such as X-Forwarded-For or X-Real-IP");
  }
  draft.settings.engine.trust.client_ip_header = std::move(name);
}

void read_challenge_secret(const Value& value, Draft& draft) {
  std::string secret = value.text();
  if (secret.size() < 16) {
    value.fail("`challenge_secret` is under 16 bytes, so it could be guessed from a cookie",
               "make one with `openssl rand -hex 32`");
  }
  draft.settings.challenge_secret = std::move(secret);
}

void read_quota_headers(const Value& value, Draft& draft) {
  std::array<bool, 2> named{};
  value.for_each([&](const Value& item) { named.at(item.choice()) = true; });
  draft.settings.engine.quota_headers = {.x_ratelimit = named[0], .ietf = named[1]};
}

}  // namespace

const Table<Draft>& settings_table() {
  static const Table<Draft> table(
      {.name = "settings", .is_whole_file = true},
      {
          {{"listen", listen_shape(), "`$PENSTOCK_LISTEN`, else `127.0.0.1:8080`",
            "Where clients connect. `:8080` and `8080` mean all interfaces.", Use::serving},
           read_listen},
          {{"timeouts", shape::map(timeouts_table()), "", "How long each wait may last.",
            Use::serving},
           [](const Value& v, Draft& d) { timeouts_table().read(v, d.settings.timeouts); }},
          {{"upstream", upstream_shape(), "",
            "The application that requests are forwarded to. Serving needs this or `upstreams`.",
            Use::serving},
           read_upstream},
          {{"upstreams", upstreams_shape(), "",
            "More applications. The first whose `conditions` match gets a request, else "
            "`upstream`."},
           read_upstreams},
          {{"rules", shape::any_number_of(shape::map(rule_section())), "",
            "What to limit, deny or let through."},
           [](const Value& v, Draft& d) { read_rules(v, d.book); }},
          {{"include", shape::any_number_of(shape::text("path")), "",
            "Files, or shell patterns of files, that hold more `rules`."},
           [](const Value& v, Draft& d) { read_includes(v, d.book); }},
          {{"identity", shape::map(identity_table()), "", "Where `user_id` and claims come from."},
           [](const Value& v, Draft& d) { identity_table().read(v, d); }},
          {{"geoip", shape::any_number_of(shape::text("path")), "",
            "MaxMind DB files, for `country`, `asn` and the other location attributes.",
            Use::serving},
           read_geoip},
          {{"trusted_proxies", shape::any_number_of(range_shape()), "",
            "The peers whose word on a client's address is believed."},
           read_trusted_proxies},
          {{"client_ip_header", shape::text("name"), "X-Forwarded-For",
            "The header in which trusted proxies name the client."},
           read_client_ip_header},
          {{"ipv6_prefix", shape::integer(1, 128), "64",
            "How many leading bits of an IPv6 address make one client."},
           [](const Value& v, Draft& d) {
             d.settings.engine.ipv6_prefix = static_cast<int>(v.integer());
           }},
          {{"max_keys", shape::integer(1, 1'000'000'000), "2000000",
            "The most counters of all rules together, with logs and segments counted by their "
            "size. Memory grows with use."},
           [](const Value& v, Draft& d) { d.settings.engine.max_keys = v.integer(); }},
          {{"max_waiters", shape::integer(1, max_waiters), "10000",
            "The most requests in all rules' queues and leaky buckets together. The next gets "
            "429."},
           [](const Value& v, Draft& d) { d.settings.engine.max_waiters = v.integer(); }},
          {{"rate_limit_headers", shape::any_number_of(shape::choice({"x-ratelimit", "ietf"})),
            "x-ratelimit",
            "The quota headers of replies: `X-RateLimit-*`, `RateLimit` and `RateLimit-Policy`, or "
            "`[]` for none."},
           read_quota_headers},
          {{"cors", cors_shape(), "",
            "The other origins whose scripts may read Penstock's replies."},
           [](const Value& v, Draft& d) { d.settings.engine.cors = read_cors(v); }},
          {{"challenge_secret", shape::text(), "one kept in `state_dir`",
            "Signs challenges and their cookies. Give every instance the same, of 16 bytes or "
            "more.",
            Use::serving},
           read_challenge_secret},
          {{"limits", shape::map(limits_table()), "", "Bounds on requests and connections.",
            Use::serving},
           [](const Value& v, Draft& d) { limits_table().read(v, d.settings.limits); }},
          {{"log", shape::map(log_table()), "", "The error log and the access log.", Use::serving},
           [](const Value& v, Draft& d) { log_table().read(v, d.settings.log); }},
          {{"workers", shape::integer(1, 1024), "the CPUs that the process may use",
            "How many threads serve requests.", Use::serving},
           [](const Value& v, Draft& d) {
             d.settings.workers = static_cast<unsigned>(v.integer());
           }},
          {{"admin", admin_shape(), "`$PENSTOCK_ADMIN`, else `127.0.0.1:9180`",
            "Where health, metrics, the API and the dashboard are served. A bare port is on "
            "127.0.0.1.",
            Use::serving},
           read_admin},
          {{"state_dir", shape::text("path"), "`$STATE_DIRECTORY`, else the XDG state folder",
            "The folder for what outlasts a restart, such as counts and the keys from `jwks_url`.",
            Use::serving},
           [](const Value& v, Draft& d) { d.settings.state_dir = v.path(); }},
          {{"store", store_shape(), "",
            "The Redis or Valkey through which instances share their limits.", Use::serving},
           [](const Value& v, Draft& d) { d.settings.store = read_store(v); }},
      });
  return table;
}

}  // namespace penstock::config
