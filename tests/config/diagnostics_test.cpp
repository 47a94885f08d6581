#include <fmt/core.h>

#include "fixture.hpp"

namespace penstock::config {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

struct Case {
  std::string text;
  std::string said;
};

// A file with one limit, which has these lines too.
std::string limiting(const std::string& lines) {
  return "rules:\n- name: a\n  interval: 1m\n  " + lines + "\n";
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) {
    all += fmt::format(fmt::runtime(text), i, i + 1);
  }
  return all;
}

class Diagnostics : public Config {
 public:
  void expect_errors(const std::vector<Case>& cases) {
    for (const auto& [text, said] : cases) {
      EXPECT_THAT(errors(text), HasSubstr(said)) << text;
    }
  }
};

TEST_F(Diagnostics, AllErrorsComeAtOnceWithTheirLinesInOrder) {
  EXPECT_EQ(errors("workers: 0\r\nrules:\r\n- {name: é, limt: 5, interval: 1m}\r\n"),
            R"(etc/penstock.yaml:1:10: error: `workers` must be from 1 to 1024, not `0`
    1 | workers: 0
      |          ^
  help: use a number in that range
etc/penstock.yaml:3:13: error: unknown key `limt`
    3 | - {name: é, limt: 5, interval: 1m}
      |             ^
  help: did you mean `limit`?
)");
}

TEST_F(Diagnostics, AMissingFileIsNamed) {
  EXPECT_EQ(printed(load_file("a.yaml", *this, purpose)),
            "a.yaml: error: cannot read it: No such file\n");
}

TEST_F(Diagnostics, AMisspellingGetsTheWordThatWasMeant) {
  expect_errors({
      {"trustedProxies: private", "did you mean `trusted_proxies`?"},
      {limiting("limit: 1\n  strategy: tokn_bucket"), "did you mean `token_bucket`?"},
      {limiting("limit: 1\n  strategy: sliding"), "did you mean `sliding_window`?"},
      {limiting("limit: 1\n  limit_by: user"), "did you mean `user_id`?"},
      {limiting("limit: 1\n  path: /a"), "indent it under `conditions`"},
      {"log: {level: warning}", "did you mean `warn`?"},
      {denying("pth: /a"), "did you mean `path`?"},
      {denying("headers.X-A: b"), "did you mean `header.NAME`?"},
      {denying("path: {startsWith: /a}"), "did you mean `starts_with`?"},
      {denying("starts_with: /a"), "goes under an attribute"},
      {"upstream: localhost:3000", "did you mean `http://localhost:3000`?"},
      {"upstream: 3000", "did you mean `http://127.0.0.1:3000`?"},
  });
}

TEST_F(Diagnostics, WhatCannotBeAppliedIsAnError) {
  expect_errors({
      {"", "the file is empty"},
      {"# nothing\n---\n", "the file is empty"},
      {"workers: 1\nworkers: 2", ":2:1: error: the key `workers` is repeated"},
      {"rules: [{name: a, action: deny}, {name: a, action: deny}]", "name `a` is repeated"},
      {"rules: [{action: deny}]", "`name` is missing"},
      {"rules: [{name: a}]", "`limit` is missing"},
      {"rules: [{name: a, action: deny, limit: 1}]", "`limit` is not used with `action: deny`"},
      {"rules: [{name: \"a\\r\\nX: y\", action: deny}]", "control character"},
      {"rules: [{name: a, limit: 1, interval: 367d}]", "from 1ms to 366d"},
      {limiting("limit: 1000000001"), "from 1 to 1000000000"},
      {limiting("limit: 99999999999999999999"), "from 1 to 1000000000"},
      {limiting("limit: 1\n  limit_by: [ip, global]"), "`global` cannot be a part"},
      {limiting("limit: 1\n  limit_by: []"), "empty list"},
      {denying("path: []"), "empty list"},
      {denying("path: {case_sensitive: true}"), "no operator"},
      {denying("path: {regex: '('}"), "RE2"},
      {denying("ip: {contains: '10.'}"), "compared as an address"},
      {denying("query.n: {between: [9, 1]}"), "smaller number first"},
      {denying("ip: {in_file: gone.txt}"), "cannot read etc/gone.txt: No such file"},
      {"upstream: http://app/api", "cannot have a path"},
      {"upstream: {url: 'http://app', host: 'a b'}", "must be a host name"},
      {"listen: [80, ':80']", "already has"},
      {"listen: 70000", "from 0 to 65535"},
      {"client_ip_header: 'X-Real-IP:'", "a name that HTTP allows"},
      {"identity: {jwt: {issuer: a}}", "no key to verify"},
      {"identity: {jwt: {secret: a, jwks_url: 'https://a'}}", "cannot be used together"},
      {"identity: {header: {name: X-Id}}", "`from` is missing"},
      {"workers: ${A", "does not name a variable"},
  });
}

