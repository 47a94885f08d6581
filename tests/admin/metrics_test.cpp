// What Prometheus finds at /metrics.

#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>

#include "support/fixture.hpp"
#include "support/waiting.hpp"

namespace penstock::support {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string admin_setting = "admin: 127.0.0.1:0\n";
const std::string slowly = "strategy: token_bucket, interval: 300d, ";

std::set<std::string> metrics_named_in(const std::string& text, const std::string& before = "") {
  std::set<std::string> names;
  for (std::size_t at = 0; (at = text.find(before + "penstock_", at)) != std::string::npos;) {
    const std::size_t from = at + before.size();
    at = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", from);
    names.insert(text.substr(from, at - from));
  }
  return names;
}

std::string source_file(const std::string& path) {
  std::ifstream file(PENSTOCK_SOURCE_DIR "/" + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

class Metrics : public ProxyTest {
 protected:
  Message scrape() const {
    const std::string marker = "admin at 127.0.0.1:";
    const std::string log = penstock->errors();
    const int port = std::stoi(log.substr(log.find(marker) + marker.size()));
    return Connection::to(static_cast<std::uint16_t>(port)).ask(get("/metrics"));
  }

  // A client may have its answer just before the request is counted.
  void await(const std::string& sample) const {
    wait_until(sample,
               [&] { return scrape().body.find('\n' + sample + '\n') != std::string::npos; });
  }

  void reload_with(const std::string& from, const std::string& to) const {
    std::string config = folder.read("test.yaml");
    folder.write("test.yaml", config.replace(config.find(from), from.size(), to));
    penstock->signal(SIGHUP);
  }

  // With every metric that only some configs have.
  void start_with_everything() {
    const std::string store = "redis" + absent.url().substr(std::string_view("http").size());
    start(admin_setting + "state_dir: state\nstore: {redis: '" + store + R"('}
identity: {jwt: {secret: 0f3a9c1e7b5d24680f3a9c1e7b5d2468aa55}}
rules:
  - {name: trial, action: deny, dry_run: true}
  - {name: 'say "hi" \ é', limit: 5, interval: 1m, limit_by: user_id}
)");
    pass(get("/", "Authorization: Bearer nonsense\r\n"));
    await(R"(penstock_auth_failures_total{reason="malformed"} 1)");
  }

  // It never listens.
  Upstream absent;
};

TEST_F(Metrics, PromtoolFindsNothingWrong) {
  start_with_everything();
  const Message reply = scrape();
  EXPECT_THAT(reply.fields["Content-Type"], HasSubstr("text/plain; version=0.0.4"));
  folder.write("metrics", reply.body);
  const int status = std::system(("promtool check metrics <" + folder.path() + "/metrics").c_str());
  if (WEXITSTATUS(status) == 127) {
    GTEST_SKIP() << "promtool is not installed";
  }
  EXPECT_EQ(status, 0);
}

TEST_F(Metrics, TheDocsNameThemAllAndTheAlertsNameNoOthers) {
  start_with_everything();
  const auto served = metrics_named_in(scrape().body, "# TYPE ");
  EXPECT_EQ(metrics_named_in(source_file("docs/metrics.md")), served);
  EXPECT_THAT(metrics_named_in(source_file("config/prometheus/alerts.yaml")),
              testing::AllOf(Not(testing::IsEmpty()), testing::IsSubsetOf(served)));
}

TEST_F(Metrics, RequestsOfAllWorkersAreCountedAndNoClientIsRevealed) {
  start(admin_setting + "workers: 3\n" + quota_of(2));
  upstream.serve_all();
  std::vector<Connection> clients;
  for (int i = 0; i < 5; ++i) {
    clients.emplace_back(connect("127.0.0.77")).ask(get("/private"));
  }
  await(R"(penstock_rule_matches_total{rule="quota",outcome="limited"} 3)");
  await(R"(penstock_rule_matches_total{rule="quota",outcome="passed"} 2)");
  await(R"(penstock_requests_total{outcome="limited"} 3)");
  await(R"(penstock_responses_total{class="2xx"} 2)");
  await("penstock_request_duration_seconds_count 5");
  await("penstock_upstream_duration_seconds_count 2");
  await("penstock_connections 5");
  await("penstock_keys 1");
  await("penstock_build_info{version=\"" PENSTOCK_VERSION "\"} 1");
  EXPECT_THAT(scrape().body, Not(testing::AnyOf(HasSubstr("127.0.0.77"), HasSubstr("private"))));
}

TEST_F(Metrics, AReloadKeepsCountsByNameAndARefusedOneShows) {
  start(admin_setting + "rules:\n  - {name: first, " + slowly + "limit: 9, continue: true}\n" +
        "  - {name: kept, action: deny}\n");
  connect().ask(get());
  await(R"(penstock_rule_matches_total{rule="first",outcome="passed"} 1)");

  reload_with("name: first", "name: other");
  await(R"(penstock_rule_matches_total{rule="other",outcome="passed"} 0)");
  await(R"(penstock_rule_matches_total{rule="kept",outcome="denied"} 1)");
  await("penstock_config_last_reload_successful 1");
  EXPECT_THAT(scrape().body, Not(HasSubstr("\"first\"")));

  reload_with("action: deny", "action: nonsense");
  await("penstock_config_last_reload_successful 0");
}

TEST_F(Metrics, AnUpstreamsPlacesAndItsQueueShow) {
  start(admin_setting + "upstreams: [{name: api, conditions: {path: /api}, url: '" +
        upstream.url() + "', max_concurrency: 1, queue: {timeout: 1m}}]\n");
  const Exchange held = begin(get("/api"));
  const Connection waiting = connect();
  waiting.send(get("/api"));
  await(R"(penstock_upstream_queued_requests{upstream="api"} 1)");
  await(R"(penstock_upstream_requests{upstream="api"} 1)");
  await(R"(penstock_upstream_concurrency_limit{upstream="api"} 1)");
  await(R"(penstock_upstream_requests{upstream=""} 0)");
}

TEST_F(Metrics, ALimitsQueueShowsAndSoDoesAClientThatGivesUp) {
  start(admin_setting +
        "rules: [{name: one, strategy: concurrency, limit: 1, queue: {limit: 1, timeout: 1m}}]\n");
  const Exchange held = begin(get());
  Connection waiting = connect();
  waiting.send(get());
  await("penstock_limit_queued_requests 1");
  waiting.reset();
  await(R"(penstock_rule_matches_total{rule="one",outcome="limited"} 1)");
  await(R"(penstock_responses_total{class="none"} 1)");
  await("penstock_limit_queued_requests 0");
}

TEST_F(Metrics, AnUpstreamThatIsDownShows) {
  start_alone(admin_setting + "upstream: {urls: ['" + absent.url() + "', '" + upstream.url() +
              "']}\n");
  EXPECT_EQ(connect().ask(get()).status, 502);
  await("penstock_upstream_failures_total 1");
  await("penstock_upstream_duration_seconds_count 0");
  EXPECT_THAT(scrape().body, testing::ContainsRegex("endpoint_up[^ ]+ 0\n"));
}

TEST_F(Metrics, AStoreThatIsDownAndSnapshotsThatFailShow) {
  start_with_everything();
  await("penstock_store_up 0");
  await("penstock_snapshot_successful 1");
  EXPECT_EQ(penstock->stop(), 0);

  std::filesystem::remove_all(folder.path() + "/state");
  folder.write("state", "a file, where a folder should be");
  start(
      "admin: {address: '127.0.0.1:0', token: 0f3a9c1e7b5d24680f3a9c1e7b5d2468}\n"
      "state_dir: state\n" +
      quota_of(1));
  pass(get());
  await("penstock_snapshot_successful 0");
}

TEST_F(Metrics, EachLineThatTheLogLosesIsCounted) {
  start(admin_setting + "log: {access: /dev/full}\nrules: [{name: all, action: deny}]\n");
  Connection client = connect();
  for (int i = 0; i < 20; ++i) {
    client.ask(get());
  }
  await(R"(penstock_dropped_log_lines_total{log="access"} 20)");
}

}  // namespace
}  // namespace penstock::support
