#include <cstdlib>
#include <fstream>
#include <sstream>

#include "fixture.hpp"
#include "penstock/config/schema.hpp"
#include "penstock/rules/vocabulary.hpp"

namespace penstock::config {
namespace {

using namespace std::chrono_literals;
using http::HostPort;
using limit::Quota;
using limit::Strategy;
using testing::ElementsAre;
using testing::HasSubstr;

std::string spelled(const rules::Condition& condition) {
  if (condition.kind == rules::Condition::Kind::test) {
    return rules::to_string(condition.test) + (condition.test.case_sensitive ? " exactly" : "");
  }
  std::string parts;
  for (const rules::Condition& child : condition.children) {
    parts += (parts.empty() ? "" : "; ") + spelled(child);
  }
  const std::vector<std::string> kinds{"all", "any", "not"};
  return kinds.at(static_cast<std::size_t>(condition.kind)) + "(" + parts + ")";
}

std::string conditions_of(const Settings& settings) {
  return spelled(settings.engine.rules.at(0).conditions);
}

std::vector<std::string> names_of(const Settings& settings) {
  std::vector<std::string> names;
  names.reserve(settings.engine.rules.size());
  for (const rules::Rule& rule : settings.engine.rules) {
    names.push_back(rule.name);
  }
  return names;
}

bool has(const http::AddressSet& set, std::string_view address) {
  return set.contains(http::Address::parse(address).value_or(http::Address{}));
}

std::string project_file(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(PENSTOCK_SOURCE_DIR "/" + name).rdbuf();
  return text.str();
}

void expect_current(const std::string& name, const std::string& fresh) {
  if (std::getenv("PENSTOCK_REFRESH") != nullptr) {
    std::ofstream(PENSTOCK_SOURCE_DIR "/" + name) << fresh;
  }
  EXPECT_TRUE(project_file(name) == fresh)
      << name << " is out of date. Run: PENSTOCK_REFRESH=1 build/release/tests/config_test";
}

std::vector<HostPort> addresses(const Settings& settings) {
  std::vector<HostPort> all;
  for (const Listen& listen : settings.listen) {
    all.push_back(listen.address);
  }
  return all;
}

TEST(Generated, TheSchemaIsCurrent) {
  expect_current("config/penstock.schema.json", json_schema());
}

TEST(Generated, TheReferenceIsCurrent) {
  expect_current("docs/configuration.md", with_key_tables(project_file("docs/configuration.md")));
}

TEST(Generated, APageWithNoPlaceForATableIsRefused) {
  EXPECT_THROW(with_key_tables("# Reference\n"), base::Error);
}

TEST_F(Config, TheExampleHasNoWarnings) {
  purpose = Purpose::serve;
  const Settings settings = accepted(project_file("config/penstock.yaml"));
  EXPECT_EQ(settings.upstream.value_or(Upstream{}).endpoints.at(0).to_string(),
            "http://127.0.0.1:3000");
  EXPECT_THAT(names_of(settings), ElementsAre("health", "dotfiles", "login", "everyone"));
}

TEST_F(Config, TheYamlInTheReferenceLoads) {
  files = {{"etc/partners.txt", "192.0.2.1"},
           {"etc/cdn-ranges.txt", "192.0.2.0/24"},
           {"etc/rules.d/a.yaml", "rules: []"}};
  const std::string page = project_file("docs/configuration.md");
  const std::string fence = "```yaml\n";
  int samples = 0;
  for (auto at = page.find(fence); at != std::string::npos; at = page.find(fence, at), ++samples) {
    at += fence.size();
    std::string sample = page.substr(at, page.find("```", at) - at);
    if (sample.starts_with("conditions:")) {
      sample =
          "x-" + sample.replace(11, 0, " &c") + "rules: [{name: a, action: deny, conditions: *c}]";
    }
    EXPECT_EQ(warnings(sample), "");
  }
  EXPECT_GE(samples, 5);
}

TEST_F(Config, AnUpstreamAloneGetsLoopbackDefaults) {
  purpose = Purpose::serve;
  const Settings settings = accepted(upstream);
  EXPECT_THAT(addresses(settings), ElementsAre(HostPort{"127.0.0.1", 8080}));
  EXPECT_EQ(settings.admin, (HostPort{"127.0.0.1", 9180}));
  EXPECT_TRUE(settings.admin_is_default);
  EXPECT_TRUE(settings.engine.trust.proxies.empty());
  EXPECT_FALSE(settings.state_dir);
}

TEST_F(Config, VariablesGiveTheAddressesThatTheFileLeavesOut) {
  purpose = Purpose::serve;
  variables = {{"PENSTOCK_LISTEN", ":81"}, {"PENSTOCK_ADMIN", ":82"}};
  for (const Settings& each : {accepted(upstream), clean(load_flags({"http://app"}, *this))}) {
    EXPECT_THAT(addresses(each), ElementsAre(HostPort{"", 81}));
    EXPECT_EQ(each.admin, (HostPort{"", 82}));
    EXPECT_FALSE(each.admin_is_default);
  }
  const Settings own = accepted(upstream + "listen: :83\nadmin: off");
  EXPECT_THAT(addresses(own), ElementsAre(HostPort{"", 83}));
  EXPECT_FALSE(own.admin);
  variables["PENSTOCK_LISTEN"] = "nowhere";
  EXPECT_THAT(errors(upstream), HasSubstr("`$PENSTOCK_LISTEN` must be"));
}

TEST_F(Config, AddressesHaveSeveralForms) {
  const Settings settings =
      accepted("listen: [80, :81, {address: 'localhost:82'}, '[::1]:83']\nadmin: {address: 84}");
  EXPECT_THAT(addresses(settings), ElementsAre(HostPort{"", 80}, HostPort{"", 81},
                                               HostPort{"localhost", 82}, HostPort{"::1", 83}));
  EXPECT_EQ(settings.admin, (HostPort{"127.0.0.1", 84}));
}

TEST_F(Config, EverySettingLandsInItsPlace) {
  files["etc/cdn.txt"] = "198.51.100.0/24\n";
  const Settings s = accepted(R"(
upstream: {url: "http://app:3000/", host: api.test, timeouts: {connect: 250ms}}
timeouts: {header: 1, body: 2s, send: 3s, upstream: 4s, idle: 5s, connect: 6s, tunnel: 7m,
           drain: 0, drain_delay: 1.5s}
limits: {header_size: 8KiB, target_size: 2000, body_size: 10MiB, connections: 7}
log: {level: WARN, access: logs/access.log}
workers: 3
state_dir: /var/state
trusted_proxies: [192.0.2.1, private, {file: cdn.txt}]
client_ip_header: CF-Connecting-IP
ipv6_prefix: 56
max_keys: 500
rate_limit_headers: ietf
)");
  EXPECT_EQ(s.upstream, (Upstream{.endpoints = {{{false, {"app", 3000}}}},
                                  .host = "api.test",
                                  .connect_timeout = 250ms,
                                  .answer_timeout = 4s}));
  const Timeouts& t = s.timeouts;
  EXPECT_THAT((std::vector{t.header, t.body, t.send, t.upstream, t.idle, t.connect, t.tunnel,
                           t.drain, t.drain_delay}),
              ElementsAre(1s, 2s, 3s, 4s, 5s, 6s, 7min, 0s, 1500ms));
  EXPECT_EQ(s.limits.header_size, 8192);
  EXPECT_EQ(s.limits.target_size, 2000);
  EXPECT_EQ(s.limits.body_size, 10 << 20);
  EXPECT_EQ(s.limits.connections, 7);
  EXPECT_EQ(s.log.level, LogLevel::warn);
  EXPECT_EQ(s.log.access, (AccessLog{AccessLog::Kind::file, "etc/logs/access.log"}));
  EXPECT_EQ(s.workers, 3);
  EXPECT_EQ(s.state_dir, "/var/state");
  for (const char* address : {"192.0.2.1", "10.1.1.1", "198.51.100.9"}) {
    EXPECT_TRUE(has(s.engine.trust.proxies, address)) << address;
  }
  EXPECT_FALSE(has(s.engine.trust.proxies, "192.0.2.2"));
  EXPECT_EQ(s.engine.trust.client_ip_header, "CF-Connecting-IP");
  EXPECT_EQ(s.engine.ipv6_prefix, 56);
  EXPECT_EQ(s.engine.max_keys, 500);
  EXPECT_TRUE(s.engine.quota_headers.ietf && !s.engine.quota_headers.x_ratelimit);
}

TEST_F(Config, IdentitySourcesAreRead) {
  variables["KEY"] = long_secret;
  const identity::Settings read = accepted(R"(
identity:
  jwt: {secret: "${KEY}", issuer: me, audience: [a, b], claim: uid, leeway: 5s, cookie: session}
  header: {name: X-Who, from: 10.0.0.5}
)")
                                      .engine.identity;
  const auto jwt = read.jwt.value_or(identity::JwtSettings{});
  EXPECT_NE(jwt.keys, nullptr);
  EXPECT_EQ(jwt.issuer, "me");
  EXPECT_THAT(jwt.audiences, ElementsAre("a", "b"));
  EXPECT_EQ(jwt.claim, "uid");
  EXPECT_EQ(jwt.leeway, 5s);
  EXPECT_EQ(jwt.cookie, "session");
  const auto header = read.header.value_or(identity::HeaderSettings{});
  EXPECT_EQ(header.name, "X-Who");
  EXPECT_TRUE(has(header.from, "10.0.0.5"));
}

TEST_F(Config, KeysComeOverPlainHttpFromLoopbackOnly) {
  const auto with = [](const std::string& url) {
    return "identity: {jwt: {jwks_url: '" + url + "'}}";
  };
  for (const char* url :
       {"https://a.test/k", "http://localhost/k", "http://127.0.0.2", "http://[::1]"}) {
    EXPECT_TRUE(accepted(with(url)).engine.identity.jwt) << url;
  }
  for (const char* url : {"http://a.test/k", "http://127.0.0.1.a.test", "http://10.0.0.1"}) {
    EXPECT_THAT(errors(with(url)), HasSubstr("must use https"));
  }
}

TEST_F(Config, RulesAloneNeedNoSecretsKeysOrUpstream) {
  const std::string rule = "rules: [{name: a, action: deny, conditions: {user_id: bob}}]\n";
  for (const char* key : {"secret: ${KEY}", "public_key_file: missing.pem"}) {
    const std::string text = rule + "upstream: ${APP}\nidentity:\n  jwt:\n    " + key;
    purpose = Purpose::rules_only;
    EXPECT_FALSE(accepted(text).engine.identity.has_source());
    purpose = Purpose::serve;
    EXPECT_EQ(load(text).diagnostics.size(), 2);
  }
  EXPECT_THAT(errors(upstream + rule), HasSubstr("no identity source"));
  EXPECT_THAT(errors("upstreams: [{name: b, url: 'http://b', conditions: {claim.plan: pro}}]"),
              HasSubstr("no identity source"));
  purpose = Purpose::rules_only;
  EXPECT_THAT(errors(denying("path: ${WHERE}")), HasSubstr("WHERE is not set"));
}

TEST_F(Config, ARuleHasDefaultsAndChoicesHaveSeveralSpellings) {
  const auto rules = load(R"(
rules:
  - {name: 007, limit: 5, interval: 60}
  - {name: NO, priority: -3, strategy: Sliding Window, limit_by: userId, limit: 1, interval: 1h,
     continue: yes, dry_run: true, enabled: false}
  - {name: 1.10, limit_by: [User ID, header.X-Team], limit: 2, interval: 1s, bucket_size: 9}
  - {name: d, action: Rate-Limit, strategy: tokenBucket, limit_by: global, limit: 3, interval: 1d}
)")
                         .settings.value_or(Settings{})
                         .engine.rules;
  ASSERT_EQ(rules.size(), 4);
  EXPECT_EQ(rules[0].name + rules[1].name + rules[2].name, "007NO1.10");
  EXPECT_EQ(rules[0].quota, (Quota{Strategy::fixed_window, 5, 60s, 5}));
  EXPECT_EQ(rules[1].quota, (Quota{Strategy::sliding_window, 1, 1h, 1}));
  EXPECT_EQ(rules[2].quota, (Quota{Strategy::token_bucket, 2, 1s, 9}));
  EXPECT_EQ(rules[3].quota, (Quota{Strategy::token_bucket, 3, 24h, 3}));
  EXPECT_EQ(rules[1].priority, -3);
  EXPECT_TRUE(rules[1].continues && rules[1].dry_run && !rules[1].enabled);
  using Kind = rules::AttributeKind;
  EXPECT_THAT(rules[0].limit_by, ElementsAre(rules::Attribute{Kind::ip}));
  EXPECT_THAT(rules[2].limit_by, ElementsAre(rules::Attribute{Kind::user_id},
                                             rules::Attribute{Kind::header, "X-Team"}));
  EXPECT_TRUE(rules[3].limit_by.empty());
}

TEST_F(Config, ConditionsKeepTheirMeaning) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{method: [GET, POST], path: /a}", "all(method equals GET, POST; path equals /a)"},
      {"[{method: GET}, {all: [{path: /a}]}]", "all(method equals GET; path equals /a)"},
      {"path: {starts_with: /a, not_glob: '/a/*', case_sensitive: true}",
       "all(path starts_with /a exactly; path not_glob /a/* exactly)"},
      {"any: [{path: /a, method: GET}, {not: {ip: 10.0.0.0/8}}]",
       "all(any(all(path equals /a; method equals GET); not(ip equals 10.0.0.0/8)))"},
      {"any: {path: /a, method: GET}", "all(any(path equals /a; method equals GET))"},
      {"cookie.id: {exists: false}", "all(cookie.id exists false)"},
      {"content_length: {between: [1, 1KiB]}", "all(content_length between 1, 1KiB)"},
      {"query.n: {at_least: 5}", "all(query.n at_least 5)"},
      {"user_agent: ''", "all(user_agent equals \"\")"},
      {"claim.https://a.test/plan: NO", "all(claim.https://a.test/plan equals NO)"},
  };
  for (const auto& [written, meant] : cases) {
    EXPECT_EQ(conditions_of(accepted(denying(written))), meant);
  }
}

