#include "penstock/simulate/replay.hpp"

#include "config/fixture.hpp"
#include "penstock/config/draft_rules.hpp"
#include "penstock/simulate/log_line.hpp"

namespace penstock::simulate {
namespace {

using namespace std::chrono_literals;
using engine::Outcome;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr base::Instant midnight{1'700'006'400s};

http::Address client(std::uint64_t number) {
  return {.low = 0xffff'0a00'0000 + number};
}

PastRequest at(base::Duration time, std::uint64_t number = 1, std::string_view path = "/") {
  return {.time = midnight + time,
          .client = client(number),
          .method = "GET",
          .path = path,
          .upstream_status = 200};
}

PastRequest logged(base::Duration time, Outcome outcome, std::string_view rule, int status = 200) {
  PastRequest request = at(time);
  request.outcome = outcome;
  request.rule = rule;
  request.upstream_status = status;
  return request;
}

std::uint64_t count(const OutcomeCounts& counts, Outcome outcome) {
  return counts[static_cast<std::size_t>(outcome)];
}

class Replays : public config::Config {
 protected:
  engine::Settings rules(const std::string& list) {
    const config::Loaded loaded = load("rules: [" + list + "]");
    EXPECT_TRUE(loaded.settings) << printed(loaded);
    return loaded.settings.value_or(config::Settings()).engine;
  }

  Report replay(const std::string& list, const std::optional<std::string>& against = {}) {
    Replay replay(rules(list), against ? std::optional(rules(*against)) : std::nullopt, evidence);
    for (const PastRequest& request : requests) {
      replay.add(request);
    }
    return replay.finish();
  }

  std::uint64_t stopped(const std::string& list) {
    return count_stopped(replay(list).runs[0].outcomes);
  }

  Peaks peaks(const std::string& rule) {
    return replay(rule).runs[0].rules[0].peaks.value_or(Peaks());
  }

  void add(std::size_t times, const PastRequest& request) {
    requests.insert(requests.end(), times, request);
  }

  Evidence evidence;
  std::vector<PastRequest> requests;
};

TEST_F(Replays, OutcomesAreCountedByRuleClientAndTime) {
  add(5, at(0s, 1));
  add(3, at(1s, 2));
  add(1, at(2s, 3, "/admin"));
  add(2, at(60s, 1));
  const Report report = replay(R"({name: all, limit: 99, interval: 1h, continue: true},
      {name: quota, limit: 2, interval: 1m},
      {name: admin, priority: -1, action: deny, conditions: {path: /admin}},
      {name: trial, priority: -1, dry_run: true, limit: 1, interval: 1h})");
  const simulate::Run& run = report.runs[0];
  EXPECT_EQ(report.clients, 3U);
  EXPECT_THAT(run.outcomes, ElementsAre(6, 4, 1, 0, 0, 0, 0));
  ASSERT_EQ(run.rules.size(), 4U);
  EXPECT_THAT(run.rules[0].outcomes, ElementsAre(0, 0, 1, 0, 0, 0, 0));
  EXPECT_THAT(run.rules[1].outcomes, ElementsAre(2, 8, 0, 0, 0, 0, 0));
  EXPECT_THAT(run.rules[2].outcomes, ElementsAre(6, 0, 0, 0, 0, 0, 0));
  EXPECT_THAT(run.rules[3].outcomes, ElementsAre(6, 4, 0, 0, 0, 0, 0));
  EXPECT_EQ(run.rules[3].clients_stopped, 2U);
  ASSERT_EQ(run.clients.size(), 3U);
  EXPECT_THAT(run.clients[0], testing::FieldsAre("10.0.0.1", false, 7, ElementsAre(3, 0), "quota"));
  ASSERT_EQ(run.timeline.size(), 61U);
  EXPECT_EQ(count(run.timeline[1], Outcome::limited), 1U);
}

TEST_F(Replays, TheTimelineWidensItsStepsAndLosesNothing) {
  for (base::Duration time = 7s; time < 72h; time += 10min) {
    add(1, at(time));
  }
  add(1, at(0s));
  const Report report = replay("");
  EXPECT_EQ(report.timeline_step, 1h);
  EXPECT_EQ(report.timeline_start, midnight);
  ASSERT_EQ(report.runs[0].timeline.size(), 72U);
  EXPECT_EQ(report.runs[0].timeline.front()[0], 6U);
  EXPECT_EQ(report.runs[0].timeline.back()[0], 7U);
  EXPECT_EQ(report.late, 1U);
}

TEST_F(Replays, AComparisonPairsEachRequestEvenIfOneSideQueuesIt) {
  add(4, at(0s, 1));
  add(1, at(0s, 2, "/old"));
  const Report report = replay("{name: a, limit: 2, interval: 1s}",
                               "{name: gone, action: deny, conditions: {path: /old}},"
                               "{name: a, limit: 2, interval: 1s, queue: {limit: 1}}");
  const Comparison changed = report.comparison.value_or(Comparison());
  EXPECT_EQ(changed.newly_passed, 1U);
  EXPECT_EQ(changed.newly_stopped, 1U);
  EXPECT_EQ(changed.clients_changed, 2U);
  EXPECT_EQ(report.runs[1].delayed, 1U);
  EXPECT_THAT(to_json(report), HasSubstr(R"("from_rule":"a","to":"denied","to_rule":"gone")"));
}

TEST_F(Replays, PeaksTellWhichLimitSparesWhom) {
  for (std::uint64_t number = 1; number <= 1000; ++number) {
    add(number == 1000 ? 70 : number > 990 ? 12 : 2, at(1s, number));
  }
  const Peaks found = peaks("{name: a, limit: 10, interval: 1m}");
  EXPECT_EQ(found.keys, 1000U);
  EXPECT_EQ(found.keys_over_limit, 10U);
  EXPECT_THAT((std::array{found.p99, found.p999, found.max}), ElementsAre(2, 12, 70));
  EXPECT_THAT(found.bands.back(), testing::FieldsAre(51, 100, 1));
}

TEST_F(Replays, TheHighestPeakIsALimitThatStopsNobodyUnderEachStrategy) {
  base::Duration time{0};
  for (std::int64_t i = 0; i < 600; ++i) {
    time += base::Duration(i * i % 97 * (i % 50 < 40 ? 1 : 30));
    add(1, at(time, i % 3));
    requests.back().duration = base::Duration(i * 37 % 900);
  }
  for (const std::string strategy :
       {"fixed_window", "sliding_window", "segmented_window", "concurrency", "sliding_log",
        "token_bucket", "leaky_bucket"}) {
    const auto rule = [&](std::int64_t limit) {
      return "{name: a, strategy: " + strategy + ", limit: " + std::to_string(limit) +
             (strategy == "concurrency" ? "}" : ", interval: 10s}");
    };
    const std::int64_t highest = peaks(rule(2)).max;
    EXPECT_EQ(stopped(rule(highest)), 0U) << strategy;
    if (strategy.ends_with("window") || strategy == "concurrency") {
      EXPECT_GT(stopped(rule(highest - 1)), 0U) << strategy;
    }
  }
}

TEST_F(Replays, ARuleThatTheEvidenceCannotJudgeDecidesOnlyWhatItDidThen) {
  const std::string list = R"(
      {name: keyless, action: deny, conditions: {header.X-Key: {exists: false}}},
      {name: staff, action: bypass, conditions: {cookie.role: staff}},
      {name: quota, limit: 1, interval: 1m})";
  add(2, logged(0s, Outcome::denied, "keyless"));
  add(2, logged(1s, Outcome::passed, "staff"));
  add(1, logged(2s, Outcome::passed, "quota"));
  add(1, logged(3s, Outcome::limited, "quota"));
  const Report report = replay(list);
  EXPECT_EQ(report.reproduced, 6U);
  EXPECT_EQ(report.runs[0].rules[0].lacks, "header.X-Key");
  EXPECT_EQ(report.runs[0].rules[2].lacks, "");
  EXPECT_EQ(report.runs[0].rules[2].caveat, "");

  requests.assign(2, at(0s));
  EXPECT_THAT(replay(list).runs[0].rules[2].caveat, HasSubstr("staff would have let through"));
  evidence.duration = false;
  EXPECT_EQ(replay("{name: a, strategy: concurrency, limit: 1}").runs[0].rules[0].lacks,
            "durations");
}

TEST_F(Replays, AnUnjudgedLimitThatContinuesShieldsNobodyFromLaterRules) {
  const std::string keyed =
      "{name: keyed, limit: 9, interval: 1m, limit_by: header.X-Key, continue: true}";
  const std::string both = keyed + ", {name: quota, limit: 1, interval: 1m}";
  add(3, logged(0s, Outcome::passed, "keyed"));
  const Report report = replay(keyed, both);
  EXPECT_EQ(count(report.runs[0].rules[0].outcomes, Outcome::passed), 3U);
  EXPECT_EQ(count(report.runs[1].rules[1].outcomes, Outcome::limited), 2U);
  EXPECT_EQ(report.runs[1].rules[1].caveat, "");
}

TEST_F(Replays, WhoeverGotPastALiveChallengeHadPassedIt) {
  add(1, logged(0s, Outcome::challenged, "check"));
  add(3, logged(1s, Outcome::passed, ""));
  EXPECT_EQ(stopped("{name: check, action: challenge}"), 1U);
  EXPECT_EQ(stopped("{name: new, action: challenge}"), 4U);
}

TEST_F(Replays, WhatNoRuleDecidedKeepsItsOutcomeAndSpendsNothing) {
  add(1, logged(0s, Outcome::denied, "admin.block"));
  add(1, logged(0s, Outcome::shed, ""));
  add(1, logged(0s, Outcome::invalid, ""));
  add(1, logged(1s, Outcome::passed, "a"));
  const Report report = replay("{name: a, limit: 1, interval: 1m}");
  EXPECT_EQ(report.beyond_rules, 3U);
  EXPECT_EQ(report.reproduced, 4U);
}

TEST_F(Replays, PenstocksOwnRefusalIsNotTheUpstreamsAnswer) {
  const std::string failures = "{name: a, limit: 3, interval: 1m, count_status: 4xx}";
  add(9, logged(0s, Outcome::denied, "old", 403));
  EXPECT_EQ(stopped(failures), 0U);

  // A client whose guesses were failing is taken to go on failing.
  requests = {logged(0s, Outcome::passed, "old", 401)};
  add(4, logged(1s, Outcome::limited, "old", 429));
  EXPECT_EQ(stopped(failures), 2U);
}

TEST_F(Replays, AClientThatLeftAQueueFreesItsPlace) {
  add(1, logged(0s, Outcome::passed, "a"));
  add(1, logged(1s, Outcome::limited, "a"));
  add(1, logged(1s, Outcome::limited, "a"));
  requests.back().gave_up = true;
  requests.back().duration = 2s;
  add(1, logged(9s, Outcome::passed, "a"));
  std::ranges::stable_sort(requests, {}, arrival_rank);
  EXPECT_EQ(replay("{name: a, limit: 1, interval: 20s, queue: {limit: 1}}").reproduced, 4U);
}

class Drafts : public Replays {
 protected:
  // The names of all rules, or else the diagnostics.
  std::string merged(const std::string& text) {
    const config::DraftRules draft = config::add_draft_rules(
        rules(
            "{name: a, limit: 1, interval: 1m, continue: true}, {name: b, limit: 2, interval: 1m}"),
        text);
    std::string result = printed({.diagnostics = draft.diagnostics});
    for (const rules::Rule& rule : draft.settings.value_or(engine::Settings()).rules) {
      result += rule.name + (rule.action == rules::Action::deny ? "!" : "") + " ";
    }
    return result;
  }
};

TEST_F(Drafts, ARuleAListOrAMapReplacesByNameOrGoesLast) {
  const std::string rule = "{name: c, priority: -1, action: deny, conditions: {ip: 192.0.2.1}}";
  EXPECT_EQ(merged(rule), "a b c! ");
  EXPECT_EQ(merged("  - " + rule), "a b c! ");
  EXPECT_EQ(merged("rules: [" + rule + "]"), "a b c! ");
  EXPECT_EQ(merged("name: a\naction: deny\nconditions: {path: /x}"), "a! b ");
}

TEST_F(Drafts, MistakesAndHiddenRulesAreReportedAtTheirLines) {
  EXPECT_THAT(merged("name: c\nlimit: many\ninterval: 1m"), HasSubstr("draft:2:8: error"));
  EXPECT_THAT(merged("name: c\naction: deny\nconditions: {ip: 192.0.2.1}"),
              HasSubstr("draft:1:1: warning"));
  for (const std::string& text : {std::string(), std::string("words"), std::string(70'000, '#')}) {
    EXPECT_THAT(merged(text), HasSubstr("error"));
  }
}

TEST_F(Drafts, ReadNoFileAndNoVariable) {
  const std::string rule = "name: c\naction: deny\nconditions:\n  ";
  EXPECT_THAT(merged(rule + "ip: {in_file: " PENSTOCK_SOURCE_DIR "/README.md}"),
              HasSubstr("may name no file"));
  EXPECT_THAT(merged(rule + "path: ${PATH}"), HasSubstr("PATH is not set"));
  EXPECT_THAT(merged("rules: []\ninclude: more.yaml"), HasSubstr("error"));
}

const std::string when = " - - [15/Nov/2023:01:30:05 +0130] ";
const std::string own_line =
    R"({"time":"2023-11-15T00:00:05.250Z","client":"2001:db8::1","method":"POST","host":"h",)"
    R"("path":"/a\"b\u00ff","user_id":"é","outcome":"passed","rule":null,"delay_ms":3,)"
    R"("dry_run":[{"rule":"}]","outcome":"denied"}],"status":401,"duration_ms":12.999})";

TEST(LogLines, OwnLinesGiveBackTheBytesThatWereLogged) {
  LogLine line;
  ASSERT_EQ(line.read(own_line), std::nullopt);
  EXPECT_THAT(
      line.request(),
      testing::FieldsAre(midnight + 5250ms, http::Address::parse("2001:db8::1"), "POST", "h",
                         "/a\"b\xff", "", "", "é", 401, 12ms, 3ms, Outcome::passed, "", false));
}

TEST(LogLines, OwnLinesMayBeInAnyZone) {
  const auto time_of = [](const std::string& text) {
    LogLine line;
    const auto flaw = line.read(R"({"client":"::1","outcome":"passed","time":")" + text + "\"}");
    return flaw ? std::nullopt : std::optional(line.request().time);
  };
  for (const char* time : {"2023-11-15T01:30:05.250+01:30", "2023-11-14T17:00:05.250-0700"}) {
    EXPECT_EQ(time_of(time), midnight + 5250ms) << time;
  }
  for (const std::string zone : {"", "z0", "+01", "+01:60", "+24:00", "001:00", "+01:00Z"}) {
    EXPECT_EQ(time_of("2023-11-15T00:00:05.250" + zone), std::nullopt) << zone;
  }
  EXPECT_EQ(time_of("1970-01-01T00:00:00.000+01:00"), std::nullopt);
}

