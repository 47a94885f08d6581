#include "penstock/telemetry/prometheus.hpp"

#include <initializer_list>
#include <iterator>
#include <utility>

#include <fmt/format.h>

#include "penstock/rules/rule_set.hpp"
#include "penstock/telemetry/access_log.hpp"
#include "penstock/telemetry/log.hpp"

namespace penstock::telemetry {
namespace {

using engine::Outcome;
using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

double in_seconds(std::chrono::duration<double> time) {
  return time.count();
}

// Samples belong to the family that was begun last.
class Exposition {
 public:
  Exposition& counter(std::string_view name, std::string_view help) {
    return begin(name, "counter", help);
  }
  Exposition& gauge(std::string_view name, std::string_view help) {
    return begin(name, "gauge", help);
  }

  void histogram(std::string_view name, std::string_view help, const Histogram& histogram) {
    begin(name, "histogram", help);
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < Histogram::bounds.size(); ++i) {
      count += histogram.counts[i];
      const double bound = in_seconds(std::chrono::microseconds(Histogram::bounds[i]));
      write("_bucket", {{"le", fmt::to_string(bound)}}, fmt::to_string(count));
    }
    count += histogram.counts.back();
    write("_bucket", {{"le", "+Inf"}}, fmt::to_string(count));
    write("_sum", {}, fmt::to_string(in_seconds(histogram.sum)));
    write("_count", {}, fmt::to_string(count));
  }

  template <typename Number>
  void sample(Number value, Labels labels = {}) {
    // The plus makes a number of a bool.
    write("", labels, fmt::to_string(+value));
  }

  std::string take() { return std::move(text_); }

 private:
  Exposition& begin(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
    return *this;
  }

  void write(std::string_view suffix, Labels labels, std::string_view value) {
    text_.append(name_).append(suffix);
    for (const auto& label : labels) {
      text_.append(&label == labels.begin() ? "{" : ",").append(label.first).append("=\"");
      write_escaped(label.second);
      text_.append(&label + 1 == labels.end() ? "\"}" : "\"");
    }
    text_.append(" ").append(value).append("\n");
  }

  void write_escaped(std::string_view text) {
    for (const char c : text) {
      if (c == '\\' || c == '"' || c == '\n') {
        text_ += '\\';
      }
      text_ += c == '\n' ? 'n' : c;
    }
  }

