// The commands that talk to a running daemon.

#include "admin/instance.hpp"
#include "redis/servers.hpp"

namespace penstock::support {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string block_file = "state/127.0.0.1_0/blocks";

boost::json::value json_of(const Instance& penstock, std::vector<std::string> words) {
  words.emplace_back("--json");
  const Result result = penstock.command(std::move(words));
  EXPECT_EQ(result.code, 0) << result.errors;
  return boost::json::parse(result.output);
}

boost::json::value remaining(const Instance& penstock, std::vector<std::string> rule_and_key) {
  rule_and_key.insert(rule_and_key.begin(), {"keys", "show"});
  return json_of(penstock, std::move(rule_and_key)).at("remaining");
}

void expect_failure(const Result& result, int code, const std::string& words) {
  EXPECT_EQ(result.code, code);
  EXPECT_EQ(result.output, "");
  EXPECT_THAT(result.errors, HasSubstr(words));
}

TEST(Status, ItTellsOfTheDaemonItsUpstreamAndItsRules) {
  const Instance penstock(quota_of(1));
  penstock.visit();
  penstock.visit();
  wait_until("the counts",
             [&] { return json_of(penstock, {"status"}).at_pointer("/outcomes/limited") == 1; });
  EXPECT_THAT(penstock.command({"status"}).output,
              AllOf(HasSubstr(PENSTOCK_VERSION), HasSubstr("1 passed, 1 limited"),
                    HasSubstr(penstock.upstream.url()),
                    HasSubstr("2          1  1 per 30d by ip, token_bucket")));
}

TEST(Status, ItFindsTheDaemonByItsConfigAndSaysWhatIsInTheWay) {
  const Instance penstock;
  const Folder elsewhere;
  const auto status = [&](const std::string& state_dir, std::vector<std::string> environment = {}) {
    elsewhere.write("penstock.yaml",
                    "admin: " + penstock.address() + "\nstate_dir: " + state_dir + "\nrules: 7");
    return run_to_end(elsewhere, {{"status"}, std::move(environment)});
  };
  EXPECT_EQ(status(penstock.folder.path() + "/state").code, 0);
  EXPECT_EQ(status("empty", {"PENSTOCK_ADMIN_TOKEN=" + penstock.token()}).code, 0);
  expect_failure(status("empty"), 1, "no admin token to read in");
  expect_failure(status("empty", {"PENSTOCK_ADMIN_TOKEN=another-daemons-token"}), 1,
                 "refuses the token of $PENSTOCK_ADMIN_TOKEN");

  const Upstream deaf;
  const auto status_at = [&](std::uint16_t port) {
    return run_to_end(elsewhere, {{"status", "--admin", "127.0.0.1:" + std::to_string(port)}});
  };
  expect_failure(status_at(deaf.port()), 1, "no daemon answers at 127.0.0.1:");
  expect_failure(status_at(penstock.upstream.port()), 1, "not as Penstock's admin listener does");
}

TEST(Dashboard, TheLinkHasTheTokenInItsFragment) {
  const Instance penstock("admin: {address: 0, token: 'sixteen+letters&more'}");
  const std::string link = "http://" + penstock.address() + "/#token=sixteen%2Bletters%26more";
  EXPECT_EQ(penstock.command({"dashboard"}).output, link + "\n");
  EXPECT_EQ(json_of(penstock, {"dashboard"}).at("url"), link.c_str());
}

TEST(Reload, ItWaitsAndNamesTheChangesByRule) {
  const Instance penstock(R"(rules:
- {name: gone, action: deny, conditions: {path: /gone}}
- {name: same, action: deny, conditions: {path: /same}}
- {name: quota, limit: 5, interval: 1m, conditions: {path: /quota}}
)");
  EXPECT_THAT(penstock.command({"reload"}).output, HasSubstr("no rule changed"));
  penstock.configure(R"(state_dir: state
rules:
- {name: quota, limit: 6, interval: 1m, strategy: sliding_log, conditions: {path: /quota}}
- {name: same, action: deny, conditions: {path: /same}}
- {name: fresh, action: deny}
)");
  const std::string changes =
      "  added    fresh\n  removed  gone\n"
      "  changed  quota: strategy, limit (its counts start afresh)\n"
      "  the order of the rules changed\n";
  EXPECT_THAT(penstock.command({"reload"}).output, HasSubstr(changes));
  EXPECT_EQ(penstock.visit(), 403);
  // As when the daemon has seen the save first.
  EXPECT_THAT(penstock.command({"reload"}).output,
              AllOf(HasSubstr("these changes took effect"), HasSubstr(changes)));
}

TEST(Reload, ErrorsArePrintedAndTheOldRulesStay) {
  const Instance penstock("rules: [{name: all, action: deny}]");
  penstock.configure("rules: [{name: all, action: denny}]");
  expect_failure(penstock.command({"reload"}), 1, "did you mean `deny`?");
  const Result json = penstock.command({"reload", "--json"});
  EXPECT_EQ(json.code, 1);
  EXPECT_EQ(boost::json::parse(json.output).at("ok"), false);
  EXPECT_THAT(penstock.command({"status"}).output, HasSubstr("refused"));
  EXPECT_EQ(penstock.visit(), 403);

  penstock.configure("admin: {address: 0, hosts: [a.example]}");
  EXPECT_THAT(penstock.command({"reload"}).errors, HasSubstr("admin needs a restart"));
}

TEST(Keys, ShowingChargesNothingAndAResetLiftsABanOfThatKeyAlone) {
  const Instance penstock(
      "rules: [{name: quota, limit: 2, interval: 30d, strategy: token_bucket, ban: 1h}]");
  penstock.visit("127.0.0.8");
  EXPECT_EQ(penstock.visit("127.0.0.7"), 200);
  EXPECT_EQ(remaining(penstock, {"quota", "127.0.0.7"}), 1);
  EXPECT_EQ(penstock.visit("127.0.0.7"), 200);
  EXPECT_EQ(penstock.visit("127.0.0.7"), 429);
  EXPECT_THAT(penstock.command({"keys", "show", "quota", "127.0.0.7"}).output,
              AllOf(HasSubstr("0 of 2"), HasSubstr("banned")));
  EXPECT_THAT(penstock.command({"keys", "reset", "quota", "127.0.0.7"}).output,
              AllOf(HasSubstr("2 of 2"), Not(HasSubstr("banned"))));
  EXPECT_EQ(penstock.visit("127.0.0.7"), 200);
  EXPECT_EQ(remaining(penstock, {"quota", "127.0.0.8"}), 1);
}

TEST(Keys, TheyAreTypedAsAUserKnowsThem) {
  std::string rules = "trusted_proxies: [127.0.0.1]\nrules:\n";
  for (const auto& [name, parts] : {std::pair("ip", "ip"),
                                    {"user", "user_id"},
                                    {"parts", "[header.X-Key, method, path, host, cookie.none]"},
                                    {"list", "query_keys"},
                                    {"all", "global"}}) {
    rules += std::string("- {name: ") + name + ", limit_by: " + parts +
             ", limit: 5, interval: 30d, strategy: token_bucket, continue: true}\n";
  }
  const Instance penstock(rules);
  penstock.visit("127.0.0.1", "/a%20b?x=1&y=2",
                 "X-Forwarded-For: 2001:db8::1\r\nX-User: alice\r\nX-Key: [k,1]\r\n");
  for (const std::vector<std::string>& key :
       std::vector<std::vector<std::string>>{{"ip", "2001:DB8::2"},
                                             {"ip", "2001:db8::/64"},
                                             {"user", "alice"},
                                             {"parts", "[k,1]", "head", "//A%20b/", "API.test", ""},
                                             {"list", R"(["x","y"])"},
                                             {"all"}}) {
    EXPECT_EQ(remaining(penstock, key), 4) << key.back();
  }
  EXPECT_EQ(remaining(penstock, {"user", "bob"}), 5);
  expect_failure(penstock.command({"keys", "show", "parts", "k"}), 2, "5 parts: header.X-Key, ");
  expect_failure(penstock.command({"keys", "reset", "none", "k"}), 2, "no rate limit");

  penstock.command({"keys", "reset", "parts", "sesame", "GET", "/", "h", ""});
  EXPECT_THAT(penstock.program->errors(), AllOf(HasSubstr("is reset"), Not(HasSubstr("sesame"))));
}

TEST(Blocks, ARangeOrAUserIsShutOutAheadOfAllRulesUntilUnblocked) {
  const Instance penstock("rules: [{name: all, action: bypass}]");
  EXPECT_EQ(penstock.command({"block", "127.0.1.9/24", "--for", "90m"}).output,
            "blocked 127.0.1.0/24 for 1h 30m\n");
  EXPECT_EQ(json_of(penstock, {"block", "--user", "a&b c"}).at("kind"), "user");
  EXPECT_EQ(penstock.visit("127.0.1.7"), 403);
  EXPECT_EQ(penstock.visit("127.0.0.1", "/", "X-User: a&b c\r\n"), 403);
  EXPECT_EQ(penstock.visit(), 200);
  EXPECT_THAT(penstock.command({"blocks"}).output,
              AllOf(HasSubstr("127.0.1.0/24"), HasSubstr("user a&b c")));

  expect_failure(penstock.command({"unblock", "127.0.1.7"}), 1, "but 127.0.1.0/24 has one");
  EXPECT_EQ(penstock.command({"unblock", "127.0.1.0/24"}).output, "unblocked 127.0.1.0/24\n");
  EXPECT_EQ(json_of(penstock, {"unblock", "--user", "a&b c"}).at("name"), "a&b c");
  EXPECT_EQ(penstock.visit("127.0.1.7", "/", "X-User: a&b c\r\n"), 200);
  EXPECT_EQ(penstock.command({"blocks"}).output, "nobody is blocked\n");
  expect_failure(penstock.command({"block", "alice"}), 2, "--user");
  expect_failure(penstock.command({"block"}), 2, "--user");
  expect_failure(penstock.command({"block", "::1", "--for", "ever"}), 2, "duration");
}

TEST(Blocks, AUserCannotBeBlockedWhereNoneIsKnown) {
  const Instance penstock;
  penstock.folder.write("penstock.yaml", "state_dir: state\nupstream: " + penstock.upstream.url());
  penstock.ask("POST /api/reload");
  expect_failure(penstock.command({"block", "--user", "alice"}), 1, "no `identity`");
}

TEST(Blocks, OneEndsByItself) {
  const Instance penstock;
  EXPECT_EQ(penstock.command({"block", "127.0.0.1", "--for", "50ms"}).code, 0);
  wait_until("its end", [&] { return penstock.visit() == 200; });
  EXPECT_TRUE(json_of(penstock, {"blocks"}).at("blocks").as_array().empty());
}

TEST(Blocks, OneSurvivesARestartUnlessItsFileIsDamaged) {
  Instance penstock;
  penstock.ask("POST /api/blocks", R"({"ip":"127.0.0.7"})");
  penstock.stop();
  penstock.start();
  EXPECT_EQ(penstock.visit("127.0.0.7"), 403);

  penstock.stop();
  std::string text = penstock.folder.read(block_file);
  text.at(text.size() - 2) = '8';
  penstock.folder.write(block_file, text);
  penstock.start();
  EXPECT_EQ(penstock.visit("127.0.0.8"), 200);
  EXPECT_THAT(penstock.program->errors(), HasSubstr("blocks is damaged"));
  EXPECT_EQ(penstock.folder.read(block_file + ".damaged"), text);
}

TEST(Blocks, AFileOfANewerFormatIsLeftAlone) {
  Instance penstock;
  penstock.ask("POST /api/blocks", R"({"ip":"127.0.0.7"})");
  penstock.stop();
  const std::string newer = "penstock blocks 2 anything\n";
  penstock.folder.write(block_file, newer);
  penstock.start();
  EXPECT_THAT(penstock.program->errors(), HasSubstr("newer format"));
  penstock.ask("POST /api/blocks", R"({"ip":"127.0.0.8"})");
  EXPECT_EQ(penstock.visit("127.0.0.8"), 403);
  penstock.stop();
  EXPECT_EQ(penstock.folder.read(block_file), newer);
}

TEST(Fleet, ABlockAndAResetReachAnotherInstance) {
  RedisServer redis;
  const std::string settings = "store: {redis: '" + redis.url() + "', timeout: 2s}\n" + quota_of(2);
  const Instance first(settings);
  const Instance second(settings);
  for (const Instance* each : {&first, &second}) {
    wait_until("the store", [&] { return each->call("GET /api/quotas?ip=::1").status == 200; });
  }
  EXPECT_EQ(second.visit(), 200);
  EXPECT_EQ(remaining(first, {"quota", "127.0.0.1"}), 1);
  EXPECT_EQ(second.visit(), 200);
  EXPECT_EQ(second.visit(), 429);
  EXPECT_EQ(json_of(first, {"keys", "reset", "quota", "127.0.0.1"}).at("shared"), true);
  wait_until("the reset", [&] { return second.visit() == 200; });

  first.command({"block", "127.0.0.7"});
  wait_until("the block", [&] { return second.visit("127.0.0.7") == 403; });
  EXPECT_EQ(second.command({"unblock", "127.0.0.7"}).code, 0);
  wait_until("its lifting", [&] { return first.visit("127.0.0.7") != 403; });

  redis.kill();
  expect_failure(first.command({"keys", "show", "quota", "127.0.0.1"}), 1, "does not answer");
}

}  // namespace
}  // namespace penstock::support
