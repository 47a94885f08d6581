#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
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

  // Counts a request that has arrived, no earlier than the last. Returns its client's number.
  std::uint32_t arrive(const PastRequest& request, base::Instant time);
  void add(const Passage& passage, const Rulings& rulings);
  // The report has its runs, as the trials have left them.
  void complete(Report& report, const std::deque<Trial>& trials) const;

 private:
  struct Client {
    // Unless it is a user.
    http::Address network;
    const std::string* user = nullptr;
    std::uint64_t requests = 0;
    std::uint64_t changed = 0;
    std::array<std::uint64_t, 2> stopped{};
    std::array<std::uint32_t, 2> rule{Ruling::no_rule, Ruling::no_rule};
  };

  struct AddressHash {
    std::size_t operator()(const http::Address& address) const;
  };

  using Step = std::array<OutcomeCounts, 2>;

  std::uint32_t find_client(const PastRequest& request);
  std::size_t step_of(base::Instant time) const;
  void widen_steps();
  template <typename Score>
  std::vector<const Client*> rank(Score score, std::uint64_t& how_many) const;
  ClientReport describe(const Client& client, std::string_view rule) const;
  Comparison compare(const Trial& first, const Trial& second) const;

  std::size_t runs_;
  int ipv6_prefix_;
  std::deque<Client> clients_;
  boost::unordered_flat_map<http::Address, std::uint32_t, AddressHash> networks_;
  std::deque<std::string> user_names_;
  boost::unordered_flat_map<std::string_view, std::uint32_t, std::hash<std::string_view>> users_;
  base::Instant start_;
  base::Duration step_ = std::chrono::seconds(1);
  std::vector<Step> steps_;
  std::map<Rulings, std::uint64_t> changes_;
};

}  // namespace penstock::simulate