TEST(LogLines, CombinedLinesMayHaveAHostEscapesAndMoreFields) {
  LogLine line;
  ASSERT_EQ(line.read(R"(site.test:443 10.0.0.1 - a b] [15/Nov/2023:01:30:05 +0130] )"
                      R"("GET /a\x22 b?q HTTP/2.0" 404 - "-" "say \"hi\" \\" "10.9.9.9" rt=0.1)"),
            std::nullopt);
  EXPECT_THAT(line.request(),
              testing::FieldsAre(midnight + 5s, client(1), "GET", "site.test", "/a\" b?q",
                                 R"(say "hi" \)", "", "", 404, 0ms, 0ms, std::nullopt, "", false));
  EXPECT_TRUE(line.evidence().host && line.evidence().user_agent);
}

TEST(LogLines, CommonLinesKeepNoAgentAndMayHoldNoRequest) {
  LogLine line;
  ASSERT_EQ(line.read("10.0.0.1" + when + R"("GET /" 499 0 "extra")"), std::nullopt);
  EXPECT_EQ(line.request().upstream_status, 0);
  EXPECT_FALSE(line.evidence().host || line.evidence().user_agent);
  ASSERT_EQ(line.read("10.0.0.1" + when + R"("\x16\x03\x01" 400 0)"), std::nullopt);
  Replay replay({}, {}, line.evidence());
  replay.add(line.request());
  EXPECT_EQ(count(replay.finish().runs[0].outcomes, Outcome::invalid), 1U);
}