TEST_F(Diagnostics, EmptyConditionsNeverMatchEverythingByAccident) {
  expect_errors({{denying(""), "would match every request"},
                 {denying("{}"), "would match every request"},
                 {denying("[]"), "would match every request"},
                 {limiting("limit: 1\n  conditions:"), "would match every request"},
                 {denying("[{}]"), "has no tests"},
                 {denying("- "), "has no tests"},
                 {denying("all: []"), "empty list"},
                 {denying("not: {}"), "has no tests"},
                 {denying("any:"), "has no value"},
                 {denying("path:"), "has no value"}});
}

TEST_F(Diagnostics, ASlipOfTypingIsNamed) {
  expect_errors({
      {limiting("limit: 100/1m"), "`interval: 1m`"},
      {limiting("limit: 1,000"), "digits only"},
      {limiting("limit: 1_000"), "digits only"},
      {limiting("limit: 1e3"), "digits only"},
      {limiting("limit:5"), "no space after the colon"},
      {limiting("limit:5\n  priority: 1"), ":4:3: error: there is no space after the colon"},
      {"log: {level:info}", "no space after the colon"},
      {"workers:2", "no space after the colon"},
      {"workers = 2\n", "not `=`"},
      {"rules:\n  -name: a\n   action: deny", "no space after the dash"},
      {"rules:\n  name: a", "start each rule with a dash"},
      {"log:\n\tlevel: info", ":2:1: error: this line is indented with a tab"},
      {"log:\n\u00a0\u00a0level: info", "non-breaking space"},
      {"workers:\u00a02\nmax_keys: 3", "non-breaking space"},
      {denying("user_agent: \u201cbot\u201d"), "curly quote"},
      {denying("path: /caf\xe9"), "not UTF-8"},
      {std::string("\xff\xfew\0:\0", 6), "not UTF-16"},
      {"workers: 1\x04\nmax_keys: 0", "control character"},
      {denying("host: *.example.com"), "put a pattern in quotes"},
      {denying("path: /api/*"), "only in `glob`"},
      {"listen: [::1]:80", "put it in quotes"},
      {"listen: [::1]:80\nworkers: 1", "put it in quotes"},
      {denying("user_agent: {regex: \"\\d\"}"), "use single quotes"},
      {denying("ip: !10.0.0.1"), "`not_` operator"},
      {denying("path: ! /a"), "`not_` operator"},
      {denying("method: GET, POST"), "write several as a list"},
      {denying("path: /a, /b"), "write several as a list"},
      {denying("{method: GET, POST}"), "a comma ends a value"},
      {denying("user_agent: contains:bot"), "not as an operator"},
      {denying("path: starts_with: /a"), "second `:`"},
      {denying("query.color: #fff"), "starts with `#`"},
      {denying("user_agent: \"bot\n- name: b"), ":5:17: error: this quote is not closed"},
      {"state_dir: \"a\nclient_ip_header: \"b\"\n", ":1:12: error: this quote is not closed"},
      {"listen: [80, 81\nworkers: 1\n", ":1:9: error: a bracket on this line is not closed"},
      {"log: {level: ${LEVEL}}", "a variable needs quotes"},
      {"workers: {{ count }}", "template"},
      {"workers: 1\n---\nworkers: 2", ":2:1: error: a second YAML document"},
      {"  workers: 1\nmax_keys: 2", ":2:1: error"},
      {",", ":1:1: error"},
      {"log:\n  level: info\n   access: off", "not indented like"},
      {"workers 2\nmax_keys: 3", ":1:1: error: this line has no colon"},
      {"```yaml\nworkers: 2\n```", "Markdown fence"},
      {"{\n\"workers\": 2, // two\n\"max_keys\": 3}", "does not start a comment"},
      {"log: {access: stderr}", "would be the name of a file"},
      {"identity: {jwt: {secret: $JWT_SECRET}}", "put the name in braces"},
  });
}

