#include "tally.hpp"

#include <algorithm>
#include <utility>

#include <boost/container_hash/hash.hpp>
#include <fmt/core.h>

namespace penstock::simulate {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_steps = 120;
constexpr std::size_t most_clients = 20;
constexpr std::size_t batch_size = 128;

// Each is a multiple of the one before, so that steps can be joined.
base::Duration next_step(base::Duration step) {
  constexpr std::array<base::Duration, 12> steps{5s,    10s, 30s, 1min, 5min, 10min,
                                                 30min, 1h,  3h,  6h,   12h,  24h};
  const auto* const next = std::ranges::upper_bound(steps, step);
  return next == steps.end() ? step * 2 : *next;
}

base::Instant round_down(base::Instant time, base::Duration step) {
  return time - time.time_since_epoch() % step;
}

}  // namespace

std::uint64_t Tally::client_digest(const PastRequest& request) const {
  if (!request.user_id.empty()) {
    return std::hash<std::string_view>()(request.user_id);
  }
  const http::Address network = request.client.client_network(ipv6_prefix_);
  return boost::hash_value(std::pair(network.high, network.low));
}

void Tally::arrive(base::Instant time) {
  if (steps_.empty()) {
    start_ = round_down(time, step_);
  }
  while (step_of(time) >= most_steps) {
    widen_steps();
  }
  steps_.resize(step_of(time) + 1);
}

std::size_t Tally::step_of(base::Instant time) const {
  return static_cast<std::size_t>((time - start_) / step_);
}

void Tally::widen_steps() {
  base::Instant time = start_;
  const base::Duration narrow = std::exchange(step_, next_step(step_));
  start_ = round_down(start_, step_);
  for (const Step& step : std::exchange(steps_, {})) {
    steps_.resize(step_of(time) + 1);
    for (std::size_t run = 0; run < runs_; ++run) {
      OutcomeCounts& joined = steps_.back()[run];
      std::ranges::transform(joined, step[run], joined.begin(), std::plus());
    }
    time += narrow;
  }
}

void Tally::add(const Passage& passage, const Rulings& rulings) {
  Step& step = steps_[step_of(passage.time)];
  for (std::size_t run = 0; run < runs_; ++run) {
    ++step[run][static_cast<std::size_t>(rulings[run].outcome)];
  }
  if (rulings[0].stops() || rulings[runs_ - 1].stops()) {
    count_stops(passage, rulings);
  }
  uncounted_.push_back(passage.client);
  if (uncounted_.size() == batch_size) {
    count_requests();
  }
}

void Tally::count_requests() {
  for (const std::uint64_t client : uncounted_) {
    ++requests_[client];
  }
  uncounted_.clear();
}

void Tally::count_stops(const Passage& passage, const Rulings& rulings) {
  Stops& client = stops_[passage.client];
  client.network = passage.request.peer.client_network(ipv6_prefix_);
  client.user = passage.request.user ? passage.request.user->id() : "";
  for (std::size_t run = 0; run < runs_; ++run) {
    if (const Ruling& ruling = rulings[run]; ruling.stops()) {
      ++client.stopped[run];
      client.rule[run] = ruling.rule == Ruling::no_rule ? client.rule[run] : ruling.rule;
    }
  }
  if (runs_ == 2 && rulings[0].outcome != rulings[1].outcome) {
    ++client.changed;
    ++changes_[rulings];
  }
}

// The few with the highest scores, and how many have any.
template <typename Score>
std::vector<const Tally::Client*> Tally::rank(Score score, std::uint64_t& how_many) const {
  std::vector<const Client*> top;
  for (const Client& client : stops_) {
    if (score(&client) > 0) {
      ++how_many;
      top.insert(std::ranges::upper_bound(top, score(&client), std::greater(), score), &client);
      top.resize(std::min(top.size(), most_clients));
    }
  }
  return top;
}

ClientReport Tally::describe(const Client& client, std::string_view rule) const {
  const auto& [digest, stops] = client;
  const bool is_user = !stops.user.empty();
  std::string name = is_user ? stops.user : stops.network.to_string();
  if (!is_user && !stops.network.is_v4() && ipv6_prefix_ < 128) {
    name += fmt::format("/{}", ipv6_prefix_);
  }
  return {name, is_user, requests_.at(digest), stops.stopped, std::string(rule)};
}

Comparison Tally::compare(const Trial& first, const Trial& second) const {
  Comparison comparison;
  for (const auto& [rulings, requests] : changes_) {
    const auto& [from, to] = rulings;
    comparison.changed += requests;
    comparison.newly_stopped += from.stops() ? 0 : requests;
    comparison.newly_passed += to.stops() ? 0 : requests;
    comparison.changes.push_back({from.outcome, std::string(first.name_of(from.rule)), to.outcome,
                                  std::string(second.name_of(to.rule)), requests});
  }
  std::ranges::stable_sort(comparison.changes, std::greater(), &Comparison::Change::requests);
  for (const Client* client :
       rank([](const Client* each) { return each->second.changed; }, comparison.clients_changed)) {
    const std::string_view later = second.name_of(client->second.rule[1]);
    comparison.clients.push_back(
        describe(*client, later.empty() ? first.name_of(client->second.rule[0]) : later));
  }
  return comparison;
}

void Tally::complete(Report& report, const std::deque<Trial>& trials) {
  count_requests();
  report.clients = requests_.size();
  report.timeline_start = start_;
  report.timeline_step = step_;
  for (std::size_t index = 0; index < runs_; ++index) {
    Run& run = report.runs[index];
    for (const Step& step : steps_) {
      run.timeline.push_back(step[index]);
      std::ranges::transform(run.outcomes, step[index], run.outcomes.begin(), std::plus());
    }
    for (const Client* client :
         rank([index](const Client* each) { return each->second.stopped[index]; },
              run.clients_stopped)) {
      run.clients.push_back(describe(*client, trials[index].name_of(client->second.rule[index])));
    }
  }
  if (runs_ == 2) {
    report.comparison = compare(trials[0], trials[1]);
  }
}

}  // namespace penstock::simulate
