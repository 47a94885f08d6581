// The script, on a real server, against the limits in memory.

#include <array>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "penstock/limit/strategy.hpp"
#include "penstock/simulate/test_runner.hpp"
#include "redis/servers.hpp"
#include "stepped_store.hpp"
#include "world.hpp"

namespace penstock::fleet {
namespace {

using namespace std::chrono_literals;
using base::Duration;
using limit::Quota;
using limit::Strategy;

class Files final : public config::Environment {
 public:
  std::string read_file(const std::filesystem::path& path, std::size_t /*max_size*/) override {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
  }
  std::vector<std::filesystem::path> glob(const std::filesystem::path& /*pattern*/) override {
    return {};
  }
  std::optional<std::string> variable(const std::string& /*name*/) override { return {}; }
};

void expect_cases_to_pass(config::Store settings) {
  SteppedStore store(settings);
  int count = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(PENSTOCK_SOURCE_DIR "/tests/cases")) {
    if (entry.path().extension() != ".yaml") {
      continue;
    }
    Files files;
    auto file = config::load_rule_tests(entry.path(), files).file.value_or(config::RuleTests{});
    EXPECT_FALSE(file.tests.empty()) << entry.path();
    for (const config::RuleTest& test : std::exchange(file.tests, {})) {
      settings.prefix = fmt::format("case{}:", ++count);
      store.join(settings);
      file.tests = {test};
      const auto results = simulate::run_tests(file, &store);
      for (const simulate::Failure& failure : results.front().failures) {
        ADD_FAILURE() << entry.path() << ":" << failure.step->line << ": "
                      << simulate::to_string(failure.verdict.findings);
      }
    }
  }
  EXPECT_GT(count, 0);
}

TEST(Cases, GiveTheSameVerdictsThroughOneServer) {
  const support::RedisServer server;
  expect_cases_to_pass(store_at(server.port()));
  EXPECT_GT(server.command({"DBSIZE"}).number, 50);
}

TEST(Cases, GiveTheSameVerdictsThroughACluster) {
  support::RedisCluster cluster;
  config::Store settings = store_at(cluster.node(0).port());
  settings.kind = config::Store::Kind::cluster;
  expect_cases_to_pass(settings);
  EXPECT_GT(cluster.node(2).command({"DBSIZE"}).number, 0);
}

// Does the same things, by a seed, to limits in memory and in the store.
class Trial {
 public:
  Trial(SteppedStore& store, config::Store settings, Strategy strategy, unsigned seed, bool queues)
      : random_(seed),
        store_(store),
        settings_(std::move(settings)),
        queues_(queues),
        quotas_{any_quota(strategy), any_quota(static_cast<Strategy>(between(0, 4)))},
        cost_(any_cost(quotas_[0])),
        start_(World::midnight + Duration(between(0, 4'000'000'000'000))),
        memory_(quotas_, nullptr, start_),
        shared_(quotas_, &store, start_) {
    store.join(settings_);
  }

  void run(int steps) {
    for (int step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
      const std::int64_t choice = between(0, 19);
      if (choice < 10) {
        send();
      } else if (choice < 14) {
        pass();
      } else if (choice < 19) {
        conclude();
      } else if (!queues_) {
        reload();
      }
      compare(step);
    }
  }

 private:
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }

  // Small, the largest, just under it, or anything.
  std::int64_t up_to(std::int64_t most) {
    const std::array choices{between(1, 6), between(1, 6), most, most - between(1, 999),
                             between(1, most)};
    return std::clamp<std::int64_t>(choices[between(0, queues_ ? 1 : 4)], 1, most);
  }

  Quota any_quota(Strategy strategy) {
    Quota quota{.strategy = strategy};
    quota.limit =
        up_to(strategy == Strategy::sliding_log ? limit::max_log_limit : limit::max_limit);
    quota.interval =
        Duration(one_in(3) || queues_ ? between(500, 5000) : up_to(limit::max_interval.count()));
    quota.bucket_size = quota.has_bucket() ? up_to(limit::max_limit) : quota.limit;
    quota.segments = std::min(up_to(limit::max_segments), quota.interval.count());
    if (strategy == Strategy::fixed_window && !queues_ && one_in(4)) {
      quota.monthly = true;
      quota.interval = std::chrono::days(31);
    }
    if (one_in(4)) {
      quota.ban = Duration(between(1, quota.interval.count()));
    }
    if (queues_ && (strategy != Strategy::leaky_bucket || one_in(2))) {
      quota.queue = {static_cast<std::size_t>(between(1, 5)),
                     static_cast<limit::Queueing::Order>(between(0, 1)),
                     Duration(between(1, 3 * quota.interval.count()))};
    }
    return quota;
  }

  std::int64_t any_cost(const Quota& quota) {
    if (quota.strategy == Strategy::concurrency) {
      return 1;
    }
    return between(1, std::max<std::int64_t>(capacity(quota) / 2, 1));
  }

  Want any_want(std::size_t rule) {
    const Quota& quota = quotas_[rule];
    if (queues_) {
      return {.cost = cost_};
    }
    // The pending charges of a key all cost the same, as a rule's do.
    const bool may_be_pending = quota.ban == 0ms || (rule == 0 && !reloaded_);
    return {.rule = rule,
            .key = static_cast<std::uint64_t>(between(1, 2)),
            .cost = quota.ban != 0ms && may_be_pending ? cost_ : any_cost(quota),
            // Only as a dry run does a leaky bucket have no waiters.
            .binding = quota.strategy != Strategy::leaky_bucket && !one_in(8),
            .provisional = may_be_pending && quota.strategy != Strategy::concurrency && one_in(2),
            .local = rule == 1 && second_is_local_};
  }

