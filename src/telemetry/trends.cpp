#include "trends.hpp"

#include <algorithm>

namespace penstock::telemetry {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

constexpr seconds kept_seconds = std::chrono::hours(1);
// Bounds the memory of a sketch.
constexpr std::size_t longest_user_id = 256;

template <typename Period>
std::int64_t number_of(base::Instant time) {
  return std::chrono::duration_cast<Period>(time.time_since_epoch()).count();
}

std::size_t place_of(std::int64_t number, std::size_t ring_size) {
  return static_cast<std::size_t>(number) % ring_size;
}

// The last step of SplitMix64.
std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

std::string name_of(const std::string& user_id) {
  return user_id;
}

std::string name_of(const Trends::Network& network) {
  const auto& [address, prefix] = network;
  return address.is_v4() || prefix == 128 ? address.to_string()
                                          : address.to_string() + '/' + std::to_string(prefix);
}

template <typename Client>
std::vector<ClientCounts> busiest(std::vector<Client> parts, std::size_t most) {
  std::ranges::sort(parts, {}, &Client::key);
  std::vector<Client> clients;
  for (Client& part : parts) {
    if (!clients.empty() && clients.back().key == part.key) {
      clients.back().requests += part.requests;
      clients.back().refused += part.refused;
    } else {
      clients.push_back(std::move(part));
    }
  }
  std::ranges::stable_sort(clients, std::greater(), &Client::requests);
  std::vector<ClientCounts> result(std::min(most, clients.size()));
  for (std::size_t i = 0; i < result.size(); ++i) {
    result[i] = {name_of(clients[i].key), clients[i].requests, clients[i].refused};
  }
  return result;
}

}  // namespace

void Trends::add(const Entry& entry) {
  if (seconds_.empty()) {
    seconds_.resize(kept_seconds.count());
  }
  const std::int64_t this_second = number_of<seconds>(entry.ended);
  Second& second = seconds_[place_of(this_second, kept_seconds.count())];
  if (second.number < this_second) {
    second = {this_second, {}};
  }
  if (second.number == this_second) {
    ++second.outcomes[static_cast<std::size_t>(entry.outcome)];
  }

  const std::int64_t this_minute = number_of<minutes>(entry.ended);
  Minute& minute = minutes_[place_of(this_minute, minutes_.size())];
  if (minute.number < this_minute) {
    minute.number = this_minute;
    minute.addresses.clear();
    minute.users.clear();
  }
  if (minute.number == this_minute) {
    add_client(entry, minute);
  }
}

void Trends::add_client(const Entry& entry, Minute& minute) {
  const bool refused = entry.outcome != engine::Outcome::passed;
  const http::Address address = entry.client.client_network(ipv6_prefix_);
  minute.addresses.add(digest(address), Network(address, address.is_v4() ? 0 : ipv6_prefix_),
                       refused);
  if (entry.lengths[Entry::user_id] > 0) {
    const std::string_view user_id = entry.text(Entry::user_id);
    minute.users.add(hash_(user_id), user_id.substr(0, longest_user_id), refused);
  }
}

// Far cheaper than SipHash, and enough where no client ever sees an effect of the digest.
std::uint64_t Trends::digest(const http::Address& address) const {
  return mix(mix(address.high ^ salts_[0]) + (address.low ^ salts_[1]));
}

Timeline Trends::timeline(base::Moment now, seconds span, seconds step) const {
  step = std::clamp(step, seconds(1), kept_seconds);
  const std::int64_t count = std::clamp(span, step, kept_seconds) / step;
  const std::int64_t last = number_of<seconds>(now.time);
  // Steps begin at round times, so that they do not shift from one reading to the next.
  const std::int64_t first = (last / step.count() - count + 1) * step.count();
  Timeline timeline{base::Instant(seconds(first) + now.skew), step,
                    std::vector<OutcomeCounts>(static_cast<std::size_t>(count))};
  for (const Second& second : seconds_) {
    if (second.number >= first && second.number <= last) {
      OutcomeCounts& sums =
          timeline.steps[static_cast<std::size_t>((second.number - first) / step.count())];
      std::ranges::transform(sums, second.outcomes, sums.begin(), std::plus());
    }
  }
  return timeline;
}

Trends::Candidates Trends::candidates(base::Moment now, minutes span) const {
  const std::int64_t first = number_of<minutes>(now.time) -
                             std::clamp(span, minutes(0), minutes(minutes_.size() - 1)).count();
  Candidates candidates{base::Instant(minutes(first) + now.skew), {}, {}};
  for (const Minute& minute : minutes_) {
    if (minute.number >= first) {
      minute.addresses.append_to(candidates.addresses);
      minute.users.append_to(candidates.users);
    }
  }
  return candidates;
}

TopClients Trends::Candidates::rank(std::size_t most) && {
  return {since, busiest(std::move(addresses), most), busiest(std::move(users), most)};
}

}  // namespace penstock::telemetry