  std::string text_;
  std::string_view name_;
};

void write_requests(Exposition& out, const Totals& totals) {
  out.counter("penstock_requests_total", "Requests that have ended, by outcome.");
  for (std::size_t i = 0; i < totals.outcomes.size(); ++i) {
    out.sample(totals.outcomes[i], {{"outcome", engine::outcome_words[i]}});
  }
  out.counter("penstock_responses_total", "Requests that have ended, by the class of the status.");
  for (std::size_t i = 0; i < totals.status_classes.size(); ++i) {
    out.sample(totals.status_classes[i], {{"class", i == 0 ? "none" : fmt::format("{}xx", i)}});
  }
  out.counter("penstock_upstream_failures_total",
              "Requests that passed, and got Penstock's own 502 or 504.")
      .sample(totals.upstream_failures);
  out.counter("penstock_auth_failures_total", "Credentials that were not believed, by reason.");
  for (const auto& [reason, count] : totals.auth_failures) {
    out.sample(count, {{"reason", reason}});
  }
  out.histogram("penstock_request_duration_seconds",
                "From a request's arrival to its end, except for WebSockets.", totals.duration);
  out.histogram("penstock_upstream_duration_seconds",
                "From forwarding a request to the head of the answer.", totals.upstream_time);
  out.histogram("penstock_delay_seconds", "The time in queues, of the requests that waited.",
                totals.delay);
}

// These have a series from the start, or else `rate` would miss their first matches.
bool is_usual(rules::Action action, Outcome outcome) {
  switch (action) {
    case rules::Action::rate_limit:
      return outcome == Outcome::passed || outcome == Outcome::limited;
    case rules::Action::deny:
      return outcome == Outcome::denied;
    case rules::Action::redirect:
      return outcome == Outcome::redirected;
    case rules::Action::challenge:
      return outcome == Outcome::challenged;
    case rules::Action::bypass:
      break;
  }
  return outcome == Outcome::passed;
}

void write_matches(Exposition& out, std::span<const rules::Rule> rules,
                   std::span<const RuleCounts> counts, bool dry_run) {
  for (std::size_t position = 0; position < counts.size(); ++position) {
    const RuleCounts& rule = counts[position];
    for (std::size_t i = 0; i < rule.outcomes.size() && rule.dry_run == dry_run; ++i) {
      if (rule.outcomes[i] > 0 ||
          (position < rules.size() && is_usual(rules[position].action, static_cast<Outcome>(i)))) {
        out.sample(rule.outcomes[i], {{"rule", rule.name}, {"outcome", engine::outcome_words[i]}});
      }
    }
  }
}

void write_rules(Exposition& out, std::span<const rules::Rule> rules,
                 std::span<const RuleCounts> counts) {
  out.gauge("penstock_rules", "Rules in force.").sample(rules.size());
  out.counter("penstock_rule_matches_total", "Requests that a rule matched, by what it did.");
  write_matches(out, rules, counts, false);
  out.counter("penstock_dry_run_matches_total",
              "Requests that a dry run matched, by what it would have done.");
  write_matches(out, rules, counts, true);
}

void write_upstreams(Exposition& out, std::span<const Vitals::Upstream> upstreams) {
  out.gauge("penstock_upstream_requests", "Requests that hold a place at an upstream.");
  for (const Vitals::Upstream& upstream : upstreams) {
    out.sample(upstream.gate.places_taken, {{"upstream", upstream.name}});
  }
  out.gauge("penstock_upstream_queued_requests", "Requests that wait for a place at an upstream.");
  for (const Vitals::Upstream& upstream : upstreams) {
    out.sample(upstream.gate.waiting, {{"upstream", upstream.name}});
  }
  out.gauge("penstock_upstream_concurrency_limit", "An upstream's places, while it has a limit.");
  for (const Vitals::Upstream& upstream : upstreams) {
    if (const auto limit = upstream.gate.limit) {
      out.sample(*limit, {{"upstream", upstream.name}});
    }
  }
  out.gauge("penstock_upstream_endpoint_up", "Whether an endpoint is in service.");
  for (const Vitals::Upstream& upstream : upstreams) {
    for (const Vitals::Endpoint& endpoint : upstream.endpoints) {
      out.sample(endpoint.in_service, {{"upstream", upstream.name}, {"endpoint", endpoint.url}});
    }
  }
}

void write_state(Exposition& out, const Vitals& vitals) {
  out.gauge("penstock_limit_queued_requests", "Requests that wait in the queues of limits.")
      .sample(vitals.waiters);
  out.gauge("penstock_keys", "Keys in memory, as max_keys counts them.").sample(vitals.keys);
  out.gauge("penstock_max_keys", "The bound on keys in memory.").sample(vitals.max_keys);
  out.counter("penstock_exhausted_key_evictions_total",
              "Keys that were evicted although they had no quota left.")
      .sample(vitals.exhausted_evictions);
  if (const auto works = vitals.snapshots_work) {
    out.gauge("penstock_snapshot_successful", "Whether the last try at saving counts worked.")
        .sample(*works);
  }
  if (const auto store = vitals.store) {
    out.gauge("penstock_store_up", "Whether the store is available.").sample(store->available);
    out.gauge("penstock_store_instances", "Instances that share the store.")
        .sample(store->instances);
    out.counter("penstock_store_calls_total", "Calls to the store.").sample(store->calls);
    out.counter("penstock_store_failures_total", "Calls to the store that failed.")
        .sample(store->failures);
  }
}

void write_process(Exposition& out, const Vitals& vitals) {
  out.gauge("penstock_connections", "Open connections of clients.").sample(vitals.connections);
  out.gauge("penstock_max_connections", "The bound on connections of clients.")
      .sample(vitals.max_connections);
  out.counter("penstock_dropped_log_lines_total", "Lines that could not be written, by log.");
  out.sample(dropped_access_lines(), {{"log", "access"}});
  out.sample(dropped_error_lines(), {{"log", "error"}});
  out.gauge("penstock_config_last_reload_successful", "Whether the last config was accepted.")
      .sample(vitals.last_reload_succeeded);
  out.gauge("penstock_config_loaded_timestamp_seconds", "When the config in force was loaded.")
      .sample(in_seconds(vitals.config_loaded.time_since_epoch()));
  out.gauge("penstock_start_timestamp_seconds", "When the process started.")
      .sample(in_seconds(vitals.started.time_since_epoch()));
  out.gauge("penstock_build_info", "Always 1.").sample(1, {{"version", vitals.version}});
}

}  // namespace

std::string to_prometheus(const Monitor& monitor, const rules::RuleSet& rules,
                          const Vitals& vitals) {
  Exposition out;
  write_requests(out, monitor.totals());
  write_rules(out, rules.rules(), monitor.rule_counts(rules));
  write_upstreams(out, vitals.upstreams);
  write_state(out, vitals);
  write_process(out, vitals);
  return out.take();
}

}  // namespace penstock::telemetry
