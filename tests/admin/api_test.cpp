// The guards of the admin listener, and the calls that only the dashboard makes.

#include <filesystem>
#include <fstream>
#include <tuple>

#include "admin/instance.hpp"

namespace penstock::support {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string localhost = "Host: localhost\r\n";

std::string bearer(const std::string& token) {
  return "Authorization: Bearer " + token + "\r\n";
}

TEST(Guards, OnlyTheWholeTokenOpensTheApi) {
  const Instance penstock;
  const std::string token = penstock.token();
  for (const std::string& wrong :
       {std::string(), bearer(""), bearer(token.substr(1)), bearer(token + "0"),
        bearer(std::string(token.size(), 'x')), "Authorization: Basic " + token + "\r\n"}) {
    const Message answer = penstock.send("POST /api/blocks", localhost + wrong, R"({"ip":"::/0"})");
    EXPECT_EQ(answer.status, 401) << wrong;
    EXPECT_EQ(answer.fields["WWW-Authenticate"], "Bearer");
  }
  for (const std::string& path : {"/api/status?token=" + token, std::string("/api/nothing")}) {
    EXPECT_EQ(penstock.send("GET " + path, localhost).status, 401);
  }
  EXPECT_EQ(penstock.ask("GET /api/status").at("blocks"), 0);
  EXPECT_THAT(penstock.program->errors(), Not(HasSubstr(token)));
}

TEST(Guards, ForeignHostsAndOriginsAreRefusedButProbesAreOpen) {
  const Instance penstock("admin: {address: 0, hosts: [Admin.Example]}");
  const auto status = [&](const std::string& host, const std::string& origin = "") {
    const std::string fields = "Host: " + host + "\r\n" + bearer(penstock.token()) +
                               (origin.empty() ? "" : "Origin: " + origin + "\r\n");
    const int api = penstock.send("GET /api/status", fields).status;
    EXPECT_EQ(penstock.send("GET /", fields).status, api);
    return api;
  };
  for (const char* host : {"localhost:1", "192.0.2.1", "[::1]:9180", "ADMIN.example:443"}) {
    EXPECT_EQ(status(host), 200) << host;
  }
  for (const char* host : {"other.example", "localhost.example", "a.admin.example"}) {
    EXPECT_EQ(status(host), 403) << host;
  }
  EXPECT_EQ(status("localhost:1", "http://localhost:1"), 200);
  EXPECT_EQ(status("localhost:1", "https://admin.example"), 200);
  for (const char* origin : {"http://localhost:2", "http://other.example", "null"}) {
    EXPECT_EQ(status("localhost:1", origin), 403) << origin;
  }
  for (const std::string path : {"/healthz", "/readyz", "/metrics"}) {
    EXPECT_EQ(penstock.send("GET " + path, "Host: other.example\r\n").status, 200) << path;
  }
}

TEST(Guards, TheDashboardNeedsNoTokenAndHasAStrictPolicy) {
  const Instance penstock;
  const Message page = penstock.send("GET /", localhost);
  EXPECT_EQ(page.status, 200);
  EXPECT_THAT(page.fields["Content-Security-Policy"],
              AllOf(HasSubstr("default-src 'none'"), HasSubstr("frame-ancestors 'none'"),
                    Not(HasSubstr("unsafe"))));
  EXPECT_EQ(page.fields["X-Content-Type-Options"], "nosniff");
  EXPECT_EQ(page.fields["Referrer-Policy"], "no-referrer");
  EXPECT_EQ(penstock.send("POST /", localhost).status, 405);
}

TEST(Token, AGeneratedOneIsPrivateAndLastsUntilOthersCanReadIt) {
  Instance penstock;
  const fs::path file = penstock.folder.path() + "/state/admin-token";
  const std::string first = penstock.token();
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  penstock.stop();
  penstock.start();
  EXPECT_EQ(penstock.token(), first);

  penstock.stop();
  fs::permissions(file, fs::perms::others_read, fs::perm_options::add);
  penstock.start();
  EXPECT_EQ(penstock.send("GET /api/status", localhost + bearer(first)).status, 401);
  EXPECT_EQ(penstock.call("GET /api/status").status, 200);
}

TEST(Token, TheFilesComesBeforeTheVariablesAndNeitherIsWrittenDown) {
  const std::string given(20, 'v');
  const std::string written(20, 'f');
  const Instance by_variable("", {"PENSTOCK_ADMIN_TOKEN=" + given});
  EXPECT_EQ(by_variable.send("GET /api/status", localhost + bearer(given)).status, 200);
  const Instance by_file("admin: {address: 0, token: " + written + "}",
                         {"PENSTOCK_ADMIN_TOKEN=" + given});
  EXPECT_EQ(by_file.send("GET /api/status", localhost + bearer(given)).status, 401);
  EXPECT_EQ(by_file.command({"status"}).code, 0);
  EXPECT_EQ(by_variable.token() + by_file.token(), "");
}

TEST(Token, AShortOneIsRefusedWithoutBeingShown) {
  const Folder folder;
  folder.write("penstock.yaml", "upstream: http://127.0.0.1:1\nadmin: {token: hunter2}");
  const Result result = run_to_end(folder, {{"check"}});
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.errors, AllOf(HasSubstr("16 to"), Not(HasSubstr("hunter2"))));
}