TEST_F(Config, ListFilesAreReadAsTheyArePublished) {
  files["etc/ips"] = "\xef\xbb\xbf; header\r\n\r\n192.0.2.0/24 ; SBL1\r\n\t::1#local\r\n10.0.0.1";
  files["etc/agents"] = "# bots\nBot (X11; Linux) # seen\nC#\n";
  files["etc/none"] = "# nobody yet\n";
  EXPECT_EQ(conditions_of(accepted(denying("ip: {in_file: ips}"))),
            "all(ip equals 192.0.2.0/24, ::1, 10.0.0.1)");
  EXPECT_EQ(conditions_of(accepted(denying("user_agent: {not_in_file: agents}"))),
            "all(user_agent not_equals Bot (X11; Linux), C#)");
  EXPECT_EQ(conditions_of(accepted(denying("ip: {in_file: none, not_in_file: none}"))),
            "all(any(); not(any()))");
  files["etc/ips"] = "10.0.0.1\r\n  10.0.0.300\r\nnope\r\n";
  EXPECT_THAT(errors(denying("ip: {in_file: ips}")),
              testing::AllOf(HasSubstr("etc/ips:2:3: error"), HasSubstr("etc/ips:3:1: error")));
  EXPECT_THAT(errors("trusted_proxies: {file: ips}"), HasSubstr("etc/ips:2:3: error"));
}

