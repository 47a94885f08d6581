#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "heavy_hitters.hpp"
#include "page.hpp"
#include "penstock/base/keyed_hash.hpp"

namespace penstock::telemetry {

// What is left of requests once their entries are gone: outcomes by the second, and the busiest
// clients by the minute. Entries may come late and out of order.
class Trends {
 public:
  // An address, and for IPv6 the length of the prefix to which it was cut.
  using Network = std::pair<http::Address, int>;

  // A client may be in a list once for each minute.
  struct Candidates {
    TopClients rank(std::size_t most) &&;

    base::Instant since;
    std::vector<HeavyHitters<Network>::Client> addresses;
    std::vector<HeavyHitters<std::string>::Client> users;
  };

  void set_ipv6_prefix(int bits) { ipv6_prefix_ = bits; }
  void add(const Entry& entry);

  Timeline timeline(base::Moment now, std::chrono::seconds span, std::chrono::seconds step) const;
  Candidates candidates(base::Moment now, std::chrono::minutes span) const;

 private:
  struct Second {
    std::int64_t number = 0;
    std::array<std::uint32_t, engine::outcome_words.size()> outcomes{};
  };
  struct Minute {
    std::int64_t number = 0;
    HeavyHitters<Network> addresses;
    HeavyHitters<std::string> users;
  };

  void add_client(const Entry& entry, Minute& minute);
  std::uint64_t digest(const http::Address& address) const;

  int ipv6_prefix_ = 64;
  base::KeyedHash hash_ = base::KeyedHash::with_random_secret();
  std::array<std::uint64_t, 2> salts_{hash_("high"), hash_("low")};
  // Two rings, in which a period's place follows from its number.
  std::vector<Second> seconds_;
  std::array<Minute, 6> minutes_;
};

}  // namespace penstock::telemetry
