#include "penstock/upstream/balancer.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "penstock/upstream/retry_budget.hpp"

namespace penstock::upstream {
namespace {

using namespace std::chrono_literals;
using config::Balance;
using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Ne;
using testing::UnorderedElementsAre;

class Balancing : public testing::Test {
 protected:
  Balancer::Reporter reporter() {
    return [this](std::size_t endpoint, Balancer::Change change, std::string_view /*cause*/) {
      const std::array words{" ejected", " returned", " kept"};
      changes.push_back(std::to_string(endpoint) + words.at(static_cast<std::size_t>(change)));
    };
  }

  std::vector<std::size_t> choices(Balancer& from, std::size_t count) {
    std::vector<std::size_t> chosen(count);
    std::ranges::generate(chosen, [&] { return from.choose(turn, now).endpoint; });
    return chosen;
  }

  // Lets time pass until an ejected endpoint is tried, and returns how much that took.
  base::Duration wait_for_trial() {
    const base::Duration start = now;
    while (!balancer.choose(turn, now).is_trial && now < start + 1min) {
      now += 1ms;
    }
    return std::chrono::floor<std::chrono::seconds>(now - start);
  }

  void fail(std::size_t endpoint, int times) {
    for (int i = 0; i < times; ++i) {
      balancer.note_failure(endpoint, "reset", now);
    }
  }

  void fail_checks(std::size_t endpoint) {
    balancer.note_failed_check(endpoint, "500");
    balancer.note_failed_check(endpoint, "500");
  }

  std::optional<std::size_t> again(const Balancer::Setbacks& setbacks) {
    const auto choice = balancer.choose_again(setbacks, turn);
    return choice ? std::optional(choice->endpoint) : std::nullopt;
  }