TEST_F(Config, VariablesExpandInsideValuesOnly) {
  variables = {{"A", "x: [y"}, {"EMPTY", ""}, {"N", "7"}, {"NESTED", "${A}"}};
  EXPECT_EQ(
      conditions_of(accepted(denying("query.q: ${A}/${B:-b}/${EMPTY:-e}/$${A}/$A/${NESTED}"))),
      "all(query.q equals x: [y/b/e/${A}/$A/${A})");
  EXPECT_EQ(accepted("workers: ${N}").workers, 7);
  EXPECT_THAT(errors(denying("header.X-Pass: ${EMPTY}")), HasSubstr("is empty"));
}

TEST_F(Config, AMapsOwnKeysWinOverMergedOnesAndEarlierMergesOverLater) {
  const Settings settings = accepted(R"(
x-a: &a {limit: 1, interval: 1s}
x-b: &b {limit: 2, interval: 2s, strategy: sliding_window}
rules:
  - {interval: 3s, <<: [*a, *b], name: r}
)");
  EXPECT_EQ(settings.engine.rules.at(0).quota, (Quota{Strategy::sliding_window, 1, 3s, 1}));
}

TEST_F(Config, AFileReadsTheSameHoweverItWasSaved) {
  for (const char* text : {
           "\xef\xbb\xbfworkers: 2\r\nmax_keys: 3\r\n",
           "# old Mac\rworkers: 2\rmax_keys: 3\r",
           "{\n\t\"workers\":2,\n\t\"max_keys\": \"3\"\n}",
           "---\nworkers: 2\nmax_keys:\t3   \n...\n",
           "%YAML 1.2\n---\nworkers: !!int 2\nmax_keys: +3\n---\n",
           "  workers: 2 # caf\xe9\n  max_keys: 003\n  log:\n  trusted_proxies:\n",
       }) {
    const Settings settings = accepted(text);
    EXPECT_EQ(settings.workers, 2) << text;
    EXPECT_EQ(settings.engine.max_keys, 3) << text;
  }
}