TEST(LogLines, AnUnreadableLineSaysWhy) {
  const auto why = [](const std::string& text) {
    return std::string(LogLine().read(text).value_or(""));
  };
  EXPECT_THAT(why("host.test" + when + R"("GET /" 200 1)"), HasSubstr("not an IP address"));
  EXPECT_THAT(why("10.0.0.1, 10.0.0.2" + when + R"("GET /" 200 1)"), HasSubstr("not a host"));
  EXPECT_THAT(why(R"(::1 - - [30/Feb/2023:01:30:05 +0000] "GET /" 200 1)"), HasSubstr("time"));
  EXPECT_THAT(why("::1" + when + R"("GET /" 200 1 "-" "Mozi\)"), HasSubstr("cut short"));
  EXPECT_THAT(why("::1" + when + "\"GET /\" 200 1 \"-\" \"-\"\r::2"), HasSubstr("carriage return"));
  EXPECT_THAT(why(R"({"level":"info"})"), HasSubstr("not from Penstock"));
  for (std::size_t length = 1; length < own_line.size(); ++length) {
    EXPECT_THAT(why(own_line.substr(0, length)), Not("")) << length;
  }
}

TEST(LogWindows, PutBackInOrderWhatIsNoLaterThanTheirLength) {
  constexpr int length = 20;
  std::vector<base::Instant> times;
  LogWindow window(length, [&](const LogLines& lines) {
    for (const auto& line : lines) {
      times.push_back(line->request().time);
    }
  });
  for (int i = 0; i < 500; ++i) {
    auto line = window.take_blank();
    const int year = 2100 + i - (i % 7 == 0 ? length : 0);
    ASSERT_EQ(
        line->read("::1 - - [01/Jan/" + std::to_string(year) + R"(:00:00:00 +0000] "-" 400 0)"),
        std::nullopt);
    window.add(std::move(line));
    EXPECT_LE(i - static_cast<int>(times.size()), length * 2);
  }
  window.flush();
  EXPECT_EQ(times.size(), 500U);
  EXPECT_TRUE(std::ranges::is_sorted(times));
}

}  // namespace
}  // namespace penstock::simulate
