// What only a shared store has: several instances, late answers, leases and its own clock.

#include <gtest/gtest.h>

#include "calls.hpp"
#include "stepped_store.hpp"
#include "world.hpp"

namespace penstock::fleet {
namespace {

using namespace std::chrono_literals;
using limit::Quota;
using limit::Ruling;
using limit::Strategy;

constexpr base::Duration lease = 6s;
constexpr Quota two_a_minute{.limit = 2, .interval = 1min, .bucket_size = 2};
constexpr Quota one_place{.strategy = Strategy::concurrency};

class Sharing : public testing::Test {
 protected:
  // Each batch reads its keys at once.
  int batches() const { return calls_of(server, "mget"); }

  // Ends a request just after its question has left.
  void abandon(World& world) {
    here.step(world.now, [&] {
      Request& request = world.prepare({{}}, &here.unstepped());
      EXPECT_EQ(request.stack.charge(world.keys, world.now), Ruling::asking);
      here.loop().post([&] { world.end(request); });
    });
  }

  support::RedisServer server;
  SteppedStore here{store_at(server.port()), lease};
  SteppedStore there{store_at(server.port()), lease};
};

TEST_F(Sharing, TheDecisionsOfOneTurnTravelInOneCallWithOneWriteForEachKey) {
  World world({two_a_minute}, &here);
  const int writes = calls_of(server, "psetex");
  here.step(world.now, [&] {
    for (std::uint64_t i = 0; i < 300; ++i) {
      world.prepare({{.key = 1 + i % 100}}, &here.unstepped()).stack.charge(world.keys, world.now);
    }
  });
  EXPECT_EQ(batches(), 1);
  EXPECT_EQ(here.figures().calls, 1U);
  EXPECT_EQ(here.figures().decisions, 300U);
  EXPECT_LT(calls_of(server, "psetex") - writes, 150);
  here.step(world.now, [&] {
    world.pass(0ms);
    EXPECT_EQ(std::ranges::count(world.requests, Ruling::charged, &Request::ruling), 200);
    std::ranges::for_each(world.requests, [&](Request& request) { world.end(request); });
  });
}

TEST_F(Sharing, AFloodFromARefusedKeyReachesTheStoreOnceASecond) {
  World world({two_a_minute}, &here);
  const auto flood_for = [&](base::Duration time) {
    for (const base::Instant end = world.now + time; world.now < end; world.pass(20ms)) {
      world.send();
    }
  };
  flood_for(2s);
  const int before = batches();
  flood_for(3s);
  EXPECT_EQ(batches() - before, 3);
  EXPECT_EQ(std::ranges::count(world.requests, Ruling::charged, &Request::ruling), 2);
  EXPECT_EQ(world.requests.back().verdict().wait, 1min - 4980ms);
}

TEST_F(Sharing, AFirstRefusalDoesNotOutlastARefundOnAnotherInstance) {
  World first({two_a_minute}, &here);
  World second({two_a_minute}, &there);
  Request& request = first.send({{.cost = 2}});
  EXPECT_FALSE(second.admits());
  first.end(request, true);
  second.pass(1ms);
  EXPECT_TRUE(second.admits());
}

TEST_F(Sharing, AFloodCannotReachTheStoreByVaryingAnotherKey) {
  World world({two_a_minute, two_a_minute}, &here);
  for (std::uint64_t i = 1; i < 100; ++i) {
    world.send({{}, {.rule = 1, .key = i}});
  }
  EXPECT_EQ(batches(), 11);
}

TEST_F(Sharing, AFloodThatALocalLimitRefusesDoesNotReachTheStore) {
  World world({two_a_minute, {.limit = 100, .interval = 1min}}, &here);
  for (int i = 0; i < 100; ++i) {
    world.send({{.local = true}, {.rule = 1}});
  }
  EXPECT_EQ(batches(), 3);
}

TEST_F(Sharing, AChargeForARequestThatHasGoneIsGivenBack) {
  World world({two_a_minute}, &here);
  abandon(world);
  EXPECT_EQ(batches(), 2);
  EXPECT_EQ(world.send().verdict().remaining, 1);
}

TEST_F(Sharing, ARequestThatHasGoneKeepsNoPlaceInFlightOrInTheQueue) {
  World world({{.strategy = Strategy::concurrency, .queue = limit::Queueing{}}}, &here);
  abandon(world);
  EXPECT_TRUE(world.admits());
  abandon(world);
  EXPECT_EQ(world.send().ruling, Ruling::waiting);
  EXPECT_EQ(world.keys.waiters(), 1U);
}

TEST_F(Sharing, ARequestKeepsItsStoreThroughAReload) {
  World first({one_place}, &here);
  World second({one_place}, &there);
  Request& holder = first.send();
  here.join(store_at(server.port(), "other:"));
  EXPECT_TRUE(first.admits());
  EXPECT_FALSE(second.admits());
  first.end(holder);
  second.pass(1s);
  EXPECT_TRUE(second.admits());
}

TEST_F(Sharing, AWaiterFollowsAReload) {
  Quota quota{.interval = 20s, .queue = limit::Queueing{}};
  World world({quota}, &here);
  world.send();
  const Request& waiter = world.send();
  quota.limit = 2;
  world.reload({quota});
  here.join(store_at(server.port()));
  world.pass(0ms);
  EXPECT_EQ(waiter.ruling, Ruling::charged);
}

TEST_F(Sharing, APlaceIsKeptWhileItsInstanceLivesAndComesBackWhenItDies) {
  World holder({one_place}, &here);
  World other({one_place}, &there);
  EXPECT_TRUE(holder.admits());
  for (int i = 0; i < 3; ++i) {
    const int before = batches();
    other.pass(lease - 1s);
    here.step(other.now, [] {});
    support::wait_until("a renewal", [&] { return batches() > before; });
    EXPECT_FALSE(other.admits());
  }
  other.pass(lease - 1s);
  EXPECT_FALSE(other.admits());
  other.pass(1s);
  EXPECT_TRUE(other.admits());
  holder.now = other.now;
}

TEST_F(Sharing, InstancesShareOneQueueInTheOrderOfArrival) {
  const Quota quota{.interval = 1s, .queue = limit::Queueing{.limit = 3}};
  World first({quota}, &here);
  World second({quota}, &there);
  first.send();
  const std::array waiters{&second.send(), &first.send(), &second.send()};
  EXPECT_EQ(first.send().ruling, Ruling::refused);
  for (const Request* waiter : waiters) {
    EXPECT_EQ(waiter->ruling, Ruling::waiting);
    first.pass(1s);
    second.pass(1s);
    EXPECT_EQ(waiter->ruling, Ruling::charged);
  }
}

TEST_F(Sharing, AWaiterFindsAPlaceThatAnotherInstanceFreesWithinATenthOfASecond) {
  const Quota quota{.strategy = Strategy::concurrency, .queue = limit::Queueing{}};
  World first({quota}, &here);
  World second({quota}, &there);
  Request& holder = first.send();
  const Request& waiter = second.send();
  second.pass(1900ms);
  first.now = second.now;
  first.end(holder);
  second.pass(100ms);
  EXPECT_EQ(waiter.ruling, Ruling::charged);
}

TEST_F(Sharing, TheWaitersOfADeadInstanceLeaveTheQueue) {
  const Quota quota{.interval = 10s, .queue = limit::Queueing{.limit = 2}};
  World dead({quota}, &here);
  World living({quota}, &there);
  dead.send();
  dead.send();
  const Request& waiter = living.send();
  living.pass(10s);
  EXPECT_EQ(waiter.ruling, Ruling::charged);
  dead.now = living.now;
}

TEST_F(Sharing, WaitersCountAgainstTheBoundOfTheirProcess) {
  const Quota quota{.interval = 10s, .queue = limit::Queueing{.limit = 2}};
  World full({quota}, &here);
  World other({quota}, &there);
  full.max_waiters = 1;
  full.reload({quota});
  full.send();
  EXPECT_EQ(full.send().ruling, Ruling::waiting);
  EXPECT_EQ(full.send().ruling, Ruling::refused);
  EXPECT_EQ(other.send().ruling, Ruling::waiting);
}

TEST_F(Sharing, ARequestThatWaitsForOneLimitHoldsNothingOfAnother) {
  const Quota queued{.interval = 10s, .queue = limit::Queueing{}};
  for (const bool queue_is_local : {false, true}) {
    World world({two_a_minute, queued}, &here);
    const Want plain{.local = !queue_is_local};
    const Want slow{.rule = 1, .local = queue_is_local};
    world.now += queue_is_local ? 1h : 0h;
    world.send({slow});
    const Request& waiter = world.send({plain, slow});
    EXPECT_EQ(world.send({plain}).verdict().remaining, 1);
    world.pass(10s);
    EXPECT_EQ(waiter.ruling, Ruling::charged);
    EXPECT_EQ(waiter.verdict().remaining, 0);
  }
}

TEST_F(Sharing, ABanHoldsOnEveryInstance) {
  const Quota quota{.interval = 1s, .ban = 1min};
  World first({quota}, &here);
  World second({quota}, &there);
  first.send();
  first.send();
  second.pass(20s);
  EXPECT_EQ(second.send().verdict().wait, 40s);
}

TEST_F(Sharing, AnOperatorSeesAndResetsAKeyAsInMemory) {
  const Quota quota{.strategy = Strategy::sliding_log, .limit = 2, .interval = 10s, .ban = 1min};
  for (const bool is_shared : {false, true}) {
    World world({quota}, is_shared ? &here : nullptr);
    const auto look = [&](limit::Examination what) {
      std::optional<limit::KeyReport> report;
      if (is_shared) {
        there.step(world.now, [&] {
          there.member().examine(world.demand({}), world.name({}), "1", what,
                                 [&](const auto& given) { report = given; });
        });
      } else {
        report = examine(world.keys, world.demand({}), what, world.now);
      }
      return report.value_or(limit::KeyReport{.waiters = -1});
    };
    world.send();
    EXPECT_EQ(look(limit::Examination::show).verdict.remaining, 1);
    world.send();
    const limit::KeyReport spent = look(limit::Examination::show);
    EXPECT_EQ(spent.verdict.wait, 10s);
    EXPECT_EQ(spent.ban_left, 0s);
    world.send();
    world.pass(1s);
    EXPECT_EQ(look(limit::Examination::show).ban_left, 59s);
    EXPECT_EQ(look(limit::Examination::reset).verdict.remaining, 2);
    EXPECT_EQ(world.send().verdict().remaining, 1);
  }
}

TEST_F(Sharing, AClockThatStepsBackNeitherGrantsQuotaNorLocksAnyoneOut) {
  const Quota quota{.strategy = Strategy::token_bucket, .interval = 10s};
  World before({quota}, &here);
  World after({quota}, &there, World::midnight - 1h);
  EXPECT_TRUE(before.admits());
  EXPECT_EQ(after.send().verdict().wait, 10s);
  after.pass(10200ms);
  EXPECT_TRUE(after.admits());
}

TEST_F(Sharing, ASettlementThatTimesOutAndRunsLateIsNotCountedAgainWhenItIsResent) {
  config::Store hasty = store_at(server.port());
  hasty.timeout = 1s;
  here.join(hasty);
  const Quota quota{.limit = 10, .interval = 1min};
  World first({quota}, &here);
  World second({quota}, &there);
  Request& request = first.send({{.provisional = true}});
  server.pause();
  {
    const std::jthread healer([&, before = here.figures().failures] {
      support::wait_until("the timeout", [&] { return here.figures().failures > before; });
      server.resume();
    });
    request.stack.settle(first.keys, request.stack.claims()[0], 4, first.now);
  }
  EXPECT_GE(batches(), 3);
  EXPECT_EQ(second.send().verdict().remaining, 5);
}

TEST_F(Sharing, WhatWasSpentWhileTheStoreRefusedWritesIsWrittenBackUnlessItHasFaded) {
  const std::vector<Quota> quotas{{.limit = 10, .interval = 1min}, {.limit = 10, .interval = 1s}};
  World cut_off(quotas, &here);
  World other(quotas, &there);
  server.command({"CONFIG", "SET", "maxmemory", "1"});
  // No step can end before the store is back.
  std::promise<void> spent;
  Request* request = nullptr;
  std::function<void()> await = [&] {
    cut_off.pass(0ms);
    if (request->is_open()) {
      here.loop().post(await);
      return;
    }
    cut_off.end(*request);
    spent.set_value();
  };
  here.loop().post([&] {
    request = &cut_off.prepare({{.cost = 3}, {.rule = 1, .cost = 3}}, &here.unstepped());
    request->wake();
    await();
  });
  spent.get_future().get();
  other.pass(5s);
  here.step(other.now, [&] { server.command({"CONFIG", "SET", "maxmemory", "0"}); });
  const Request& later = other.send({{}, {.rule = 1}});
  EXPECT_GT(here.figures().failures, 0U);
  EXPECT_EQ(later.verdict(0).remaining, 6);
  EXPECT_EQ(later.verdict(1).remaining, 9);
}

}  // namespace
}  // namespace penstock::fleet
