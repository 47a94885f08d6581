#include "config/fixture.hpp"
#include "penstock/config/rule_tests.hpp"
#include "penstock/simulate/explanation.hpp"
#include "penstock/simulate/test_runner.hpp"

namespace penstock::simulate {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const std::string two_a_minute = "{rules: [{name: quota, limit: 2, interval: 1m}]}";

// The first step is on line 5.
std::string one_test(const std::string& config, const std::vector<std::string>& steps) {
  std::string text = "config: " + config + "\ntests:\n- name: a\n  steps:\n";
  for (const std::string& step : steps) {
    text += "  - " + step + "\n";
  }
  return text;
}

class RuleTests : public config::Config {
 protected:
  config::LoadedTests read(const std::string& text) {
    files["etc/t.yaml"] = text;
    return config::load_rule_tests("etc/t.yaml", *this);
  }

  std::string refusal(const std::string& text) {
    const config::LoadedTests loaded = read(text);
    EXPECT_FALSE(loaded.file) << text;
    return printed({.diagnostics = loaded.diagnostics});
  }

  // Each as `line/repeat unmet got`.
  std::vector<std::string> failures(const std::string& text) {
    const config::LoadedTests loaded = read(text);
    if (!loaded.file) {
      return {printed({.diagnostics = loaded.diagnostics})};
    }
    std::vector<std::string> all;
    for (const TestResult& result : run_tests(*loaded.file)) {
      for (const Failure& each : result.failures) {
        all.push_back(std::to_string(each.step->line) + "/" + std::to_string(each.repeat) + " " +
                      to_string(each.unmet) + " " + to_string(each.verdict.findings));
      }
    }
    return all;
  }
};

TEST_F(RuleTests, EveryAspectCanFail) {
  EXPECT_THAT(failures(one_test(two_a_minute, {"expect: {outcome: denied, rule: null, status: 201, "
                                               "retry_after: 1m, remaining: 7, delay: 0.5}"})),
              ElementsAre("5/1 {outcome: denied, rule: null, status: 201, retry_after: 60, "
                          "remaining: 7, delay: 500ms} "
                          "{outcome: passed, rule: quota, status: 200, remaining: 1}"));
}

TEST_F(RuleTests, AStepFailsOnceAtItsFirstWrongRepeatAndTheTestGoesOn) {
  EXPECT_THAT(failures(one_test(two_a_minute, {"{repeat: 9, expect: {outcome: passed}}",
                                               "{at: 1m, expect: {outcome: limited}}"})),
              ElementsAre("5/3 {outcome: passed} {outcome: limited, rule: quota, status: 429, "
                          "retry_after: 60, remaining: 0}",
                          HasSubstr("6/1 {outcome: limited}")));
}

TEST_F(RuleTests, RemainingIsOfTheLastRepeatAndNullWithoutALimit) {
  EXPECT_THAT(failures(one_test(two_a_minute, {"{repeat: 2, expect: {remaining: 1}}"})),
              ElementsAre(HasSubstr("5/2 {remaining: 1}")));
  EXPECT_THAT(failures(one_test("{rules: []}", {"expect: {remaining: 0}"})),
              ElementsAre("5/1 {remaining: 0} {outcome: passed, rule: null, status: 200}"));
}

TEST_F(RuleTests, AnAnswerThatComesAfterTheLastStepIsStillJudged) {
  EXPECT_THAT(failures(one_test(two_a_minute,
                                {"{response: {status: 503, takes: 1h}, expect: {status: 200}}"})),
              ElementsAre(HasSubstr("status: 503")));
}

TEST_F(RuleTests, OnlyRequestsThatTakeTimeAreInFlightTogether) {
  EXPECT_THAT(failures(one_test("{rules: [{name: a, strategy: concurrency, limit: 1}]}",
                                {"{repeat: 3, expect: {outcome: passed}}",
                                 "{repeat: 3, response: {takes: 1s}, expect: {outcome: passed}}",
                                 "{at: 1s, expect: {outcome: passed}}"})),
              ElementsAre(HasSubstr("6/2 {outcome: passed} {outcome: limited")));
}

TEST_F(RuleTests, TheEarliestWrongRepeatIsNamedThoughALaterOneFinishesFirst) {
  EXPECT_THAT(
      failures(one_test("{rules: [{name: a, strategy: concurrency, limit: 1, queue: {limit: 1}}]}",
                        {"{repeat: 3, response: {takes: 2s}, expect: {status: 200, delay: 0s}}"})),
      ElementsAre(AllOf(HasSubstr("5/2 {delay: 0s}"), HasSubstr("delay: 2s"))));
}

TEST_F(RuleTests, TheUpstreamsBoundsApplyThoughItsAddressIsUnknown) {
  EXPECT_THAT(
      failures(one_test("{upstream: {url: '${UNSET}', max_concurrency: 1, queue: {limit: 1}}}",
                        {"{response: {takes: 1s}, expect: {delay: 0s}}", "expect: {delay: 1s}",
                         "expect: {outcome: shed, status: 503}"})),
      IsEmpty());
}

TEST_F(RuleTests, EachTestStartsWithEmptyCounters) {
  const std::string test = "- {name: a, steps: {repeat: 2, expect: {outcome: passed}}}\n";
  EXPECT_THAT(failures("config: " + two_a_minute + "\ntests:\n" + test + test), IsEmpty());
}

TEST_F(RuleTests, EveryPartOfARequestReachesTheRules) {
  files["etc/rules/p.yaml"] = denying(R"(method: PUT
    scheme: https
    host: api.test
    query.q: a b
    content_length: {at_least: 10}
    header.X-Tag: two
    cookie.c: 1
    user_id: "007"
    claim.org.roles: admin)");
  EXPECT_THAT(failures(one_test(
                  "rules/p.yaml",
                  {"{request: {method: PUT, scheme: https, host: 'api.test:8443', path: "
                   "'/?q=a+b', user_id: 007, claims: {org: {roles: [dev, admin]}}, headers: "
                   "{Content-Length: 10, X-Tag: [one, two], Cookie: c=1}}, expect: {rule: a}}",
                   "expect: {rule: null}"})),
              IsEmpty());
}

TEST_F(RuleTests, TheAddressIsThePeersSoItsHeadersCountOnlyIfItIsTrusted) {
  const std::string config =
      "{trusted_proxies: [10.0.0.1], identity: {header: {from: [10.0.0.1]}}, rules: [{name: a, "
      "action: deny, conditions: {any: [{ip: 203.0.113.9}, {user_id: eve}]}}]}";
  EXPECT_THAT(
      failures(one_test(
          config,
          {"{request: {ip: 10.0.0.1, headers: {X-Forwarded-For: 203.0.113.9}}, expect: {rule: a}}",
           "{request: {ip: 10.0.0.1, headers: {X-User-Id: eve}}, expect: {rule: a}}",
           "{request: {headers: {X-Forwarded-For: 203.0.113.9, X-User-Id: eve}}, "
           "expect: {rule: null}}"})),
      IsEmpty());
}

TEST_F(RuleTests, MistakesAreNamedWithTheirLine) {
  for (const auto& [step, message] : std::vector<std::pair<std::string, std::string>>{
           {"expect: {rule: qouta}", "did you mean `quota`?"},
           {"expect: {outcom: passed}", "did you mean `outcome`?"},
           {"expect: {retry_after: 1.5s}", "whole seconds"},
           {"expect:", "`expect` is empty"},
           {"outcome: passed", "indent it under `expect`"},
           {"path: /a", "indent it under `request`"},
           {"at: 4s", "time goes backwards, from 5s to 4s"},
           {"repeat: 0", "from 1 to 10000000"},
           {"repeat: 10000001", "from 1 to 10000000"},
           {"request: {path: login}", "must start with a slash"},
           {"request: {path: /a b}", "%20"},
           {"request: {ip: 10.0.0.0/8}", "one IP address"},
           {"request: {claims: {plan: pro}}", "add a `user_id`"},
           {"request: {host: a, headers: {Host: b}}", "more than one host"},
           {"request: {headers: {Content-Length: ten}}", "a number of bytes"},
           {"request: {headers: {a b: c}}", "unknown header"},
           {"response: {status: 99}", "from 200 to 599"}}) {
    EXPECT_THAT(refusal(one_test(two_a_minute, {"at: 5s", step})),
                AllOf(HasSubstr("etc/t.yaml:6:"), HasSubstr(message)));
  }
}

TEST_F(RuleTests, AFileThatCouldNotFailIsRefused) {
  EXPECT_THAT(refusal(""), AllOf(HasSubstr("is empty"), HasSubstr("`tests`")));
  EXPECT_THAT(refusal("config: {rules: []}"), HasSubstr("`tests` is missing"));
  EXPECT_THAT(refusal("config: {rules: []}\ntests: []"), HasSubstr("has no tests"));
  EXPECT_THAT(refusal("config: {rules: []}\ntests: [{name: a, steps: []}]"), HasSubstr("empty"));
  EXPECT_THAT(refusal("```yaml\nconfig: a.yaml\n```"), HasSubstr("Markdown fence"));
  EXPECT_THAT(refusal("rules: []"), HasSubstr("this is a config"));
  EXPECT_THAT(refusal(one_test("gone.yaml", {"at: 1"})), HasSubstr("No such file"));
}

TEST_F(RuleTests, ATestThatExpectsNothingIsWarnedOf) {
  EXPECT_THAT(printed({.diagnostics = read(one_test(two_a_minute, {"at: 1"})).diagnostics}),
              HasSubstr("warning: the test expects nothing"));
}

TEST_F(RuleTests, RequestsAreBoundedInAllAndAtOnce) {
  const std::string roomy = "{upstream: {url: 'http://app', max_concurrency: 200000}}";
  EXPECT_THAT(refusal(one_test(two_a_minute, {11, "repeat: 10000000"})),
              HasSubstr("over 100 million requests"));
  EXPECT_THAT([&] { failures(one_test(roomy, {"{repeat: 100001, response: {takes: 1}}"})); },
              testing::ThrowsMessage<base::Error>(HasSubstr("line 5 has over 100000 requests")));
}

class Explain : public config::Config {
 protected:
  Explanation of(const std::string& text, const config::SampleRequest& request) {
    const config::Loaded loaded = load(text);
    EXPECT_TRUE(loaded.settings) << printed(loaded);
    return explain(loaded.settings.value_or(config::Settings{}).engine, request, {}, secrets);
  }

