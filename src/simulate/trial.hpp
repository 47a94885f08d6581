#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "peak_meter.hpp"
#include "penstock/simulate/replay.hpp"
#include "simulation.hpp"

namespace penstock::simulate {

// What one set of rules did with a request.
struct Ruling {
  static constexpr std::uint32_t no_rule = std::numeric_limits<std::uint32_t>::max();

  engine::Outcome outcome = engine::Outcome::passed;
  // A position among the reports of rules.
  std::uint32_t rule = no_rule;

  bool stops() const { return outcome != engine::Outcome::passed; }
  friend auto operator<=>(const Ruling&, const Ruling&) = default;
};

// A past request while it is under way again.
struct Passage {
  config::SampleRequest request;
  config::SampleResponse response;
  base::Instant time;
  // A digest of its client.
  std::uint64_t client = 0;
  std::optional<engine::Outcome> recorded;
  std::optional<base::Duration> patience;
};

// Runs a replay's requests under one set of rules, and keeps the counts of each rule.
class Trial {
 public:
  // Hears each ruling, with the number that its passage was sent with.
  using Listener = std::function<void(std::size_t, Ruling)>;

  Trial(engine::Settings settings, const Evidence& evidence, Listener listener);

  // Whether any verdict depends on what the upstream answers, or on when.
  bool depends_on_answers() const { return depends_on_answers_; }
  // Whether the rule decides only as it is recorded to have done.
  bool stands_in_for(std::string_view rule) const;
  std::string_view name_of(std::uint32_t rule) const;

  // The passage must last until its ruling has been heard, and be no earlier than the last.
  void send(const Passage& passage, std::size_t number);
  // Without the clients and the timeline.
  Run finish();

 private:
  void meter(std::size_t number, std::span<const limit::Claim> claims);
  void judge(std::size_t number, const engine::Transaction& transaction);
  void count(const Passage& passage, Ruling ruling);
  std::uint32_t find_rule(std::string_view name) const;
  void add_caveat(const rules::Rule& rule, RuleReport& report) const;

  Listener listener_;
  Evidence evidence_;
  Run run_;
  boost::unordered_flat_map<std::string_view, std::uint32_t, std::hash<std::string_view>> by_name_;
  // A fixed secret, so that evictions are the same on every run.
  engine::Counters counters_{base::KeyedHash({})};
  std::shared_ptr<const engine::Policy> policy_;
  bool depends_on_answers_ = false;
  // By position in the rule set, where a rule's stand-ins take two.
  std::vector<PeakMeter> meters_;
  std::vector<std::uint32_t> reported_as_;
  // By number.
  std::vector<const Passage*> passages_;
  // Each is a client's digest plus a rule's position.
  boost::unordered_flat_set<std::uint64_t> stopped_;
  std::uint64_t sent_ = 0;
  bool has_seen_user_ = false;
  Simulation simulation_;
};

}  // namespace penstock::simulate
