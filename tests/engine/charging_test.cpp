#include <set>

#include "traffic.hpp"

namespace penstock::engine {
namespace {

using limit::Strategy;

rules::Rule counting_401(rules::Rule rule) {
  rule.count_status.emplace().set(401);
  return rule;
}

rules::Rule banning(base::Duration ban, rules::Rule rule) {
  rule.quota.ban = ban;
  return rule;
}

rules::Rule metered(std::int64_t reserve, rules::Rule rule) {
  rule.cost = {reserve, "X-Cost"};
  return rule;
}

using CountStatus = Traffic;

TEST_F(CountStatus, ParallelGuessesCannotOvershootAndASuccessCostsNothing) {
  load({counting_401(limit_rule("login", 2))});
  launch(3);
  EXPECT_EQ(states(), "ppl");
  EXPECT_TRUE(engine().needs_answer(flights[0].transaction));
  answer(flights[0], 401);
  answer(flights[1], 200);
  EXPECT_FALSE(engine().needs_answer(flights[0].transaction));
  EXPECT_EQ(flights[1].answer.fields.find("X-RateLimit-Remaining"), "1");
  launch(2);
  EXPECT_EQ(states(), "pplpl");
}

TEST_F(CountStatus, ARequestWithNoAnswerStaysCharged) {
  load({counting_401(limit_rule("login", 2))});
  finish(launch());
  engine().on_failure(launch().transaction, {502, "Dead."}, now);
  EXPECT_EQ(launch().state(), "limited by login");
}

TEST_F(CountStatus, ALateRefundFreesNothingInTheNextWindow) {
  load({counting_401(limit_rule("login", 1))});
  launch();
  pass(1min);
  launch();
  answer(flights[0], 200);
  EXPECT_EQ(launch().state(), "limited by login");
}

TEST_F(CountStatus, ARefundReleasesAWaiter) {
  load({queued({1}, counting_401(limit_rule("login", 1)))});
  launch(2);
  answer(flights[0], 200);
  EXPECT_EQ(states(), "pp");
}

TEST_F(CountStatus, ARefundAfterAReloadReadsTheKeyByTheNewInterval) {
  load({counting_401(limit_rule("login", 2, 1s))});
  launch();
  load({counting_401(limit_rule("login", 2, 1h))});
  launch();
  pass(5s);
  answer(flights[0], 200);
  launch(2);
  EXPECT_EQ(states(), "pppl");
}

TEST_F(CountStatus, NeitherAPlainLimitNorADryRunNeedsTheAnswer) {
  load({dry(counting_401(limit_rule("trial", 2))), limit_rule("plain", 2)});
  EXPECT_FALSE(engine().needs_answer(launch().transaction));
}

class NamedCost : public Traffic {
 protected:
  NamedCost() { load({metered(10, with(Strategy::token_bucket, limit_rule("a", 100, 100s)))}); }