  std::vector<std::string> standings(const std::string& text,
                                     const config::SampleRequest& request) {
    std::vector<std::string> all;
    for (const RuleStanding& rule : of(text, request).rules) {
      all.push_back(rule.name + " " + std::string(to_string(rule.standing)) + " " + rule.why);
    }
    return all;
  }

  std::vector<std::string> secrets;
};

TEST_F(Explain, GivesEachRuleItsPartInEvaluationOrder) {
  const std::string config = R"(rules:
- {name: last, priority: 9, action: deny}
- {name: "off", enabled: false, action: deny}
- {name: posts, action: deny, conditions: {method: POST}}
- {name: trial, action: deny, dry_run: true}
- {name: users, limit_by: [ip, user_id], limit: 1, interval: 1m}
- {name: daily, limit_by: global, limit: 9, interval: 1d, continue: true}
- {name: burst, limit_by: [ip, header.X-App], limit: 5, interval: 1s})";
  EXPECT_THAT(standings(config, {}),
              ElementsAre("posts no_match it needs method equals POST; the request has \"GET\"",
                          "trial matched a dry run; the outcome would be denied",
                          "users skipped it counts by user_id, and the request has none",
                          "daily matched it counts for everyone together, and continues",
                          "burst matched it counts by ip and header.X-App", "last not_reached ",
                          "off disabled "));
  EXPECT_EQ(to_string(of(config, {}).verdict.findings),
            "{outcome: passed, rule: burst, status: 200, remaining: 4}");
}

