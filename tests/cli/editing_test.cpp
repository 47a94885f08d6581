#include <filesystem>
#include <fstream>
#include <sstream>

#include "identity/mint.hpp"
#include "support/fixture.hpp"

namespace penstock::support {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

const std::string plans = R"(
rules:
  - {name: pro, conditions: {claim.plan: pro}, limit_by: user_id, limit: 9, interval: 1m}
  - {name: everyone, limit: 1, interval: 1m}
)";

const std::string one_failing_test = R"(config: penstock.yaml
tests:
  - name: holds
    steps: [{expect: {outcome: passed}}]
  - name: breaks
    steps:
      - at: 20s
        repeat: 3
        expect: {outcome: passed, rule: everyone}
)";

class Editing : public testing::Test {
 protected:
  Result run(std::vector<std::string> arguments, std::vector<std::string> environment = {}) const {
    return run_to_end(folder, {std::move(arguments), std::move(environment)});
  }

  Folder folder;
};

TEST_F(Editing, TestPrintsEachFailureAndThenTheCounts) {
  folder.write("penstock.yaml", plans);
  folder.write("t.yaml", one_failing_test);
  const Result result = run({"test", "t.yaml"});
  EXPECT_EQ(result.code, 1);
  EXPECT_EQ(result.output,
            "t.yaml:9: failed: breaks (at 20s, request 2 of 3)\n"
            "  expected {outcome: passed}\n"
            "  got      {outcome: limited, rule: everyone, status: 429, retry_after: 40, "
            "remaining: 0}\n"
            "1 passed, 1 failed\n");
  EXPECT_THAT(run({"test", "--json", "t.yaml"}).output,
              AllOf(HasSubstr(R"({"ok":false,"passed":1,"failed":1,)"),
                    HasSubstr(R"("line":9,"at_ms":20000,"repeat":2,)"),
                    HasSubstr(R"("rule":"everyone","status":429,"retry_after":40)")));
}

TEST_F(Editing, AFileThatCannotBeRunFailsAndTheOthersStillRun) {
  ASSERT_EQ(run({"init"}).code, 0);
  const Result result = run({"test", "gone.yaml", "penstock.test.yaml"});
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.errors, HasSubstr("gone.yaml: error"));
  EXPECT_EQ(result.output, "4 passed, 1 failed\n");
  EXPECT_EQ(run({"test"}).code, 2);
}

TEST_F(Editing, InitWritesAConfigThatPassesItsChecksAndTests) {
  EXPECT_THAT(run({"init", "my api/rules"}).output,
              HasSubstr("penstock test 'my api/rules/penstock.test.yaml'"));
  EXPECT_EQ(run({"check", "--strict", "-c", "my api/rules/penstock.yaml"}).code, 0);
  EXPECT_EQ(run({"test", "my api/rules/penstock.test.yaml"}).code, 0);
}

TEST_F(Editing, InitWritesNothingIfEitherFileExists) {
  for (const auto& [there, other] : {std::pair("penstock.yaml", "penstock.test.yaml"),
                                     std::pair("penstock.test.yaml", "penstock.yaml")}) {
    folder.write(there, "mine");
    const Result result = run({"init"});
    EXPECT_EQ(result.code, 1);
    EXPECT_THAT(result.errors, AllOf(HasSubstr(there), HasSubstr("never overwrites")));
    EXPECT_EQ(folder.read(there), "mine");
    EXPECT_FALSE(std::filesystem::exists(folder.path() + "/" + other));
    std::filesystem::remove(folder.path() + "/" + there);
  }
}

TEST_F(Editing, SchemaPrintsTheCheckedInSchema) {
  std::ostringstream text;
  text << std::ifstream(PENSTOCK_SOURCE_DIR "/config/penstock.schema.json").rdbuf();
  EXPECT_EQ(run({"schema"}).output, text.str());
}

TEST_F(Editing, ExplainShowsWhatTheRulesSeeAndTheVerdict) {
  folder.write("penstock.yaml", plans);
  const Result result = run({"explain", "--claim", "plan=pro", "--claim", "plan=trial", "GET",
                             "https://api.test//a?k=v", "--user", "alice", "--ip", "2001:DB8::1"});
  EXPECT_EQ(result.code, 0);
  EXPECT_EQ(result.output,
            "client   2001:db8::1 (the peer)\n"
            "user     alice (taken as verified)\n"
            "path     /a (sent as //a)\n"
            "rules\n"
            "  pro       matched: it counts by user_id\n"
            "  everyone  not reached\n"
            "verdict  {outcome: passed, rule: pro, status: 200, remaining: 8}\n");
}