  std::int64_t charged_for(std::string_view figure) {
    pass(100s);
    Flight& flight = launch();
    answer(flight, 200, {{"x-cost", figure}});
    finish(flight);
    return 100 - flight.record().remaining.value_or(-1);
  }
};

TEST_F(NamedCost, AFigureReplacesTheReserveAndAFractionIsRoundedUp) {
  EXPECT_EQ(charged_for("0"), 0);
  EXPECT_EQ(charged_for("3"), 3);
  EXPECT_EQ(charged_for("41.2"), 42);
}

TEST_F(NamedCost, WithNoUsableFigureTheReserveStands) {
  for (const std::string_view figure : {"", "-5", "many", "nan", "inf", "5, 6"}) {
    EXPECT_EQ(charged_for(figure), 10) << figure;
  }
}

TEST_F(NamedCost, AVastFigureIsDebtAndDoesNotWrap) {
  EXPECT_EQ(charged_for("99999999999999999999999999"), 100);
  EXPECT_GT(launch().record().retry_after, std::chrono::years(1000));
}

TEST_F(NamedCost, ATrailerSettlesItOnce) {
  Flight& flight = launch();
  answer(flight, 200);
  http::Fields trailers;
  trailers.add("X-Cost", "150");
  engine().on_answer_end(flight.transaction, trailers, now);
  finish(flight);
  EXPECT_EQ(launch().record().retry_after, 60s);
}

using Bans = Traffic;

TEST_F(Bans, ABanOutlastsTheWindowAndAReloadAndBindsOneKeyOnOneRule) {
  const std::vector rules{when("path", "/", banning(10min, limit_rule("a", 1))),
                          limit_rule("b", 1)};
  load(rules);
  launch(2);
  pass(9min);
  load(rules);
  EXPECT_EQ(launch().record().retry_after, 1min);
  EXPECT_EQ(flights.back().record().remaining, 0);
  EXPECT_EQ(launch({.ip = "192.0.2.2"}).state(), "passed by a");
  EXPECT_EQ(launch({.target = "/other"}).state(), "passed by b");
  pass(1min);
  EXPECT_EQ(launch().state(), "passed by a");
}

TEST_F(Bans, AShortBanDoesNotShortenRetryAfter) {
  load({banning(1s, limit_rule("a", 1))});
  launch(2);
  EXPECT_EQ(flights[1].record().retry_after, 1min);
}

TEST_F(Bans, ChargesThatMayBeGivenBackStartNone) {
  load({banning(10min, counting_401(limit_rule("login", 2)))});
  launch(2);
  answer(flights[0], 401);
  EXPECT_EQ(launch().record().retry_after, 1min);
  answer(flights[1], 401);
  EXPECT_EQ(launch().record().retry_after, 10min);
}

TEST_F(Bans, AnotherLimitsRefusalStartsNone) {
  load({continuing(banning(1h, limit_rule("loose", 5))), limit_rule("tight", 1)});
  launch(2);
  pass(1min);
  EXPECT_EQ(launch().state(), "passed by tight");
}

std::vector<std::int64_t> jittered_waits(unsigned char seed) {
  Counters counters(base::KeyedHash({seed}));
  Settings settings{.rules = {limit_rule("a", 1)}};
  settings.rules[0].retry_jitter = 3s;
  Engine engine(std::make_shared<Policy>(settings, counters, midnight));
  std::vector<std::int64_t> waits;
  const Sent sent;
  for (int i = 0; i < 100; ++i) {
    http::RequestHead head;
    Transaction transaction;
    start(engine, transaction, head, sent, {midnight});
    waits.push_back(transaction.record().retry_after.count());
  }
  return waits;
}

TEST(RetryJitter, AddsUpToItsLengthAndRepeatsWithItsSeed) {
  const std::vector<std::int64_t> waits = jittered_waits(1);
  EXPECT_EQ(std::set(waits.begin() + 1, waits.end()), (std::set<std::int64_t>{60, 61, 62, 63}));
  EXPECT_EQ(jittered_waits(1), waits);
  EXPECT_NE(jittered_waits(2), waits);
}

class FullTable : public Traffic {
 protected:
  static Sent client(int number) {
    return {.ip = "10.0." + std::to_string(number / 256) + "." + std::to_string(number % 256)};
  }

  // Returns how many passed.
  int flood(int first, int clients) {
    int passed = 0;
    for (int number = first; number < first + clients; ++number) {
      passed += send(client(number)).starts_with("passed") ? 1 : 0;
      now.time += 1ms;
    }
    return passed;
  }
};

TEST_F(FullTable, BansGoAfterExhaustedKeys) {
  settings.max_keys = 50;
  load({banning(1min, limit_rule("a", 1, 1h))});
  flood(0, 20);
  flood(0, 20);
  EXPECT_EQ(flood(20, 2000), 2000);
  EXPECT_EQ(counters.size(), 50);
  EXPECT_EQ(flood(0, 20), 0);
}

TEST_F(FullTable, KeysInFlightStayAndAnotherRuleLosesItsKeys) {
  settings.max_keys = 10;
  load({when("path", "/slow", with(Strategy::concurrency, limit_rule("slow", 1))),
        limit_rule("rest", 5)});
  const auto slow = [](int number) { return Sent{.target = "/slow", .ip = client(number).ip}; };
  for (int number = 0; number < 8; ++number) {
    launch(slow(number));
  }
  EXPECT_EQ(flood(0, 500), 500);
  EXPECT_EQ(counters.size(), 10);
  for (int number = 0; number < 8; ++number) {
    EXPECT_EQ(launch(slow(number)).state(), "limited by slow");
  }
}

TEST_F(FullTable, KeysThatAreAllInFlightExceedTheBoundOnlyWhileTheyAre) {
  settings.max_keys = 2;
  load({counting_401(limit_rule("a", 1))});
  for (int number = 0; number < 5; ++number) {
    launch(client(number));
  }
  pass(1s);
  EXPECT_EQ(flood(0, 5), 0);
  for (Flight& flight : flights) {
    finish(flight);
  }
  pass(1s);
  EXPECT_EQ(counters.size(), 2);
}

TEST_F(FullTable, LogsCountByTheirSizeThroughSplitsAndSweeps) {
  settings.max_keys = 3000;
  load({with(Strategy::sliding_log, limit_rule("a", 3))});
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(flood(0, 300), 300);
  }
  EXPECT_EQ(counters.size(), 300 * (4 + 3));
  EXPECT_EQ(flood(300, 2000), 2000);
  EXPECT_LE(counters.size(), 3000);
  EXPECT_EQ(flood(0, 300), 0);
  pass(1min);
  EXPECT_EQ(counters.size(), 0);
}

TEST_F(FullTable, ASegmentedWindowKeepsOneEntryForEachSegment) {
  load({with(Strategy::segmented_window, limit_rule("a", 1'000'000, 1s))});
  for (int i = 0; i < 3000; ++i) {
    flood(0, 1);
  }
  EXPECT_EQ(counters.size(), 4 + 10);
}

}  // namespace
}  // namespace penstock::engine
