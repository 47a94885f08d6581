#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "penstock/base/time.hpp"
#include "penstock/engine/record.hpp"
#include "penstock/rules/rule.hpp"

// What a replay found. A request is "stopped" if its outcome is not `passed`. The names of users
// came from requests, and may hold any bytes.
namespace penstock::simulate {

// By engine::Outcome.
using OutcomeCounts = std::array<std::uint64_t, engine::outcome_words.size()>;

std::uint64_t count_stopped(const OutcomeCounts& counts);

// How the keys of one limit are spread. A key's peak is the lowest `limit` that is sure to refuse
// none of its requests.
struct Peaks {
  struct Band {
    std::int64_t from = 0;
    std::int64_t to = 0;
    std::uint64_t keys = 0;

    friend bool operator==(const Band&, const Band&) = default;
  };

  std::int64_t limit = 0;
  // As in `per 1m` and `at once`.
  std::string unit;
  std::uint64_t keys = 0;
  std::uint64_t keys_over_limit = 0;
  // The limits that would spare 50%, 90%, 99%, 99.9% and all of the keys.
  std::int64_t p50 = 0;
  std::int64_t p90 = 0;
  std::int64_t p99 = 0;
  std::int64_t p999 = 0;
  std::int64_t max = 0;
  // From 1 to the highest peak, in steps of 1, 2, 5, 10, 20 and so on.
  std::vector<Band> bands;

  friend bool operator==(const Peaks&, const Peaks&) = default;
};

struct RuleReport {
  std::string name;
  rules::Action action = rules::Action::rate_limit;
  bool dry_run = false;
  // What the rule needs and the requests lack, such as `header.X-Api-Key`. Unless it is empty, the
  // rule was not judged, and its counts are those that were recorded.
  std::string lacks;
  // Unless empty, a sentence on how far the counts can be trusted.
  std::string caveat;
  // Of the requests that it decided or, as a limit, let through. For a dry run, what it would do.
  OutcomeCounts outcomes{};
  std::uint64_t clients_stopped = 0;
  // For a limit that some request reached.
  std::optional<Peaks> peaks;
};

struct ClientReport {
  // The user if the request has one, or else the address or IPv6 network.
  std::string name;
  bool is_user = false;
  std::uint64_t requests = 0;
  // In each run.
  std::array<std::uint64_t, 2> stopped{};
  // The last rule to stop it, if any: in this run or, in a comparison, in the later that has one.
  std::string rule;
};

// All requests under one set of rules.
struct Run {
  OutcomeCounts outcomes{};
  // Passed, after a wait in a queue.
  std::uint64_t delayed = 0;
  std::uint64_t clients_stopped = 0;
  // The enabled ones, in evaluation order.
  std::vector<RuleReport> rules;
  // The 20 with the most requests stopped.
  std::vector<ClientReport> clients;
  // By arrival: at most 120 steps from the report's `timeline_start`.
  std::vector<OutcomeCounts> timeline;
};

// The requests whose outcome differs between the two runs.
struct Comparison {
  struct Change {
    engine::Outcome from = engine::Outcome::passed;
    std::string from_rule;
    engine::Outcome to = engine::Outcome::passed;
    std::string to_rule;
    std::uint64_t requests = 0;
  };

  std::uint64_t changed = 0;
  std::uint64_t newly_stopped = 0;
  std::uint64_t newly_passed = 0;
  std::uint64_t clients_changed = 0;
  // The most frequent first.
  std::vector<Change> changes;
  // The 20 with the most requests changed.
  std::vector<ClientReport> clients;
};

struct Report {
  std::uint64_t requests = 0;
  std::uint64_t clients = 0;
  base::Instant first;
  base::Instant last;
  // Requests that were added after a later one.
  std::uint64_t late = 0;
  // Those that keep their recorded outcome since no rule gave it: blocked, shed, malformed, or
  // limited as preflights.
  std::uint64_t beyond_rules = 0;
  // Those with a recorded outcome, and how many of them had the same in the first run.
  std::uint64_t recorded = 0;
  std::uint64_t reproduced = 0;
  base::Instant timeline_start;
  base::Duration timeline_step{0};
  // One, or two and their comparison.
  std::vector<Run> runs;
  std::optional<Comparison> comparison;
};

std::string_view to_string(rules::Action action);

// One object, with the members' names. Times are Unix milliseconds, and what is absent is null.
std::string to_json(const Report& report);

}  // namespace penstock::simulate