TEST_F(Editing, ExplainReadsABody) {
  folder.write("penstock.yaml", "rules: [{name: root, action: deny, conditions: {body.u: root}}]");
  EXPECT_THAT(run({"explain", "POST", "/", "--data", "u=root"}).output, HasSubstr("denied"));
  EXPECT_THAT(run({"explain", "POST", "/", "-d", R"({"u":"root"})"}).output, HasSubstr("denied"));
  EXPECT_THAT(run({"explain", "POST", "/", "-d", "u=ann"}).output, HasSubstr("passed"));
}

TEST_F(Editing, ExplainKeepsARequestsBytesAsText) {
  folder.write("penstock.yaml", plans);
  EXPECT_THAT(run({"explain", "GET", "/%1b[2J"}).output, Not(HasSubstr("\x1b")));
  EXPECT_THAT(run({"explain", "GET", "/%ff%22", "--json"}).output,
              AllOf(HasSubstr(R"("path":{"value":"/\u00ff\"")"),
                    HasSubstr(R"("name":"pro","priority":0,"standing":"no_match")"),
                    EndsWith("\"diagnostics\":[]}\n")));
}

TEST_F(Editing, ExplainSaysWhyATokenIsNotBelievedAndShowsNoSecret) {
  const std::string secret(40, 's');
  folder.write("penstock.yaml", "identity: {jwt: {secret: '${KEY}'}}" + plans +
                                    "  - {name: hook, priority: -1, action: bypass, conditions: "
                                    "{path: '/hooks/${KEY}'}}");
  const std::string token = mint::hmac_token(secret, R"({"sub":"alice","exp":1})");
  const Result result =
      run({"explain", "-H", "Authorization: Bearer " + token, "GET", "/"}, {"KEY=" + secret});
  EXPECT_THAT(result.output, HasSubstr("not believed (expired)"));
  EXPECT_THAT(result.output + result.errors, AllOf(Not(HasSubstr(token)), Not(HasSubstr(secret))));
}

TEST_F(Editing, ExplainFetchesKeysOnlyForAToken) {
  Upstream issuer;
  folder.write("penstock.yaml", "identity: {jwt: {jwks_url: '" + issuer.url() + "/keys'}}" + plans);
  const mint::KeyPair key = mint::KeyPair::edwards();
  const std::vector<std::string> with_token{
      "explain", "GET", "/", "-H",
      "Authorization: Bearer " + key.token("EdDSA", R"({"sub":"alice","plan":"pro"})")};

  // The issuer refuses connections so far.
  EXPECT_EQ(run({"explain", "GET", "/"}).code, 0);
  const Result unreachable = run(with_token);
  EXPECT_EQ(unreachable.code, 1);
  EXPECT_THAT(unreachable.errors, HasSubstr("cannot fetch the keys"));

  issuer.listen();
  Program program(folder, {with_token});
  EXPECT_EQ(issuer.serve(ok(R"({"keys":[)" + key.jwk() + "]}")).target, "/keys");
  EXPECT_EQ(program.wait(), 0);
  EXPECT_THAT(program.output(),
              AllOf(HasSubstr("alice (from a verified token)"), HasSubstr("rule: pro")));
}

TEST_F(Editing, ExplainRefusesABadRequestWithoutQuotingIt) {
  folder.write("penstock.yaml", plans);
  for (std::vector<std::string> arguments :
       std::vector<std::vector<std::string>>{{"GET"},
                                             {"/", "GET"},
                                             {"GET", "api.test/hush"},
                                             {"GET", "/a hush"},
                                             {"GET", "https://me:hush@api.test/"},
                                             {"GET", "/", "-H", "Bearer hush"},
                                             {"GET", "/", "-H", "Content-Length: hush"},
                                             {"GET", "/", "-H", "Host: a", "-H", "host: b"},
                                             {"GET", "/", "--ip", "10.0.0.0/8"},
                                             {"GET", "/", "--claim", "plan=pro"},
                                             {"GET", "/", "--user", "a", "--claim", "plan"}}) {
    arguments.insert(arguments.begin(), "explain");
    const Result result = run(arguments);
    EXPECT_EQ(result.code, 2) << arguments.back();
    EXPECT_THAT(result.errors, AllOf(Not(testing::IsEmpty()), Not(HasSubstr("hush"))));
  }
}

}  // namespace
}  // namespace penstock::support
