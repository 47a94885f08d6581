// The calls that tell how things stand.

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "call.hpp"
#include "penstock/rules/vocabulary.hpp"
#include "penstock/simulate/report.hpp"
#include "penstock/telemetry/monitor.hpp"
#include "summary.hpp"

namespace penstock::admin {
namespace {

using namespace std::chrono_literals;
using telemetry::OutcomeCounts;
using telemetry::RecentRequest;

constexpr std::chrono::minutes clients_span{5};
constexpr std::size_t most_candidates = 1000;

std::uint64_t count_all(const OutcomeCounts& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

Json outcomes_json(const OutcomeCounts& counts) {
  Json object = Json::object({});
  for (std::size_t i = 0; i < counts.size(); ++i) {
    object.add(engine::outcome_words[i], counts[i]);
  }
  return object;
}

Json reload_json(const Reload& reload) {
  const auto changed = [](const RuleChanges::Changed& rule) {
    return Json::object({{"name", rule.name}, {"keys", Json::array(rule.keys)}});
  };
  return Json::object({{"ok", reload.ok},
                       {"time", reload.time},
                       {"changed_at", reload.changed_at},
                       {"rules", reload.rules_in_force},
                       {"added", Json::array(reload.changes.added)},
                       {"removed", Json::array(reload.changes.removed)},
                       {"changed", Json::array(reload.changes.changed, changed)},
                       {"reordered", reload.changes.reordered},
                       {"restarted", Json::array(reload.changes.restarted)},
                       {"needs_restart", Json::array(reload.needs_restart)},
                       {"diagnostics", to_json(reload.diagnostics)}});
}

Json store_json(const telemetry::Vitals& vitals, const config::Settings& settings) {
  constexpr std::array<std::string_view, 3> choices{"local", "allow", "deny"};
  if (!vitals.store || !settings.store) {
    return {};
  }
  return Json::object(
      {{"available", vitals.store->available},
       {"instances", vitals.store->instances},
       {"on_failure", choices[static_cast<std::size_t>(settings.store->on_failure)]}});
}

Json rule_json(const rules::Rule& rule, const OutcomeCounts& counts, const Running& running) {
  const std::uint64_t stopped = simulate::count_stopped(counts);
  const auto word = [](const rules::Attribute& part) { return rules::to_string(part); };
  return Json::object(
      {{"name", rule.name},
       {"priority", rule.priority},
       {"action", simulate::to_string(rule.action)},
       {"enabled", rule.enabled},
       {"dry_run", rule.dry_run},
       {"when", describe_conditions(rule.conditions, running.secrets)},
       {"does", describe_action(rule, running.secrets)},
       {"limit_by",
        rule.action == rules::Action::rate_limit ? Json::array(rule.limit_by, word) : Json()},
       {"matched", count_all(counts)},
       {"stopped", rule.dry_run ? 0 : stopped},
       {"would_stop", rule.dry_run ? stopped : 0}});
}

Json upstream_json(const telemetry::Vitals::Upstream& upstream, const engine::Settings& settings) {
  const auto named =
      std::ranges::find(settings.destinations, upstream.name, &engine::Destination::name);
  const admission::Settings& bounds =
      named == settings.destinations.end() ? settings.admission : named->admission;
  const auto endpoint = [](const telemetry::Vitals::Endpoint& each) {
    return Json::object({{"address", each.url}, {"in_service", each.in_service}});
  };
  return Json::object({{"name", Json::or_null(upstream.name)},
                       {"adaptive", !bounds.max_concurrency},
                       {"limit", upstream.gate.limit},
                       {"in_flight", upstream.gate.places_taken},
                       {"waiting", upstream.gate.waiting},
                       {"queue_limit", bounds.queue_limit},
                       {"endpoints", Json::array(upstream.endpoints, endpoint)}});
}

// The rule of each client's latest refusal.
struct LatestRules {
  LatestRules(const Running& running, base::Moment now)
      : ipv6_prefix(running.policy->settings().ipv6_prefix) {
    for (const RecentRequest& each : running.monitor->refusals(now, most_candidates)) {
      by_network.try_emplace(each.client.client_network(ipv6_prefix), each.rule);
      by_user.try_emplace(each.user_id, each.rule);
    }
  }

  int ipv6_prefix;
  std::map<http::Address, std::string> by_network;
  std::map<std::string, std::string> by_user;
};

struct Client {
  const telemetry::ClientCounts* counts;
  bool is_user;
};

Json client_json(const Client& client, LatestRules& latest, const engine::Blocked* blocked) {
  const std::string& name = client.counts->name;
  const http::Address address =
      http::AddressRange::parse(name).value_or(http::AddressRange{}).first;
  const bool is_blocked =
      blocked != nullptr &&
      (client.is_user ? blocked->users.contains(name) : blocked->addresses.contains(address));
  return Json::object(
      {{"ip", client.is_user ? Json() : name},
       {"user", client.is_user ? name : Json()},
       {"requests", client.counts->requests},
       {"stopped", client.counts->refused},
       {"rule", Json::or_null(client.is_user ? latest.by_user[name] : latest.by_network[address])},
       {"blocked", is_blocked}});
}

Json clients_json(const Running& running, base::Moment now, bool by_stopped, std::size_t most) {
  const telemetry::TopClients top =
      running.monitor->top_clients(now, clients_span, most_candidates);
  std::vector<Client> clients;
  for (const auto* some : {&top.users, &top.addresses}) {
    for (const telemetry::ClientCounts& counts : *some) {
      clients.push_back({&counts, some == &top.users});
    }
  }
  std::ranges::stable_sort(clients, std::greater(), [by_stopped](const Client& client) {
    return std::pair(by_stopped ? client.counts->refused : 0, client.counts->requests);
  });
  clients.resize(std::min(clients.size(), most));

  std::uint64_t requests = 0;
  const auto span = std::chrono::floor<std::chrono::seconds>(now.wall() - top.since) + 1s;
  for (const OutcomeCounts& step : running.monitor->timeline(now, span, 1s).steps) {
    requests += count_all(step);
  }
  LatestRules latest(running, now);
  const auto blocked = running.policy->counters().blocks().blocked();
  const auto convert = [&](const Client& each) { return client_json(each, latest, blocked.get()); };
  return Json::object(
      {{"since", top.since}, {"requests", requests}, {"clients", Json::array(clients, convert)}});
}

std::function<bool(const RecentRequest&)> read_filter(const Arguments& arguments) {
  const auto outcome = arguments.text("outcome");
  if (outcome && std::ranges::count(engine::outcome_words, *outcome) == 0) {
    throw base::Error(
        fmt::format("`outcome` must be one of {}", fmt::join(engine::outcome_words, ", ")));
  }
  const auto ip = arguments.text("ip");
  const auto range = ip ? std::optional(read_range(*ip)) : std::nullopt;
  std::vector<std::pair<std::string RecentRequest::*, std::string>> texts;
  for (const auto& [name, member] : {std::pair("rule", &RecentRequest::rule),
                                     {"user", &RecentRequest::user_id},
                                     {"method", &RecentRequest::method},
                                     {"host", &RecentRequest::host},
                                     {"path", &RecentRequest::path}}) {
    if (auto text = arguments.text(name)) {
      texts.emplace_back(member, std::move(*text));
    }
  }
  return [outcome, range, texts](const RecentRequest& request) {
    const auto fits = [&](const auto& text) { return request.*text.first == text.second; };
    return (!outcome || to_string(request.outcome) == *outcome) &&
           (!range || (range->first <= request.client && request.client <= range->last)) &&
           std::ranges::all_of(texts, fits);
  };
}

Json refusal_json(const RecentRequest& request) {
  return Json::object({{"time", request.time},
                       {"ip", request.client.to_string()},
                       {"user", Json::or_null(request.user_id)},
                       {"method", request.method},
                       {"host", request.host},
                       {"path", request.path},
                       {"user_agent", Json::or_null(request.user_agent)},
                       {"outcome", to_string(request.outcome)},
                       {"rule", Json::or_null(request.rule)},
                       {"status", request.status},
                       {"request_id", Json::or_null(request.request_id)},
                       {"error", Json::or_null(request.error)}});
}

}  // namespace

void get_status(const Call& call) {
  call.arguments.allow({});
  const Running& running = call.context.running();
  const Host::State state = call.context.host.state();
  const telemetry::Vitals vitals = call.context.host.vitals();
  const base::Instant now = call.context.now().wall();
  const auto address = [](const http::HostPort& place) { return place.to_string(); };
  call.reply(success(Json::object(
      {{"version", vitals.version},
       {"now", now},
       {"uptime_ms", now - vitals.started},
       {"ready", !state.why_unready},
       {"why_unready", state.why_unready},
       {"config", Json::or_null(state.config_file)},
       {"listen", Json::array(state.places, address)},
       {"workers", state.workers},
       {"rules", running.policy->rule_set().rules().size()},
       {"blocks", blocks_in_force(call.context).size()},
       {"outcomes", outcomes_json(running.monitor->totals().outcomes)},
       {"keys",
        Json::object(
            {{"used", vitals.keys}, {"max", vitals.max_keys}, {"waiting", vitals.waiters}})},
       {"store", store_json(vitals, running.settings)},
       {"last_reload", state.last_reload != nullptr ? reload_json(*state.last_reload) : Json()}})));
}

void post_reload(const Call& call) {
  call.arguments.allow({});
  if (call.context.host.state().config_file.empty()) {
    throw Refused(409, "the daemon runs without a config file, so there is nothing to reload");
  }
  if (!call.context.host.reload(
          [reply = call.reply](const Reload& done) { reply(success(reload_json(done))); })) {
    throw Refused(503, "too many reloads are waiting; try again");
  }
}

void get_timeline(const Call& call) {
  call.arguments.allow({"span"});
  const bool is_hour = call.arguments.choice("span", {"5m", "1h"}) == "1h";
  const telemetry::Timeline timeline = call.context.running().monitor->timeline(
      call.context.now(), is_hour ? 3600s : 300s, is_hour ? 30s : 2s);
  call.reply(success(Json::object({{"start", timeline.start},
                                   {"step_ms", base::Duration(timeline.step)},
                                   {"steps", Json::array(timeline.steps, outcomes_json)}})));
}

void get_rules(const Call& call) {
  call.arguments.allow({});
  const Running& running = call.context.running();
  const auto counts = running.monitor->rule_counts(running.policy->rule_set());
  Json list = Json::array();
  for (std::size_t position = 0; const rules::Rule* rule : running.all_rules()) {
    list.push(
        rule_json(*rule, rule->enabled ? counts[position++].outcomes : OutcomeCounts{}, running));
  }
  call.reply(success(Json::object({{"rules", list}})));
}

void get_upstreams(const Call& call) {
  call.arguments.allow({});
  const auto convert = [&](const telemetry::Vitals::Upstream& upstream) {
    return upstream_json(upstream, call.context.running().policy->settings());
  };
  call.reply(success(
      Json::object({{"upstreams", Json::array(call.context.host.vitals().upstreams, convert)}})));
}

void get_clients(const Call& call) {
  call.arguments.allow({"by", "limit"});
  const bool by_stopped = call.arguments.choice("by", {"requests", "stopped"}) == "stopped";
  call.context.readings.run(
      [running = call.context.host.running(), now = call.context.now(), by_stopped,
       most = call.arguments.limit()] { return clients_json(*running, now, by_stopped, most); },
      call.reply);
}

void get_refusals(const Call& call) {
  call.arguments.allow({"outcome", "rule", "ip", "user", "method", "host", "path", "limit"});
  const auto wanted = read_filter(call.arguments);
  call.context.readings.run(
      [monitor = call.context.running().monitor, now = call.context.now(),
       most = call.arguments.limit(), wanted] {
        const auto refusals = monitor->refusals(now, most, wanted);
        return Json::object({{"refusals", Json::array(refusals, refusal_json)}});
      },
      call.reply);
}

}  // namespace penstock::admin
