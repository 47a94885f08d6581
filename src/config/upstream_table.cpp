#include "upstream_table.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "addresses.hpp"
#include "penstock/base/text.hpp"
#include "spelling.hpp"
#include "timeouts_table.hpp"

namespace penstock::config {
namespace {

using Use = Key::Use;

struct UpstreamDraft {
  Upstream upstream;
  Timeouts& timeouts;
  admission::Settings& admission;
};

void read_upstream_url(const Value& value, UpstreamDraft& draft) {
  draft.upstream.url = read_url(value, "http");
  if (draft.upstream.url.secure) {
    value.fail(
        fmt::format("{} must be an http URL: upstreams are reached without TLS", value.name()),
        "use the upstream's plain port, on loopback or a private network");
  }
  if (draft.upstream.url.target != "/") {
    value.fail(fmt::format("{} cannot have a path or a query", value.name()),
               "end it after the port: a request keeps its own path");
  }
}

// Rule tests can do without the address, but still need the bounds beside it.
void read_dispensable_url(const Value& value, UpstreamDraft& draft) {
  try {
    read_upstream_url(value, draft);
  } catch (const Unavailable&) {
    return;
  }
}

void read_upstream_host(const Value& value, UpstreamDraft& draft) {
  std::string host = value.text();
  if (const auto authority = http::parse_authority(host); !authority || authority->host.empty()) {
    value.reject("a host name", "write it as api.example.com or api.example.com:3000");
  }
  draft.upstream.host = std::move(host);
}

const Table<Timeouts>& upstream_timeouts_table() {
  static const Table<Timeouts> table(
      {"upstream_timeouts"},
      {
          {{"connect", timeout(), "as in `timeouts`", "For a connection to open."},
           read_timeout<&Timeouts::connect>},
          {{"upstream", timeout(), "as in `timeouts`", "Without progress while waiting on it."},
           read_timeout<&Timeouts::upstream>},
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

const Table<UpstreamDraft>& upstream_table() {
  static const Table<UpstreamDraft> table(
      {"upstream"},
      {
          {{"url", url_shape(), "", "`http://HOST:PORT`, with no path.", Use::required},
           read_dispensable_url},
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
          {{"timeouts", shape::map(upstream_timeouts_table()), "", "This upstream's own timeouts."},
           [](const Value& v, UpstreamDraft& draft) {
             upstream_timeouts_table().read(v, draft.timeouts);
           }},
      });
  return table;
}

}  // namespace

Shape upstream_shape() {
  return shape::either({url_shape(), shape::map(upstream_table())});
}

void read_upstream(const Value& value, Draft& draft) {
  UpstreamDraft read{{}, draft.settings.timeouts, draft.settings.engine.admission};
  if (value.is_map()) {
    upstream_table().read(value, read);
  } else {
    read_upstream_url(value, read);
  }
  draft.settings.upstream = std::move(read.upstream);
}

}  // namespace penstock::config
