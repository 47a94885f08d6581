#include <string>
#include <utility>
#include <vector>

#include "fixture.hpp"

namespace penstock::config {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

using UpstreamKeys = Config;

TEST_F(UpstreamKeys, EachLandsInItsPlace) {
  purpose = Purpose::serve;
  const Settings settings = accepted(R"(
timeouts: {connect: 1s}
upstreams:
- name: api
  conditions: {host: api.test}
  urls: [https://10.0.0.1, unix:/run/a.sock, unix:///run/b.sock]
  balance: round_robin
  health: {path: /up, interval: 3s}
  tls: {server_name: api.internal}
  http2: true
  max_concurrency: 8
  timeouts: {upstream: 9s}
)");
  const http::Url local{false, {"localhost", 80}};
  const Upstream expected{
      .name = "api",
      .endpoints = {{{true, {"10.0.0.1", 443}}}, {local, "/run/a.sock"}, {local, "/run/b.sock"}},
      .balance = Balance::round_robin,
      .health = HealthCheck{"/up", 3s, 2s},
      .tls = {.server_name = "api.internal"},
      .http2 = true,
      .connect_timeout = 1s,
      .answer_timeout = 9s};
  EXPECT_EQ(settings.upstreams, std::vector{expected});
  EXPECT_EQ(settings.upstream, std::nullopt);
  EXPECT_EQ(settings.engine.destinations.at(0).admission.max_concurrency, 8);
  EXPECT_EQ(settings.engine.admission.max_concurrency, 1024);
}

TEST_F(UpstreamKeys, RulesAloneNeedNamesAndBoundsButNoUrlsOrFiles) {
  const Settings settings = accepted(R"(
upstream: {urls: ["${A}"], tls: {ca_file: absent.pem}, max_concurrency: 3}
upstreams:
- {name: a, conditions: {path: /a}, url: "${A}", max_concurrency: 2}
- {name: b, conditions: {path: /b}}
)");
  EXPECT_EQ(settings.engine.admission.max_concurrency, 3);
  EXPECT_EQ(settings.engine.destinations.at(0).admission.max_concurrency, 2);
  EXPECT_EQ(settings.engine.destinations.at(1).name, "b");
}

TEST_F(UpstreamKeys, AMistakeIsNamedOnce) {
  purpose = Purpose::serve;
  files["etc/empty.pem"] = "";
  files["etc/cut.pem"] = "-----BEGIN CERTIFICATE-----\nMIIB\n";
  const std::string item = "{name: a, conditions: {path: /}, url: 'http://a'}";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"upstream: {host: a}", "`url` is missing"},
      {"upstream: {ulr: 'http://a'}", "did you mean `url`?"},
      {"upstream: {url: 'http://a', urls: ['http://b']}", "cannot be used together"},
      {"upstream: {url: ['http://a', 'http://b']}", "write `urls`"},
      {"upstream: {urls: []}", "an empty list"},
      {"upstream: {urls: ['http://a', 'http://a:80/']}", "listed twice"},
      {"upstream: ['http://a', 'http://b']", "{urls: [..]}"},
      {"upstream: unix:app.sock", "an absolute path"},
      {"upstream: unix:/" + std::string(107, 'a'), "at most 107 bytes"},
      {"upstream: {url: 'http://a', health: {path: up}}", "must be a path"},
      {"upstream: {url: 'http://a', health: {path: '/a b'}}", "must be a path"},
      {"upstream: {url: 'http://a', tls: {server_name: a}}", "no URL is https"},
      {"upstream: {url: 'https://a', tls: {server_name: 'a:1'}}", "with no port"},
      {"upstream: {url: 'https://a', tls: {server_name: .a.test}}", "must be a host name"},
      {"upstream: {url: 'https://a', tls: {ca_file: empty.pem}}", "holds no certificate"},
      {"upstream: {url: 'https://a', tls: {ca_file: cut.pem}}", "damaged or cut short"},
      {"upstream: {url: 'https://a', tls: {ca_file: absent.pem}}", "cannot read"},
      {"upstreams: ['http://a']", "a list of maps"},
      {"upstreams: [" + item + ", " + item + "]", "is repeated"},
      {"upstreams: [{name: a b, conditions: {path: /}, url: 'http://a'}]", "letters, digits"},
      {"upstreams: [{name: a, url: 'http://a'}]", "`conditions` is missing"},
      {"upstreams: [{name: a, conditions: {}, url: 'http://a'}]", "would get every request"},
  };
  for (const auto& [text, said] : cases) {
    EXPECT_THAT(errors(text), HasSubstr(said)) << text;
    EXPECT_EQ(load(text).diagnostics.size(), 1) << errors(text);
  }
}

}  // namespace
}  // namespace penstock::config