TEST_F(Diagnostics, NoSecretIsPrinted) {
  purpose = Purpose::serve;
  variables["KEY"] = "hunter2";
  files["etc/keys"] = "hunter2\x01\n";
  const std::string jwt = "identity:\n  jwt:\n    ";
  for (const std::string& text : std::vector<std::string>{
           jwt + "secret: hunter2",
           jwt + "secret: \"hunter2",
           jwt + "secret: a: hunter2",
           jwt + "secret:hunter2\n    issuer: a",
           jwt + "secret hunter2",
           jwt + "secret: *hunter2",
           jwt + "secret: !hunter2",
           jwt + "secret: a${hunter2}b",
           jwt + "secret: ${UNSET:-hunter2}",
           jwt + "secret: \"hunter2\\q\"",
           jwt + "secret:\n      hunter2",
           jwt + "secret:\n    hunter2\n    issuer: a",
           jwt + "secret: |\n      a\n      hunter2\x01",
           jwt + "secret: a\n    secret: hunter2",
           jwt + "secrte: hunter2",
           jwt + "hmac: hunter2",
           jwt + "{leeway: x, secret: hunter2, cookie: 'a b'}",
           jwt + "{secret: a,hunter2}",
           jwt + "public_key_file: ${KEY}",
           jwt + "jwks_url: http://a.test/keys?k=hunter2",
           "identity:\n  jwt: hunter2",
           R"({"workers": 0, "identity": {"jwt": {"secret":"hunter2"}},})",
           "x-a: &a hunter2\n" + jwt + "secret: *a",
           "x-a: &a \"hunter2\n",
           "upstream: http://me:hunter2@app",
           "upstream: me:hunter2@app",
           "upstream: ${KEY}",
           "workers: ${KEY}",
           "log:\n  level: ${KEY}",
           denying("ip: ${KEY}"),
           denying("header.Authorization: {regex: 'hunter2('}"),
           denying("header.X-Api-Key: {in_file: keys}"),
       }) {
    EXPECT_THAT(errors(text), Not(HasSubstr("hunter2"))) << text;
  }
  EXPECT_THAT(printed(load_flags({"http://me:hunter2@app"}, *this)), Not(HasSubstr("hunter2")));
}

TEST_F(Diagnostics, AValueThatOnlySaysSecretHidesNothing) {
  EXPECT_THAT(errors("rules:\n- name: secrets\n  action: dny"), HasSubstr("  action: dny"));
}