TEST(Token, WithNowhereToKeepOneTheApiIsClosedAndTrafficFlows) {
  const Instance penstock("state_dir: penstock.yaml/state");
  EXPECT_EQ(penstock.send("GET /api/status", localhost + bearer("")).status, 503);
  EXPECT_THAT(penstock.command({"status"}).errors, HasSubstr("The API is closed"));
  EXPECT_EQ(penstock.send("GET /readyz", localhost).status, 200);
  EXPECT_EQ(penstock.visit(), 200);
}

TEST(Bodies, TheyComeInAnyFramingAndAreBounded) {
  const Instance penstock;
  const std::string head = "POST /api/explain HTTP/1.1\r\n" + penstock.credentials();
  Connection client = Connection::to(penstock.admin_port);
  EXPECT_EQ(client.ask(head + chunked + "Expect: 100-continue\r\n\r\n").status, 100);
  // The second request waits behind an answer that comes from another thread.
  client.send(chunk(R"({"url":)") + chunk(R"("/"})") + last_chunk + get("/healthz"));
  EXPECT_THAT(client.read().body, HasSubstr(R"("outcome":"passed")"));
  EXPECT_EQ(client.read().body, "ok\n");

  const std::size_t too_many = 256 * 1024 + 1;
  EXPECT_EQ(client.ask(head + content_length(too_many) + "\r\n").status, 413);
  EXPECT_EQ(Connection::to(penstock.admin_port)
                .ask(head + chunked + "\r\n" + chunk(std::string(too_many, ' ')))
                .status,
            413);
}

TEST(Bodies, AReloadThatWaitsHoldsUpNothingAndMayLoseItsClient) {
  const Instance penstock;
  const std::string reload = "POST /api/reload HTTP/1.1\r\n" + penstock.credentials() + "\r\n";
  std::ofstream unfinished(penstock.folder.path() + "/penstock.yaml", std::ios::app);
  unfinished << "rules:\n" << std::flush;
  Connection patient = Connection::to(penstock.admin_port);
  Connection hasty = Connection::to(penstock.admin_port);
  patient.send(reload);
  hasty.send(reload);
  EXPECT_EQ(penstock.call("GET /api/status").status, 200);
  hasty.reset();
  EXPECT_EQ(penstock.call("GET /readyz").status, 200);
  EXPECT_FALSE(patient.has_input());

  unfinished << "- {name: all, action: deny}\n";
  unfinished.close();
  EXPECT_THAT(patient.read().body, HasSubstr(R"("added":["all"])"));
}

TEST(Calls, BadInputGetsAClearError) {
  const Instance penstock(quota_of(1));
  for (const auto& [request, body, status, words] :
       std::vector<std::tuple<std::string, std::string, int, std::string>>{
           {"POST /api/blocks", "[", 400, "JSON object"},
           {"POST /api/blocks", "{}", 400, "either"},
           {"POST /api/blocks", R"({"ip":"::1","fro":"1m"})", 400, "`fro` is unknown"},
           {"POST /api/blocks", R"({"ip":"::1","for":"0s"})", 400, "duration"},
           {"POST /api/blocks", R"({"ip":"::1","for":"367d"})", 400, "366d"},
           {"POST /api/blocks", R"({"user":"a\nb"})", 400, "control"},
           {"POST /api/blocks", R"({"ip":7})", 400, "text"},
           {"POST /api/keys/reset", R"({"rule":"quota","key":["10.0.0.0/8"]})", 400, "one client"},
           {"POST /api/explain", R"({"url":"nowhere"})", 400, "URL"},
           {"GET /api/refusals?outcome=lost", "", 400, "limited"},
           {"GET /api/clients?limit=0", "", 400, "1 to 1000"},
           {"GET /api/quotas", "", 400, "give"},
           {"GET /api/reload", "", 405, "POST"},
           {"GET /api/nothing", "", 404, "no such"}}) {
    const Message answer = penstock.call(request, body);
    EXPECT_EQ(answer.status, status) << request << body;
    EXPECT_THAT(answer.body, HasSubstr(words));
  }
}

