#include "penstock/telemetry/monitor.hpp"

#include <thread>

#include <gmock/gmock.h>

#include "engine/fixture.hpp"
#include "penstock/rules/rule_set.hpp"
#include "penstock/telemetry/prometheus.hpp"

namespace penstock::telemetry {
namespace {

using namespace std::chrono_literals;
using engine::continuing;
using engine::deny_rule;
using engine::dry;
using engine::limit_rule;
using engine::midnight;
using engine::Sent;
using engine::when;
using testing::ElementsAre;
using testing::Field;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::size_t small_memory = std::size_t{256} * 1024;

// Two workers, of which the first is used unless a test says otherwise.
class Monitoring : public engine::EngineTest {
 protected:
  void SetUp() override { reload({when("path", "/no", deny_rule("no"))}); }

  void reload(std::vector<rules::Rule> rules) {
    load(std::move(rules));
    for (std::optional<Recorder>& recorder : recorders) {
      if (recorder) {
        recorder->set_policy(*policy);
      } else {
        recorder.emplace(monitor, *policy);
      }
    }
  }

  void serve(Sent request = {}, std::size_t worker = 0) {
    send(std::move(request));
    finish(worker);
  }

  void finish(std::size_t worker = 0) {
    if (record().status == 0) {
      transaction.record().status = 200;
      transaction.record().upstream_time = 3ms;
    }
    engine().on_finish(transaction, now);
    observe(worker);
  }

  // Again it is the same request, which is quicker than to judge another.
  void observe(std::size_t worker = 0) {
    if (std::optional<Recorder>& recorder = recorders.at(worker)) {
      recorder->observe(record(), transaction.policy()->rule_set(), transaction.claims(), now);
    }
  }

  // As in `passed 2 limited 1`.
  std::string counts_of(std::string_view name) const {
    std::string text;
    for (const RuleCounts& rule : monitor->rule_counts(policy->rule_set())) {
      for (std::size_t i = 0; i < rule.outcomes.size() && rule.name == name; ++i) {
        if (rule.outcomes[i] > 0) {
          text.append(" ").append(engine::outcome_words[i]);
          text.append(" ").append(std::to_string(rule.outcomes[i]));
        }
      }
    }
    return text.erase(0, 1);
  }

  std::string scrape(const Vitals& vitals = {}) const {
    return to_prometheus(*monitor, policy->rule_set(), vitals);
  }

