#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "trial.hpp"

namespace penstock::simulate {

// One for each run.
using Rulings = std::array<Ruling, 2>;

// Counts the rulings of a replay by client and by time, and how those of two runs differ.
class Tally {
 public:
  Tally(std::size_t runs, int ipv6_prefix) : runs_(runs), ipv6_prefix_(ipv6_prefix) {}

  std::uint64_t client_digest(const PastRequest& request) const;
  // Makes room in the timeline for a request, which is no earlier than the last.
  void arrive(base::Instant time);
  void add(const Passage& passage, const Rulings& rulings);
  // The report has its runs, as the trials have left them.
  void complete(Report& report, const std::deque<Trial>& trials);

 private:
  // Only a client that is stopped is ever shown.
  struct Stops {
    http::Address network;
    std::string user;
    std::uint64_t changed = 0;
    std::array<std::uint64_t, 2> stopped{};
    std::array<std::uint32_t, 2> rule{Ruling::no_rule, Ruling::no_rule};
  };

  using Client = std::pair<const std::uint64_t, Stops>;
  using Step = std::array<OutcomeCounts, 2>;

  void count_requests();
  void count_stops(const Passage& passage, const Rulings& rulings);
  std::size_t step_of(base::Instant time) const;
  void widen_steps();
  template <typename Score>
  std::vector<const Client*> rank(Score score, std::uint64_t& how_many) const;
  ClientReport describe(const Client& client, std::string_view rule) const;
  Comparison compare(const Trial& first, const Trial& second) const;

  std::size_t runs_;
  int ipv6_prefix_;
  // Both by a client's digest.
  boost::unordered_flat_map<std::uint64_t, std::uint64_t> requests_;
  boost::unordered_flat_map<std::uint64_t, Stops> stops_;
  // They are counted together, so that the cache misses overlap.
  std::vector<std::uint64_t> uncounted_;
  base::Instant start_;
  base::Duration step_ = std::chrono::seconds(1);
  std::vector<Step> steps_;
  std::map<Rulings, std::uint64_t> changes_;
};

}  // namespace penstock::simulate