TEST_F(Config, IncludedRulesFollowTheFilesOwn) {
  const auto rule = [](const std::string& name) {
    return "rules: [{name: " + name + ", action: deny, conditions: {path: /" + name + "}}]\n";
  };
  files = {{"etc/d/1.yaml", "include: ../shared.yaml\n" + rule("one")},
           {"etc/d/2.yaml", "include: ../shared.yaml\n" + rule("two")},
           {"etc/shared.yaml", rule("shared")}};
  const std::string text = "include: d/*.yaml\n" + rule("own");
  EXPECT_THAT(names_of(accepted(text)), ElementsAre("own", "one", "shared", "two"));
  files["etc/shared.yaml"] = rule("own");
  EXPECT_THAT(errors(text), HasSubstr("first used at etc/penstock.yaml:2"));
  files["etc/shared.yaml"] = "include: penstock.yaml";
  EXPECT_THAT(errors(text), HasSubstr("etc/penstock.yaml includes itself"));
  files["etc/shared.yaml"] = "workers: 2";
  EXPECT_THAT(errors(text), HasSubstr("shared.yaml:1:1: error: unknown key `workers`"));
}

TEST_F(Config, TheConfigsFolderIsNotAPattern) {
  files = {{"a[1]/p.yaml", "include: 'r*.yaml'"}, {"a[1]/r.yaml", denying("path: /")}};
  EXPECT_THAT(names_of(clean(load_file("a[1]/p.yaml", *this, purpose))), ElementsAre("a"));
}

TEST_F(Config, FlagsMakeOneLimitForEachAddress) {
  for (const char* limit : {"100/1m", "100/m", "100 / minute", "100/60"}) {
    const Settings settings = clean(load_flags({"http://app:1", limit, "9"}, *this));
    EXPECT_EQ(settings.engine.rules.at(0).quota, (Quota{Strategy::fixed_window, 100, 1min, 100}));
    EXPECT_THAT(addresses(settings), ElementsAre(HostPort{"", 9}));
  }
  const Loaded bad = load_flags({"app:1", "100", "x"}, *this);
  EXPECT_FALSE(bad.settings);
  EXPECT_THAT(printed(bad), testing::AllOf(testing::StartsWith("error: `--upstream`"),
                                           HasSubstr("did you mean `http://app:1`?"),
                                           HasSubstr("`--limit`"), HasSubstr("`--listen`")));
}

}  // namespace
}  // namespace penstock::config