  std::shared_ptr<Monitor> monitor = std::make_shared<Monitor>(small_memory);
  std::array<std::optional<Recorder>, 2> recorders;
};

TEST_F(Monitoring, EachRuleThatMatchedCountsWhatItDidItself) {
  reload({dry(limit_rule("trial", 1)), continuing(limit_rule("wide", 10)),
          when("path", "/no", deny_rule("no")), limit_rule("narrow", 2), deny_rule("unreached")});
  serve();
  serve({}, 1);
  serve();
  serve({.target = "/no"}, 1);

  EXPECT_EQ(counts_of("trial"), "passed 1 limited 3");
  EXPECT_EQ(counts_of("wide"), "passed 4");
  EXPECT_EQ(counts_of("no"), "denied 1");
  EXPECT_EQ(counts_of("narrow"), "passed 2 limited 1");
  EXPECT_EQ(counts_of("unreached"), "");
  EXPECT_THAT(monitor->totals().outcomes, ElementsAre(2, 1, 1, 0, 0, 0, 0));
  EXPECT_THAT(monitor->totals().status_classes, ElementsAre(0, 0, 2, 0, 2, 0));
}

TEST_F(Monitoring, TwoLimitsThatRefuseOneRequestBothCountIt) {
  reload({continuing(limit_rule("a", 1)), limit_rule("b", 1)});
  serve();
  serve();
  EXPECT_EQ(counts_of("a"), "passed 1 limited 1");
  EXPECT_EQ(counts_of("b"), "passed 1 limited 1");
}

TEST_F(Monitoring, PreflightsAreCountedOnceUnderTheirOwnName) {
  settings.cors = engine::Cors{.any_origin = true};
  reload({limit_rule("all", 5)});
  serve({.method = "OPTIONS",
         .headers = {{"Origin", "https://a.test"}, {"Access-Control-Request-Method", "PUT"}}});
  EXPECT_EQ(counts_of("cors.preflight_limit"), "passed 1");
  EXPECT_EQ(counts_of("all"), "");
}

TEST_F(Monitoring, CountsFollowARulesNameAndGoWithIt) {
  reload({continuing(limit_rule("gone", 9)), limit_rule("kept", 9)});
  serve();
  reload({limit_rule("kept", 9), limit_rule("new", 9)});
  serve();
  EXPECT_EQ(counts_of("kept"), "passed 2");
  EXPECT_EQ(counts_of("new"), "");
  EXPECT_THAT(scrape(), Not(HasSubstr("gone")));
  reload({limit_rule("gone", 9), dry(limit_rule("kept", 9))});
  EXPECT_EQ(counts_of("gone"), "");
  EXPECT_EQ(counts_of("kept"), "");
}

TEST_F(Monitoring, ARequestUnderWayDuringAReloadCountsForItsOwnRules) {
  reload({continuing(limit_rule("gone", 9)), continuing(limit_rule("a", 9)), limit_rule("b", 9)});
  send();
  reload({limit_rule("b", 9), limit_rule("new", 9)});
  finish();
  EXPECT_EQ(counts_of("b"), "passed 1");
  EXPECT_EQ(counts_of("new"), "");
}

TEST_F(Monitoring, AWorkerThatHasNotYetReloadedIsReadByName) {
  reload({limit_rule("a", 9)});
  serve();
  load({deny_rule("first"), limit_rule("a", 9)});
  EXPECT_EQ(counts_of("a"), "passed 1");
  EXPECT_EQ(counts_of("first"), "");
}

TEST_F(Monitoring, TheUpstreamsTimeIsKeptApartFromTheWait) {
  send();
  transaction.record().delay = 2s;
  transaction.record().duration = 2500ms;
  finish();
  send();
  engine().on_failure(transaction, {504, "Late."}, now);
  transaction.record().duration = 90s;
  finish();

  const std::string text = scrape();
  for (const char* line : {
           "penstock_upstream_duration_seconds_bucket{le=\"0.0025\"} 0\n",
           "penstock_upstream_duration_seconds_bucket{le=\"0.005\"} 1\n",
           "penstock_upstream_duration_seconds_count 1\n",
           "penstock_delay_seconds_sum 2\n",
           "penstock_delay_seconds_count 1\n",
           "penstock_request_duration_seconds_bucket{le=\"2.5\"} 1\n",
           "penstock_request_duration_seconds_bucket{le=\"60\"} 1\n",
           "penstock_request_duration_seconds_bucket{le=\"+Inf\"} 2\n",
           "penstock_upstream_failures_total 1\n",
       }) {
    EXPECT_THAT(text, HasSubstr(line));
  }
}

TEST_F(Monitoring, AuthFailuresAreSummedByReason) {
  serve();
  for (const auto& [reason, worker] : {std::pair("expired", 0U), {"issuer", 1}, {"expired", 1}}) {
    transaction.record().auth_failure = reason;
    observe(worker);
  }
  EXPECT_THAT(monitor->totals().auth_failures,
              ElementsAre(FieldsAre("expired", 2), FieldsAre("issuer", 1)));
}

TEST_F(Monitoring, ARulesSeriesExistBeforeItMatchesAndItsNameIsEscaped) {
  reload({limit_rule(R"(a "b" \)", 1), dry(deny_rule("trial"))});
  const std::string text = scrape();
  EXPECT_THAT(text, HasSubstr(R"(rule_matches_total{rule="a \"b\" \\",outcome="limited"} 0)"));
  EXPECT_THAT(text, HasSubstr(R"(dry_run_matches_total{rule="trial",outcome="denied"} 0)"));
  EXPECT_THAT(text, Not(HasSubstr(R"(rule_matches_total{rule="trial")")));
}

TEST_F(Monitoring, TheTimelineHasRoundStepsAndForgetsAfterAnHour) {
  serve();
  now.time += 25s;
  serve({.target = "/no"}, 1);
  serve();
  const Timeline timeline = monitor->timeline(now, 40s, 10s);
  EXPECT_EQ(timeline.start, midnight - 10s);
  EXPECT_THAT(timeline.steps, ElementsAre(OutcomeCounts{}, OutcomeCounts{1}, OutcomeCounts{},
                                          OutcomeCounts{1, 0, 1}));
  now.time += 1h;
  serve();
  const Timeline later = monitor->timeline(now, 24h, 1h);
  EXPECT_THAT(later.steps, ElementsAre(OutcomeCounts{1}));
}

TEST_F(Monitoring, AStepOfTheWallClockMovesTimesAndLosesNothing) {
  serve();
  now.skew = -2h;
  serve();
  EXPECT_EQ(monitor->timeline(now, 1s, 1s).start, midnight - 2h);
  EXPECT_THAT(monitor->timeline(now, 1s, 1s).steps, ElementsAre(OutcomeCounts{2}));
  EXPECT_THAT(monitor->recent_traffic(now).requests,
              testing::Each(Field(&RecentRequest::time, midnight - 2h)));
}

TEST_F(Monitoring, TopClientsAreSummedOverWorkersAndMinutesAndThenForgotten) {
  serve({.ip = "2001:db8::1"});
  serve({.ip = "192.0.2.9"});
  now.time += 2min;
  send({.target = "/no", .ip = "2001:db8::2"});
  transaction.record().user_id = "alice";
  finish(1);

  const TopClients top = monitor->top_clients(now, 5min, 10);
  EXPECT_EQ(top.since, midnight - 3min);
  EXPECT_THAT(top.addresses,
              ElementsAre(FieldsAre("2001:db8::/64", 2, 1), FieldsAre("192.0.2.9", 1, 0)));
  EXPECT_THAT(top.users, ElementsAre(FieldsAre("alice", 1, 1)));
  EXPECT_THAT(monitor->top_clients(now, 1min, 10).addresses,
              ElementsAre(FieldsAre("2001:db8::/64", 1, 1)));
  now.time += 6min;
  EXPECT_THAT(monitor->top_clients(now, 1h, 10).addresses, IsEmpty());
}

TEST_F(Monitoring, AFloodOfStrangersNeitherHidesANoisyClientNorGrowsTheList) {
  serve({.ip = "10.0.0.0"});
  http::Address& client = transaction.record().request.client;
  const http::Address first = client;
  // It comes when all places are taken, and sends one request in 200.
  for (std::uint64_t i = 1; i <= 120'000; ++i) {
    client.low = first.low + (i > 20'000 && i % 200 == 0 ? 1'000'000 : i);
    observe();
  }
  const TopClients top = monitor->top_clients(now, 5min, 100'000);
  EXPECT_LE(top.addresses.size(), 1024U);
  EXPECT_EQ(top.addresses.at(0).name, "10.15.66.64");
  EXPECT_THAT(top.addresses.at(0).requests, testing::AllOf(testing::Ge(480), testing::Le(500)));
}

TEST_F(Monitoring, ARefusalIsKeptWithoutItsQueryAndOutlastsPassingTraffic) {
  send({.target = "/no?token=secret", .headers = {{"User-Agent", "curl"}, {"Cookie", "a=b"}}});
  now.time += 7ms;
  finish();
  // Enough to fill its page.
  for (int i = 0; i < 400; ++i) {
    serve({.method = "PUT", .target = "/no"});
  }
  now.time += 1s;
  serve();
  for (int i = 0; i < 20'000; ++i) {
    observe();
  }
  const auto is_get = [](const RecentRequest& request) { return request.method == "GET"; };
  EXPECT_THAT(monitor->refusals(now, 5, is_get),
              ElementsAre(FieldsAre(midnight, http::Address::parse("192.0.2.1"),
                                    engine::Outcome::denied, 403, false, 7ms, 0ms, "GET",
                                    "api.test", "/no", "curl", "", "no", "id", "")));
}

TEST_F(Monitoring, RefusalsComeNewestFirstFromAllWorkers) {
  for (const auto& [method, worker] : {std::pair("GET", 1U), {"PUT", 0}, {"POST", 1}}) {
    now.time += 1ms;
    serve({.method = method, .target = "/no"}, worker);
  }
  EXPECT_THAT(monitor->refusals(now, 2), ElementsAre(Field(&RecentRequest::method, "POST"),
                                                     Field(&RecentRequest::method, "PUT")));
}

TEST_F(Monitoring, RecentTrafficIsBoundedAndHasNoGaps) {
  EXPECT_THAT(monitor->recent_traffic(now).requests, IsEmpty());
  for (std::size_t i = 0; i < 9000; ++i) {
    now.time += 1ms;
    serve({.target = i % 7 == 0 ? "/no" : "/"}, i % 5 == 0 ? 1 : 0);
  }
  const RecentTraffic traffic = monitor->recent_traffic(now);
  EXPECT_GT(traffic.requests.size(), 1000U);
  EXPECT_LT(traffic.requests.size(), 6000U);
  base::Instant expected = traffic.since;
  for (const RecentRequest& request : traffic.requests) {
    ASSERT_EQ(request.time, expected);
    expected += 1ms;
  }
  EXPECT_EQ(expected, now.time + 1ms);
  EXPECT_EQ(monitor->top_clients(now, 5min, 1).addresses.at(0).requests, 9000U);
}

TEST_F(Monitoring, LongTextIsCut) {
  serve({.target = "/" + std::string(50'000, 'a')});
  EXPECT_EQ(monitor->recent_traffic(now).requests.at(0).path.size(), 2048U);
}

TEST_F(Monitoring, ReadingWhileAWorkerWritesSeesWholeRequestsAndLosesNone) {
  constexpr std::uint64_t count = 50'000;
  serve({.target = "/no"});
  const std::jthread worker([this] {
    for (std::uint64_t i = 1; i < count; ++i) {
      observe();
    }
  });
  const auto is_torn = [](const RecentRequest& request) { return request.path != "/no"; };
  const auto seen = [this] { return monitor->timeline(now, 1s, 1s).steps.at(0)[2]; };
  while (monitor->totals().outcomes[2] < count || seen() < count) {
    ASSERT_THAT(monitor->refusals(now, 1, is_torn), IsEmpty());
    ASSERT_LE(seen(), count);
  }
  EXPECT_EQ(counts_of("no"), "denied 50000");
}

}  // namespace
}  // namespace penstock::telemetry
