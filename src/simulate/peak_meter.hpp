#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "penstock/config/rule_tests.hpp"
#include "penstock/limit/strategy.hpp"
#include "penstock/simulate/report.hpp"

namespace penstock::simulate {

// Finds the highest load that each key of one limit would reach if nothing were refused.
class PeakMeter {
 public:
  // The rule must outlive the meter.
  explicit PeakMeter(const rules::Rule& rule) : rule_(&rule) {}

  void add(std::uint64_t key, base::Instant now, const config::SampleResponse& response);
  std::optional<Peaks> peaks();

 private:
  // So much of a key's load lasts until this time.
  struct Share {
    base::Instant until;
    std::int64_t cost = 0;
  };

  struct Key {
    limit::State state;
    std::int64_t peak = 0;
    // In order of time. Only for the strategies that `state` alone cannot follow.
    std::vector<Share> shares;
  };

  struct Sample {
    std::uint64_t digest = 0;
    base::Instant time;
    int status = 0;
    base::Duration takes{0};
    Key* key = nullptr;
  };

  void take_samples();
  void measure(const Sample& sample) const;
  base::Instant lasts_until(const Sample& sample) const;
  static std::int64_t add_share(Key& key, base::Instant now, Share share);

  const rules::Rule* rule_;
  boost::unordered_flat_map<std::uint64_t, Key> keys_;
  // Their keys are looked up together, so that the cache misses overlap.
  std::vector<Sample> samples_;
};

}  // namespace penstock::simulate