TEST_F(Explain, StopsWhereTheRequestIsInvalid) {
  const std::string config = R"(rules:
- {name: keys, limit_by: query.k, limit: 1, interval: 1m, continue: true}
- {name: last, action: deny})";
  EXPECT_THAT(
      standings(config, {.target = "/?k=1&k=2"}),
      ElementsAre("keys matched what it reads is ambiguous or unreadable", "last not_reached "));
  EXPECT_THAT(standings(config, {.target = "/a/../b"}),
              ElementsAre("keys not_reached ", "last not_reached "));
  EXPECT_THAT(of(config, {.target = "/a/../b"}).verdict.reason, HasSubstr("dot segment"));
}

TEST_F(Explain, SaysWhyABypassMissesAnotherSpellingOfItsPath) {
  const std::string config = "rules: [{name: a, action: bypass, conditions: {path: /health}}]";
  EXPECT_THAT(standings(config, {.target = "//health"}),
              ElementsAre(HasSubstr("a bypass must match both /health and //health")));
  EXPECT_THAT(standings(config, {.target = "/%61"}), ElementsAre(HasSubstr("no_match")));
  EXPECT_EQ(of(config, {.target = "//health"}).path.value, "/health");
}

TEST_F(Explain, SaysWhoseWordOnTheClientAndTheUserCounts) {
  const std::string config = "trusted_proxies: [10.0.0.1]\nidentity: {header: {from: [10.0.0.1]}}";
  config::SampleRequest request{.headers = {{"X-Forwarded-For", "::1"}, {"X-User-Id", "alice"}}};
  const Explanation direct = of(config, request);
  EXPECT_EQ(direct.client.value, "192.0.2.1");
  EXPECT_THAT(direct.client.why, HasSubstr("X-Forwarded-For is ignored"));
  EXPECT_EQ(direct.user.value, std::nullopt);
  EXPECT_THAT(direct.user.why, HasSubstr("X-User-Id is removed"));

  request.peer = http::Address::parse("10.0.0.1").value_or(http::Address{});
  const Explanation proxied = of(config, request);
  EXPECT_EQ(proxied.client.value, "::1");
  EXPECT_THAT(proxied.client.why, HasSubstr("10.0.0.1 is in trusted_proxies"));
  EXPECT_EQ(proxied.user.value, "alice");
}

TEST_F(Explain, ShowsNoValueThatMayBeACredential) {
  secrets = {"hush"};
  const config::SampleRequest request{.target = "/?k=hush-1&hush-2",
                                      .headers = {{"X-K", "hush-3"}, {"Cookie", "k=hush-4"}}};
  for (const char* test : {"header.X-K: mum", "query.k: mum", "cookie.k: mum", "query_keys: other",
                           "path: /hooks/hush/mum"}) {
    EXPECT_THAT(
        standings(denying(test), request),
        ElementsAre(AllOf(HasSubstr("no_match"), Not(HasSubstr("hush")), Not(HasSubstr("mum")))));
  }
}

}  // namespace
}  // namespace penstock::simulate
