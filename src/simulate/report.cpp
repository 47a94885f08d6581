#include "penstock/simulate/report.hpp"

#include <numeric>

#include <fmt/core.h>

#include "penstock/base/text.hpp"

namespace penstock::simulate {
namespace {

std::string json_text(std::string_view text) {
  std::string json;
  base::append_json_string(json, text);
  return text.empty() ? "null" : json;
}

template <typename Items, typename Writer>
std::string json_list(const Items& items, const Writer& write) {
  std::string json;
  for (const auto& item : items) {
    json += json.empty() ? "" : ",";
    json += write(item);
  }
  return '[' + json + ']';
}

std::string json_outcomes(const OutcomeCounts& counts) {
  std::string json;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    json += fmt::format(R"({}"{}":{})", i == 0 ? "" : ",", engine::outcome_words[i], counts[i]);
  }
  return '{' + json + '}';
}

std::string json_peaks(const Peaks& peaks) {
  return fmt::format(
      R"({{"limit":{},"unit":{},"keys":{},"keys_over_limit":{},)"
      R"("p50":{},"p90":{},"p99":{},"p999":{},"max":{},"bands":{}}})",
      peaks.limit, json_text(peaks.unit), peaks.keys, peaks.keys_over_limit, peaks.p50, peaks.p90,
      peaks.p99, peaks.p999, peaks.max, json_list(peaks.bands, [](const Peaks::Band& band) {
        return fmt::format(R"({{"from":{},"to":{},"keys":{}}})", band.from, band.to, band.keys);
      }));
}

std::string json_rule(const RuleReport& rule) {
  return fmt::format(R"({{"name":{},"action":"{}","dry_run":{},"lacks":{},"caveat":{},)"
                     R"("outcomes":{},"clients_stopped":{},"peaks":{}}})",
                     json_text(rule.name), to_string(rule.action), rule.dry_run,
                     json_text(rule.lacks), json_text(rule.caveat), json_outcomes(rule.outcomes),
                     rule.clients_stopped, rule.peaks ? json_peaks(*rule.peaks) : "null");
}

std::string json_clients(const std::vector<ClientReport>& clients, std::size_t runs) {
  return json_list(clients, [runs](const ClientReport& client) {
    return fmt::format(R"({{"name":{},"is_user":{},"requests":{},"stopped":[{}{}],"rule":{}}})",
                       json_text(client.name), client.is_user, client.requests, client.stopped[0],
                       runs == 2 ? fmt::format(",{}", client.stopped[1]) : "",
                       json_text(client.rule));
  });
}

std::string json_run(const Run& run, std::size_t runs) {
  return fmt::format(
      R"({{"outcomes":{},"delayed":{},"clients_stopped":{},"rules":{},"clients":{},"timeline":{}}})",
      json_outcomes(run.outcomes), run.delayed, run.clients_stopped,
      json_list(run.rules, json_rule), json_clients(run.clients, runs),
      json_list(run.timeline, json_outcomes));
}

std::string json_change(const Comparison::Change& change) {
  return fmt::format(R"({{"from":"{}","from_rule":{},"to":"{}","to_rule":{},"requests":{}}})",
                     to_string(change.from), json_text(change.from_rule), to_string(change.to),
                     json_text(change.to_rule), change.requests);
}

std::string json_comparison(const Comparison& comparison) {
  return fmt::format(R"({{"changed":{},"newly_stopped":{},"newly_passed":{},"clients_changed":{},)"
                     R"("changes":{},"clients":{}}})",
                     comparison.changed, comparison.newly_stopped, comparison.newly_passed,
                     comparison.clients_changed, json_list(comparison.changes, json_change),
                     json_clients(comparison.clients, 2));
}

}  // namespace

std::uint64_t count_stopped(const OutcomeCounts& counts) {
  return std::accumulate(counts.begin() + 1, counts.end(), std::uint64_t{0});
}

std::string_view to_string(rules::Action action) {
  constexpr std::array<std::string_view, 5> words{"rate_limit", "deny", "bypass", "redirect",
                                                  "challenge"};
  return words[static_cast<std::size_t>(action)];
}

std::string to_json(const Report& report) {
  const auto time = [&](base::Instant instant) {
    return report.requests == 0 ? "null" : std::to_string(instant.time_since_epoch().count());
  };
  return fmt::format(
      R"({{"requests":{},"clients":{},"first":{},"last":{},"late":{},"recorded":{},)"
      R"("reproduced":{},"beyond_rules":{},"timeline_start":{},"timeline_step":{},"runs":{},)"
      R"("comparison":{}}})",
      report.requests, report.clients, time(report.first), time(report.last), report.late,
      report.recorded, report.reproduced, report.beyond_rules, time(report.timeline_start),
      report.timeline_step.count(),
      json_list(report.runs, [&](const Run& run) { return json_run(run, report.runs.size()); }),
      report.comparison ? json_comparison(*report.comparison) : "null");
}

}  // namespace penstock::simulate