  std::vector<std::string> changes;
  Balancer balancer{3, Balance::least_requests, reporter()};
  std::size_t turn = 0;
  base::Duration now = 1h;
};

TEST_F(Balancing, RoundRobinIgnoresLoad) {
  Balancer in_turn(3, Balance::round_robin, reporter());
  in_turn.begin_request(1);
  EXPECT_THAT(choices(in_turn, 6), ElementsAre(0, 1, 2, 0, 1, 2));
}

TEST_F(Balancing, TheLeastBusyIsChosenAndTiesGoInTurn) {
  EXPECT_THAT(choices(balancer, 3), ElementsAre(0, 1, 2));
  for (const std::size_t endpoint : {0, 1, 1, 2}) {
    balancer.begin_request(endpoint);
  }
  EXPECT_THAT(choices(balancer, 4), ElementsAre(0, 2, 0, 2));
  balancer.end_request(1);
  balancer.end_request(1);
  EXPECT_THAT(choices(balancer, 2), ElementsAre(1, 1));
}

TEST_F(Balancing, AnUnreachableEndpointIsEjectedAtOnceAndTheOthersShareEvenly) {
  balancer.note_unreachable(1, "refused", now);
  balancer.note_unreachable(1, "refused", now);
  EXPECT_THAT(choices(balancer, 4), ElementsAre(0, 2, 0, 2));
  EXPECT_THAT(changes, ElementsAre("1 ejected"));
}

TEST_F(Balancing, OnlyFailuresInARowEject) {
  fail(0, 4);
  balancer.note_answer({0});
  fail(0, 4);
  EXPECT_THAT(changes, IsEmpty());
  fail(0, 1);
  EXPECT_THAT(changes, ElementsAre("0 ejected"));
}

TEST_F(Balancing, TheLastEndpointIsNeverEjected) {
  balancer.note_unreachable(0, "refused", now);
  fail(1, 5);
  balancer.note_unreachable(2, "refused", now);
  fail(2, 50);
  fail_checks(2);
  fail_checks(2);
  EXPECT_THAT(choices(balancer, 3), Each(2));
  EXPECT_THAT(changes, ElementsAre("0 ejected", "1 ejected", "2 kept"));
}

TEST_F(Balancing, TrialsComeOneAtATimeAndEverMoreRarely) {
  balancer.note_unreachable(0, "refused", now);
  for (const base::Duration pause : {1s, 2s, 4s, 8s, 10s, 10s}) {
    EXPECT_EQ(wait_for_trial(), pause);
    EXPECT_THAT(choices(balancer, 6), Each(Ne(0)));
  }
}

TEST_F(Balancing, AnAnswerToATrialBringsAnEndpointBackButALateOneDoesNot) {
  fail(0, 5);
  balancer.note_answer({.endpoint = 0, .is_trial = false});
  EXPECT_FALSE(balancer.in_service(0));
  balancer.note_answer({.endpoint = 0, .is_trial = true});
  EXPECT_THAT(choices(balancer, 3), UnorderedElementsAre(0, 1, 2));
  fail(0, 4);
  EXPECT_THAT(changes, ElementsAre("0 ejected", "0 returned"));
}

TEST_F(Balancing, WhatChecksHaveEjectedOnlyACheckBringsBack) {
  balancer.note_failed_check(0, "500");
  balancer.note_passed_check(0);
  balancer.note_failed_check(0, "500");
  EXPECT_THAT(changes, IsEmpty());
  balancer.note_failed_check(0, "500");
  now += 24h;
  balancer.note_answer({.endpoint = 0, .is_trial = true});
  EXPECT_THAT(choices(balancer, 6), Each(Ne(0)));
  balancer.note_passed_check(0);
  EXPECT_THAT(changes, ElementsAre("0 ejected", "0 returned"));
}

TEST_F(Balancing, APassedCheckDoesNotMakeUpForFailingRequests) {
  fail(0, 5);
  balancer.note_passed_check(0);
  EXPECT_FALSE(balancer.in_service(0));
}

TEST_F(Balancing, ASickLastEndpointGoesOnceAnotherIsBack) {
  for (const std::size_t endpoint : {0, 1, 2}) {
    fail_checks(endpoint);
  }
  balancer.note_passed_check(0);
  balancer.note_failed_check(2, "500");
  EXPECT_THAT(choices(balancer, 3), Each(0));
}

TEST_F(Balancing, ARetryPrefersAnotherEndpointThenTheSameThenAnEjectedOne) {
  balancer.note_unreachable(2, "refused", now);
  now += 1min;
  EXPECT_EQ(again({.last = 0}), 1);
  EXPECT_EQ(again({.last = 0}), 1);
  EXPECT_EQ(again({.unreachable = 0b010, .last = 0}), 0);
  EXPECT_EQ(again({.unreachable = 0b011, .last = 0}), 2);
  EXPECT_EQ(again({.unreachable = 0b111, .last = 2}), std::nullopt);
}

TEST_F(Balancing, HealthIsInheritedUnlessNothingCouldEndItOrNoEndpointWouldBeLeft) {
  balancer.note_unreachable(0, "refused", now);
  fail_checks(1);
  const auto inherited = [&](std::size_t endpoints, bool is_checked) {
    Balancer next(endpoints, Balance::round_robin, reporter());
    next.inherit(0, balancer, 0, is_checked);
    next.inherit(1, balancer, 1, is_checked);
    return std::vector{next.in_service(0), next.in_service(1)};
  };
  EXPECT_THAT(inherited(3, true), ElementsAre(false, false));
  EXPECT_THAT(inherited(3, false), ElementsAre(false, true));
  EXPECT_THAT(inherited(2, true), ElementsAre(false, true));
}

int spend_all(RetryBudget& budget, base::Duration now) {
  int retries = 0;
  while (budget.try_spend(now)) {
    ++retries;
  }
  return retries;
}

TEST(Retries, AreEarnedByRequestsAndByQuietTimeUpToABound) {
  RetryBudget budget;
  EXPECT_EQ(spend_all(budget, 1h), 20);
  EXPECT_EQ(spend_all(budget, 1h + 500ms), 5);
  for (const auto& [requests, retries] : {std::pair(500, 100), {5000, 200}}) {
    for (int i = 0; i < requests; ++i) {
      budget.note_request();
    }
    EXPECT_EQ(spend_all(budget, 1h + 500ms), retries);
  }
}

}  // namespace
}  // namespace penstock::upstream