TEST_F(Diagnostics, ControlCharactersNeverReachTheTerminal) {
  for (const char* text : {"\"\\e[2Ja\\u009b\": 1", "workers: \x1b[2J", "workers: \xc2\x9b"}) {
    EXPECT_THAT(errors(text), AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\x9b"))));
  }
}

TEST_F(Diagnostics, ALongLineIsCutAroundTheError) {
  const std::string said = errors("{x-a: [" + repeated("{}, ", 5000) + "], workers: none}");
  ASSERT_LT(said.size(), 600);
  const std::size_t line = said.find("    1 | ...");
  const std::size_t carets = said.find("      | ");
  EXPECT_EQ(said.find("none}", line) - line, said.find('^') - carets);
}

TEST_F(Diagnostics, TheirNumberIsBounded) {
  const Loaded loaded = load(repeated("key{}: 1\n", 500));
  ASSERT_EQ(loaded.diagnostics.size(), 51);
  EXPECT_EQ(loaded.diagnostics.back().message, "there are more errors");
}

TEST_F(Diagnostics, AMistakeInAnAnchorIsReportedOnce) {
  const std::string text = "x-a: &a {limit: 0, interval: 1}\nrules:\n";
  EXPECT_EQ(load(text + repeated("- {{<<: *a, name: r{}}}\n", 200)).diagnostics.size(), 1);
}

TEST_F(Diagnostics, WhatIsTooLargeIsRefused) {
  const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_EQ(warnings("x-a: " + nested(31)), "");
  EXPECT_EQ(warnings("x-a: '" + std::string(2000, '[') + "'"), "");
  const std::vector<Case> cases{
      {"x-a: " + nested(32), "nested over 32"},
      {std::string(8'000'000, '['), "nested over 32"},
      {"x-a: &a " + nested(20) + "\nx-b: " + nested(20).insert(20, "*a"), "nested over 32"},
      {"[" + std::string(5'000'001, ',') + "]", "over 5 million values"},
      {"x-a:\n  [" + repeated("a,", 1'100'000) + "]", ":1:1: error: the brackets that follow"},
      {"x-a: &a [*a]", "inside its own anchor"},
      {"x: &a0 [0]\n" + repeated("x-{0}: &a{1} [*a{0}, *a{0}, *a{0}, *a{0}]\n", 20), "5 million"},
      {"x-a: &a " + std::string(1 << 20, 'a') + "\nx-b: [" + repeated("*a,", 400) + "]",
       "5 million"},
      {"x-a: &a {}\nrules: [" + repeated("*a,", 100'001) + "]", "over 100,000 rules"},
      {std::string((16 << 20) + 1, '#'), "over 16 MiB"},
  };
  for (const auto& [text, said] : cases) {
    EXPECT_THAT(errors(text), HasSubstr(said));
  }
}

TEST_F(Diagnostics, AJsonFileIsReadAsItComesAndKeepsItsPositions) {
  const std::string long_list = R"({"x-a": [)" + repeated("0,", 1'100'000) + "0]}";
  EXPECT_EQ(warnings("# Generated\n---\n" + long_list), "");
  EXPECT_THAT(errors("# Generated\n---\n {\"workers\": 0}"), HasSubstr(":3:14: error: `workers`"));
}

TEST_F(Diagnostics, ASlashCommentAboveAJsonFileIsNamed) {
  EXPECT_THAT(errors("// Rules\n{\n  \"workers\": 1\n}\n"),
              HasSubstr(":1:1: error: `//` does not start a comment"));
}

// A file of rules named r0, r1 and so on. Those with no action are limits.
std::string rules_of(const std::vector<std::string>& rules) {
  std::string text = "rules:\n";
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const bool is_limit = rules[i].find("action") == std::string::npos;
    text += fmt::format("- {{name: r{}, {}{}}}\n", i, is_limit ? "limit: 1, interval: 1, " : "",
                        rules[i]);
  }
  return text;
}

TEST_F(Diagnostics, WhatWillNotDoAsItSeemsToIsAWarning) {
  files["etc/empty.txt"] = "# Nothing yet\n";
  const std::string api = "conditions: {path: {starts_with: /api}}";
  const std::string login = "conditions: {path: /api/login}";
  const std::vector<Case> cases{
      {rules_of({"strategy: fixed_window, bucket_size: 5"}), "`bucket_size` has no effect"},
      {rules_of({api, login}), ":3:3: warning: rule `r1` can never be reached: `r0`"},
      {rules_of({login, "priority: -1"}), "`r0` can never be reached"},
      {rules_of({"action: bypass", login}), "`r1` can never be reached"},
      {rules_of({"limit_by: user_id", "limit_by: user_id, " + login, ""}), "`r1` can never be"},
      {rules_of({api, "action: deny, " + login}), "admits the requests that it would deny"},
      {rules_of({api, "action: deny, conditions: {ip: 192.0.2.1}"}), "does not deny"},
      {rules_of({"limit_by: user_id", "action: deny, " + login, ""}), "does not deny"},
      {rules_of({"limit_by: user_id, " + api, "action: deny, " + login, ""}), "does not deny"},
      {rules_of({"limit_by: user_id"}), "anonymous requests are not limited"},
      {rules_of({"conditions: {claim.plan: pro}", "dry_run: true"}), "anonymous requests"},
      {rules_of({"limit_by: header.X-Key"}), "clients choose the key"},
      {rules_of({"limit_by: [ip, user_agent]"}), "clients choose the key"},
      {rules_of({"limit_by: cookie.id", "limit_by: ip"}), "clients choose the key"},
      {"trusted_proxies: [0.0.0.0/1, 128.0.0.0/1]", "trusts everyone"},
      {"trusted_proxies: '::/0'", "trusts everyone"},
      {"identity: {header: {from: 0.0.0.0/0}}", "any client can claim"},
      {"identity: {jwt: {secret: short}}", "under 32 bytes"},
      {"identity:\n  jwt:\n    secret: " + long_secret + " #rest", "ends before the ` #`"},
      {denying("user_agent: Bot #1"), "ends before the ` #`"},
      {denying("user_id: alice, bob"), "read as one value"},
      {denying("user_id:\n      alice\n      bob"), "read as one value"},
      {denying("method: PSOT"), "did you mean `POST`?"},
      {denying("path: {regex: '/^a/'}"), "the slashes around"},
      {denying("user_agent: {regex: /bot/i}"), "the slashes around"},
      {denying("path: {regex: '^/caf[éè]$'}"), "split a non-ASCII character"},
      {denying("path: {regex: '^/café?$'}"), "split a non-ASCII character"},
      {"trusted_proxies: {file: empty.txt}", "`empty.txt` has no addresses"},
      {"identity: {jwt: {public_key_file: empty.txt}}", "there is no public key"},
      {"identity: {jwt: {jwks_file: empty.txt}}", "this is not a JWKS"},
      {"rules:\n", "nothing under it"},
      {"include: d/*.yml", "no file matches"},
  };
  for (const auto& [text, said] : cases) {
    EXPECT_THAT(warnings(text), HasSubstr(said)) << text;
  }
}

TEST_F(Diagnostics, SensibleRulesGetNoWarning) {
  const std::string login = "conditions: {path: /login}";
  const std::vector<std::vector<std::string>> cases{
      {"limit_by: user_id, bucket_size: 250, conditions: {method: POST}", "limit_by: ip"},
      {login, ""},
      {"continue: true", login, "action: deny, conditions: {path: /admin}"},
      {"dry_run: true", "action: deny, dry_run: true", "enabled: false", login},
      {"limit_by: user_id", "action: deny"},
      {"limit_by: user_id", "action: deny, conditions: {user_id: {exists: false}}"},
      {"limit_by: user_id, " + login, "action: deny, " + login, ""},
      {"conditions: {path: /a, ip: 10.0.0.0/8}", "action: deny, conditions: {path: /a}"},
      {"limit_by: user_id, conditions: {claim.plan: pro}", "limit_by: user_id", ""},
      {"continue: true", "limit_by: header.X-Key", "limit_by: global"},
      {"limit_by: query.key, continue: true", ""},
      {"action: deny, conditions: {user_agent: 'a, b'}"},
      {"action: deny, conditions: {method: [get, TRACE, TRACK, CONNECT, PURGE, PROPFIND, QUERY]}"},
      {R"(action: deny, conditions: {path: {regex: ['/a/i', '^/[a-z]/caf(é|è)+', '\[é]']}})"},
  };
  for (const auto& rules : cases) {
    EXPECT_EQ(warnings(rules_of(rules)), "");
  }
}

TEST_F(Diagnostics, AnUnreachableRuleIsFoundAmongThousands) {
  std::vector<std::string> rules;
  rules.reserve(3001);
  for (int i = 0; i < 3000; ++i) {
    rules.push_back(fmt::format("conditions: {{method: POST, path: {{starts_with: /{}/}}}}", i));
  }
  rules.emplace_back("conditions: {method: POST, path: /2500/a}");
  const Loaded loaded = load(rules_of(rules));
  EXPECT_EQ(loaded.diagnostics.size(), 1);
  EXPECT_THAT(printed(loaded), HasSubstr("`r3000` can never be reached: `r2500`"));
}

}  // namespace
}  // namespace penstock::config
