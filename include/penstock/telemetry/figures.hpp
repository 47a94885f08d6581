#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "penstock/admission/gate.hpp"
#include "penstock/base/time.hpp"
#include "penstock/engine/record.hpp"
#include "penstock/http/address.hpp"

// What is counted and remembered, as plain data. All times are the wall clock's.
namespace penstock::telemetry {

// In the order of engine::Outcome.
using OutcomeCounts = std::array<std::uint64_t, engine::outcome_words.size()>;

struct Histogram {
  // In microseconds.
  static constexpr std::array<std::int64_t, 15> bounds{
      1'000,   2'500,     5'000,     10'000,    25'000,     50'000,     100'000,   250'000,
      500'000, 1'000'000, 2'500'000, 5'000'000, 10'000'000, 30'000'000, 60'000'000};

  // Each holds what is above the bound before, up to its own. The last has no bound.
  std::array<std::uint64_t, bounds.size() + 1> counts{};
  std::chrono::microseconds sum{0};
};

// Of the requests that have ended since the start.
struct Totals {
  OutcomeCounts outcomes{};
  // By the status's first digit. The first is for requests that got no answer.
  std::array<std::uint64_t, 6> status_classes{};
  // Requests that passed, and got Penstock's own 502 or 504.
  std::uint64_t upstream_failures = 0;
  std::map<std::string, std::uint64_t> auth_failures;
  Histogram duration;
  Histogram upstream_time;
  // Only of those that waited.
  Histogram delay;
};

struct RuleCounts {
  std::string name;
  bool dry_run = false;
  // What the rule did with each request that it matched, or in a dry run would have done.
  OutcomeCounts outcomes{};
};

struct Timeline {
  base::Instant start;
  std::chrono::seconds step{1};
  // Oldest first, with no gaps. The last is still filling.
  std::vector<OutcomeCounts> steps;
};

struct ClientCounts {
  // A user's id, an IPv4 address, or an IPv6 network in CIDR form.
  std::string name;
  // Never too high, and too low only in a crowd of more than about a thousand clients a minute.
  std::uint64_t requests = 0;
  std::uint64_t refused = 0;
};

struct TopClients {
  base::Instant since;
  // The busiest first.
  std::vector<ClientCounts> addresses;
  std::vector<ClientCounts> users;
};

// A request that has ended. It has no credentials, cookies or query.
struct RecentRequest {
  // Of its arrival.
  base::Instant time;
  http::Address client;
  engine::Outcome outcome = engine::Outcome::passed;
  // Zero if it got no answer.
  int status = 0;
  // The status is the upstream's, and not Penstock's own.
  bool upstream_answered = false;
  base::Duration duration{0};
  base::Duration delay{0};
  std::string method;
  std::string host;
  std::string path;
  std::string user_agent;
  std::string user_id;
  std::string rule;
  // These two are kept only for refusals.
  std::string request_id;
  std::string error;
};

// Every request that has arrived from `since` on and has ended. None is sampled out.
struct RecentTraffic {
  base::Instant since;
  // In order of arrival.
  std::vector<RecentRequest> requests;
};

// The state of the rest of the process at one moment.
struct Vitals {
  struct Endpoint {
    std::string url;
    bool in_service = true;
  };
  struct Upstream {
    // Empty for `upstream`.
    std::string name;
    admission::Status gate;
    std::vector<Endpoint> endpoints;
  };
  struct Store {
    bool available = true;
    std::int64_t instances = 0;
    std::uint64_t calls = 0;
    std::uint64_t failures = 0;
  };

  std::vector<Upstream> upstreams;
  std::optional<Store> store;
  std::size_t keys = 0;
  std::size_t max_keys = 0;
  std::uint64_t exhausted_evictions = 0;
  // Requests in the queues of limits.
  std::size_t waiters = 0;

  // Only the daemon knows the rest.
  std::string version;
  base::Instant started;
  std::size_t connections = 0;
  std::size_t max_connections = 0;
  // When the config in force was loaded, and whether no later one has been refused.
  base::Instant config_loaded;
  bool last_reload_succeeded = true;
  // Unset if counts are not saved.
  std::optional<bool> snapshots_work;
};

}  // namespace penstock::telemetry