TEST(Calls, ANoisyClientCanBeFoundAndItsRefusalsFiltered) {
  const Instance penstock(
      "rules:\n- {name: trial, action: deny, dry_run: true}\n"
      "- {name: quota, limit: 2, interval: 30d, strategy: token_bucket}\n");
  for (int i = 0; i < 5; ++i) {
    penstock.visit("127.0.0.7", "/" + std::to_string(i) + "?q=private", "User-Agent: \xff\r\n");
  }
  penstock.visit("127.0.0.8");
  wait_until("the counts",
             [&] { return penstock.ask("GET /api/rules").at_pointer("/rules/0/would_stop") == 6; });
  EXPECT_EQ(penstock.ask("GET /api/rules").at_pointer("/rules/1/stopped"), 3);
  EXPECT_EQ(penstock.ask("GET /api/clients?limit=1").at("clients"),
            boost::json::parse(R"([{"ip":"127.0.0.7","user":null,"requests":5,"stopped":3,
                                    "rule":"quota","blocked":false}])"));
  const auto refusals = [&](const std::string& query) {
    return penstock.ask("GET /api/refusals?" + query).at("refusals").as_array().size();
  };
  EXPECT_EQ(refusals("ip=127.0.0.0%2F29&rule=quota&outcome=limited"), 3);
  EXPECT_EQ(refusals("path=/4"), 1);
  EXPECT_EQ(refusals("ip=127.0.0.8"), 0);
  EXPECT_THAT(penstock.call("GET /api/refusals").body, Not(HasSubstr("private")));

  penstock.ask("POST /api/blocks", R"({"ip":"127.0.0.0/29"})");
  const auto client = penstock.ask("GET /api/quotas?ip=127.0.0.7");
  EXPECT_EQ(client.at_pointer("/quotas/0/remaining"), 0);
  EXPECT_EQ(client.at_pointer("/blocks/0/name"), "127.0.0.0/29");
  EXPECT_EQ(penstock.ask("GET /api/quotas?ip=2001:db8::7").at("ip"), "2001:db8::/64");
  EXPECT_TRUE(penstock.ask("GET /api/quotas?ip=127.0.0.8").at("blocks").as_array().empty());
}

TEST(Trials, TheyChargeNothingAndChangeNothing) {
  const Instance penstock(quota_of(3));
  penstock.visit("127.0.0.7");
  penstock.visit("127.0.0.7");
  wait_until("the counts",
             [&] { return penstock.ask("GET /api/status").at_pointer("/outcomes/passed") == 2; });
  const auto explained = penstock.ask("POST /api/explain", R"({"url":"/","ip":"127.0.0.7"})");
  EXPECT_EQ(explained.at_pointer("/verdict/remaining"), 2);
  const auto previewed =
      penstock.ask("POST /api/preview", R"({"draft":"{name: all, action: deny, priority: -1}"})");
  EXPECT_EQ(previewed.at_pointer("/report/comparison/newly_stopped"), 2);
  EXPECT_EQ(penstock.ask("POST /api/preview", R"({"draft":"{nmae: a}"})").at("ok"), false);
  EXPECT_EQ(penstock.visit("127.0.0.7"), 200);
  EXPECT_EQ(penstock.visit("127.0.0.7"), 429);
}

TEST(Trials, TheyAndTheListsMayBeUnderWayAtAReloadAndAtTheEnd) {
  const Instance penstock(quota_of(1));
  penstock.visit();
  penstock.visit();
  const std::string draft = R"({"draft":"{name: all, action: deny}"})";
  const std::string head = " HTTP/1.1\r\n" + penstock.credentials();
  const std::string preview =
      "POST /api/preview" + head + content_length(draft.size()) + "\r\n" + draft;
  const auto send_all = [&] {
    std::vector<Connection> clients;
    for (const std::string& request :
         {"GET /api/clients" + head + "\r\n", "GET /api/refusals" + head + "\r\n", preview}) {
      clients.emplace_back(Connection::to(penstock.admin_port)).send(request);
    }
    return clients;
  };
  std::vector<Connection> clients = send_all();
  penstock.ask("POST /api/reload");
  for (Connection& client : clients) {
    EXPECT_EQ(client.read().status, 200);
  }
  // The instance checks that it ends cleanly.
  send_all();
}

TEST(Trials, TheEndOfALongListCountsInThemAndInAReload) {
  const auto rules = [](const std::string& last) {
    std::string paths;
    for (int i = 0; i < 1500; ++i) {
      paths += "/" + std::to_string(i) + ", ";
    }
    return "rules: [{name: list, action: deny, conditions: {path: [" + paths + last +
           "], method: GET}}]";
  };
  const Instance penstock(rules("/last"));
  EXPECT_EQ(penstock.ask("POST /api/explain", R"({"url":"/last"})").at_pointer("/verdict/rule"),
            "list");
  penstock.configure(rules("/other"));
  EXPECT_THAT(penstock.command({"reload"}).output, HasSubstr("changed  list: conditions\n"));
}

TEST(Trials, NoSecretOfTheConfigIsShown) {
  const Instance penstock(R"(rules:
- {name: a, action: bypass, conditions: {header.X-Pass: sesame-written}}
- {name: b, action: bypass, conditions: {path: "/${WORD}"}}
- {name: c, action: redirect, location: "https://example.com/${WORD}"}
)",
                          {"WORD=sesame-given"});
  for (const Message& answer :
       {penstock.call("GET /api/rules"), penstock.call("POST /api/explain", R"({"url":"/"})")}) {
    EXPECT_THAT(answer.body, AllOf(HasSubstr("(hidden)"), Not(HasSubstr("sesame"))));
  }
  const Message preview = penstock.call(
      "POST /api/preview", R"({"draft":"{name: d, action: deny, conditions: {path: '${WORD}'}}"})");
  EXPECT_THAT(preview.body, AllOf(HasSubstr(R"("ok":false)"), Not(HasSubstr("sesame"))));
}

}  // namespace
}  // namespace penstock::support