  void send() {
    std::vector<Want> wants{any_want(0)};
    if (!queues_ && one_in(3)) {
      wants.push_back(any_want(1));
    }
    const bool inspects = one_in(12);
    memory_.send(wants, inspects);
    shared_.send(wants, inspects);
  }

  void pass() {
    const std::int64_t interval = quotas_[0].interval.count();
    const std::int64_t to_boundary = interval - memory_.now.time_since_epoch().count() % interval;
    const std::array choices{between(1, 3), between(1, interval / 4 + 1), between(1, interval * 2),
                             to_boundary, to_boundary - 1};
    const Duration time(choices[between(0, 4)]);
    memory_.pass(time);
    shared_.pass(time);
  }

  // Settles, refunds or ends one of the latest requests.
  void conclude() {
    const auto count = static_cast<std::int64_t>(compared_.size());
    if (count == 0) {
      return;
    }
    const std::int64_t index = between(std::max<std::int64_t>(count - 8, 0), count - 1);
    const std::int64_t cost = one_in(10) ? limit::max_used : between(0, capacity(quotas_[0]));
    const bool refunds = one_in(2);
    for (World* world : {&memory_, &shared_}) {
      Request& request = world->requests[index];
      if (!request.ended && request.stack.claims()[0].charge == limit::Claim::Charge::pending) {
        request.stack.settle(world->keys, request.stack.claims()[0], cost, world->now);
      } else {
        world->end(request, refunds);
      }
      world->pass(0ms);
    }
  }

  void reload() {
    for (World* world : {&memory_, &shared_}) {
      // Within the millisecond of a charge, memory keeps fractions that are too fine for the new
      // interval to count.
      world->pass(1ms);
      for (Request& request : world->requests) {
        if (quotas_[0].ban != 0ms) {
          world->end(request);
        }
      }
    }
    const Quota next = any_quota(quotas_[0].strategy);
    quotas_[0].limit = next.limit;
    quotas_[0].bucket_size = next.bucket_size;
    quotas_[0].interval = quotas_[0].monthly || next.monthly ? quotas_[0].interval : next.interval;
    quotas_[0].segments = std::min(next.segments, quotas_[0].interval.count());
    reloaded_ = true;
    memory_.reload(quotas_);
    shared_.reload(quotas_);
    store_.join(settings_);
  }

  static std::string describe(const Request& request) {
    if (request.is_open()) {
      return "waiting";
    }
    std::string text = fmt::format("{} at {}", static_cast<int>(request.ruling),
                                   request.decided.time_since_epoch().count());
    // Waiters whose turns come at one instant may take them in any order.
    for (const limit::Claim& claim :
         request.waited ? std::span<const limit::Claim>() : request.stack.claims()) {
      if (claim.verdict.refuses()) {
        // The second that `concurrency` names is a guess, which ages while it is remembered.
        const Duration least = claim.quota->strategy == Strategy::concurrency ? 1s : 0s;
        text += fmt::format(", wait {}", std::max(claim.verdict.wait, least).count());
      } else if (request.ruling == limit::Ruling::charged) {
        text += fmt::format(", {} left, reset {}", claim.verdict.remaining,
                            claim.verdict.reset.time_since_epoch().count());
      }
    }
    return text;
  }

  void compare(int step) {
    compared_.resize(memory_.requests.size());
    for (std::size_t i = 0; i < compared_.size(); ++i) {
      if (!compared_[i]) {
        ASSERT_EQ(describe(memory_.requests[i]), describe(shared_.requests[i]))
            << "step " << step << ", request " << i << ", limit " << quotas_[0].limit << " per "
            << quotas_[0].interval.count() << ", size " << quotas_[0].bucket_size;
        compared_[i] = !memory_.requests[i].is_open();
      }
    }
  }

  std::mt19937_64 random_;
  SteppedStore& store_;
  config::Store settings_;
  bool queues_;
  bool second_is_local_ = one_in(2);
  bool reloaded_ = false;
  std::vector<Quota> quotas_;
  std::int64_t cost_;
  base::Instant start_;
  World memory_;
  World shared_;
  std::vector<bool> compared_;
};

class Script : public testing::TestWithParam<Strategy> {
 protected:
  // $PENSTOCK_SEEDS asks for a longer search.
  static void run_trials(bool queues) {
    const char* const asked = std::getenv("PENSTOCK_SEEDS");
    const unsigned seeds = asked != nullptr ? static_cast<unsigned>(std::stoul(asked)) : 6;
    const support::RedisServer server;
    SteppedStore store(store_at(server.port()));
    for (unsigned seed = 0; seed < seeds && !HasFailure(); ++seed) {
      SCOPED_TRACE(fmt::format("seed {}", seed));
      Trial(store, store_at(server.port(), fmt::format("{}:", seed)), GetParam(),
            seed * 8 + static_cast<unsigned>(GetParam()), queues)
          .run(80);
    }
    EXPECT_TRUE(server.says({"INFO", "commandstats"}, "cmdstat_mget"));
  }
};

TEST_P(Script, CountsAsMemoryDoesUpToTheLargestLimits) {
  run_trials(false);
}

TEST_P(Script, QueuesAsMemoryDoes) {
  run_trials(true);
}

INSTANTIATE_TEST_SUITE_P(EachStrategy, Script,
                         testing::Values(Strategy::fixed_window, Strategy::sliding_window,
                                         Strategy::token_bucket, Strategy::sliding_log,
                                         Strategy::segmented_window, Strategy::leaky_bucket,
                                         Strategy::concurrency));

}  // namespace
}  // namespace penstock::fleet
