// Conditions and keys made of a client's place, its browser or a list.

#include <sys/inotify.h>
#include <unistd.h>

#include <filesystem>

#include "profile/databases.hpp"
#include "support/fixture.hpp"

namespace penstock::support {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

const std::string munich = "127.0.1.1";
const std::string japan = "127.0.2.1";
const std::string nowhere = "127.0.0.1";

using Tests = std::vector<std::pair<std::string, std::string>>;

std::string deny(const std::string& conditions) {
  return "rules:\n- {name: a, action: deny, conditions: {" + conditions + "}}\n";
}

// For each attribute, a rule that denies the path of its name if the test holds.
std::string deny_each(const Tests& tests) {
  std::string rules = "rules:\n";
  for (const auto& [name, test] : tests) {
    rules.append("- {name: ").append(name).append(", action: deny, conditions: {path: /");
    rules.append(name).append(", ").append(name).append(": ").append(test).append("}}\n");
  }
  return rules;
}

std::string agent(const std::string& text) {
  return "User-Agent: " + text + "\r\n";
}

class Attributes : public ProxyTest {
 protected:
  void serve(const std::string& settings) {
    start(settings);
    upstream.serve_all();
  }

  int status_from(const std::string& address, const std::string& request = get()) const {
    return connect(address).ask(request).status;
  }

  void await_log(const std::string& text) const {
    wait_until(text, [&] { return penstock->errors().find(text) != std::string::npos; });
  }

  void replace(const std::string& name, const std::string& text) const {
    folder.write("draft", text);
    fs::rename(folder.path() + "/draft", folder.path() + "/" + name);
  }

  Result run(const std::string& settings, std::vector<std::string> arguments) const {
    folder.write("penstock.yaml", "upstream: " + upstream.url() + "\n" + settings);
    return run_to_end(folder, {.arguments = std::move(arguments)});
  }
};

class Locations : public Attributes {
 protected:
  Locations() { make_databases(folder.path()); }

  const std::string city = "GeoLite2-City.mmdb";
};

TEST_F(Locations, EachAttributeCanDeny) {
  const Tests tests{{"country", "[FR, de]"},
                    {"continent", "EU"},
                    {"state", "Bavaria"},
                    {"city", "munich"},
                    {"postal_code", "{starts_with: 80}"},
                    {"latitude", "{between: [47, 49.5]}"},
                    {"longitude", "{greater_than: -0.5}"},
                    {"time_zone", "Europe/Berlin"},
                    {"asn", "AS64496"},
                    {"as_org", "{contains: hosting}"},
                    {"isp", "Example Mobile"},
                    {"connection_type", "Cellular"}};
  serve("geoip: [GeoLite2-City.mmdb, GeoLite2-ASN.mmdb, Enterprise.mmdb]\n" + deny_each(tests));
  for (const auto& [name, test] : tests) {
    EXPECT_EQ(status_from(munich, get("/" + name)), 403) << name;
    EXPECT_EQ(status_from(japan, get("/" + name)), 200) << name;
    EXPECT_EQ(status_from(nowhere, get("/" + name)), 200) << name;
  }
}

TEST_F(Locations, ALimitCountsByPlaceAndSkipsUnknownAddresses) {
  serve("geoip: " + city + "\n" + quota_of(1, "state"));
  EXPECT_EQ(status_from(munich), 200);
  EXPECT_EQ(status_from("127.0.1.2"), 429);
  EXPECT_EQ(status_from(nowhere), 200);
  EXPECT_EQ(status_from(nowhere), 200);
}

TEST_F(Locations, ADamagedDatabaseChangesNothingAndASoundOneIsTakenUp) {
  serve("geoip: " + city + "\n" + deny("country: DE"));
  // In place, where it would reach a process that had mapped the file.
  folder.write(city, "");
  EXPECT_EQ(status_from(munich), 403);
  await_log("the old config stays");
  EXPECT_THAT(penstock->errors(), HasSubstr(city + ": it is not a MaxMind DB file"));
  EXPECT_EQ(status_from(munich), 403);

  replace(city, folder.read("GeoLite2-ASN.mmdb"));
  await_log("uses `country`, but no database has it");
  EXPECT_EQ(status_from(munich), 403);

  replace(city, folder.read("GeoLite2-Country.mmdb"));
  await_log("reloaded");
  EXPECT_EQ(status_from(munich), 200);
  EXPECT_EQ(status_from("127.0.3.1"), 403);
}

TEST_F(Locations, AReloadDoesNotReadAnUnchangedDatabaseAgain) {
  folder.write("countries.txt", "DE\n");
  serve("geoip: " + city + "\n" + deny("country: {in_file: countries.txt}"));
  const Descriptor reads(inotify_init1(IN_NONBLOCK));
  ASSERT_GE(inotify_add_watch(reads.get(), (folder.path() + "/" + city).c_str(), IN_ACCESS), 0);
  replace("countries.txt", "JP\n");
  await_log("reloaded");
  EXPECT_EQ(status_from(japan), 403);
  inotify_event event{};
  EXPECT_EQ(read(reads.get(), &event, sizeof event), -1);
}

TEST_F(Locations, CheckWantsADatabaseThatHasTheAttribute) {
  const Result none = run(quota_of(1, "asn"), {"check"});
  EXPECT_EQ(none.code, 1);
  EXPECT_THAT(none.errors, HasSubstr("name an ASN or ISP database"));
  EXPECT_THAT(run("geoip: GeoLite2-Country.mmdb\n" + deny("city: Munich"), {"check"}).errors,
              HasSubstr("uses `city`, but no database has it"));
  EXPECT_THAT(run("geoip: absent.mmdb\n", {"check"}).errors,
              HasSubstr("absent.mmdb: No such file"));
}

TEST_F(Locations, RuleTestsAndExplainUseDatabasesOrAStatedPlace) {
  const std::string settings = "geoip: [absent.mmdb, " + city + "]\n" + deny("country: DE");
  folder.write("places.yaml", R"(config: penstock.yaml
tests:
- name: places
  steps:
  - {request: {ip: 127.0.1.1}, expect: {outcome: denied}}
  - {request: {country: DE}, expect: {outcome: denied}}
  - {request: {}, expect: {outcome: passed}}
  - {request: {ip: 127.0.1.1, country: JP}, expect: {outcome: passed}}
)");
  EXPECT_THAT(run(settings, {"test", "places.yaml"}).output, HasSubstr("1 passed, 0 failed"));
  EXPECT_THAT(run(settings, {"explain", "GET", "http://localhost/", "--ip", japan}).output,
              HasSubstr("the request has \"JP\""));
}

TEST_F(Attributes, TheBrowserAndTheSystemCanDeny) {
  const Tests tests{{"browser", "Chrome"},
                    {"browser_version", "{less_than: 100}"},
                    {"os", "Windows"},
                    {"os_version", "10"}};
  const std::string chrome = agent(
      "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
      "Chrome/99.0.4844.51 Safari/537.36");
  const std::string firefox =
      agent("Mozilla/5.0 (Android 13; Mobile; rv:120.0) Gecko/120.0 Firefox/120.0");
  serve(deny_each(tests));
  for (const auto& [name, test] : tests) {
    EXPECT_EQ(status_from(nowhere, get("/" + name, chrome)), 403) << name;
    EXPECT_EQ(status_from(nowhere, get("/" + name, firefox)), 200) << name;
    EXPECT_EQ(status_from(nowhere, get("/" + name)), 200) << name;
  }
}

TEST_F(Attributes, ALimitCountsByBrowser) {
  serve(quota_of(1, "browser"));
  EXPECT_EQ(status_from(nowhere, get("/", agent("curl/7.88.1"))), 200);
  EXPECT_EQ(status_from(japan, get("/", agent("curl/8.5.0"))), 429);
  EXPECT_EQ(status_from(nowhere, get("/", agent("Wget/1.21"))), 200);
}

TEST_F(Locations, ListsWorkAsTheyArePublished) {
  folder.write("networks.txt", "\xef\xbb\xbf; Networks\r\n\r\nAS64511;x\r\nAS64496 # Example\r\n");
  folder.write("ranges.txt", "# Ranges\r\n192.0.2.0/24 ; SBL1\r\n  127.0.2.0/24\t;SBL2");
  serve("geoip: GeoLite2-ASN.mmdb\n" +
        deny("any: {asn: {in_file: networks.txt}, ip: {in_file: ranges.txt}}"));
  EXPECT_EQ(status_from(munich), 403);
  EXPECT_EQ(status_from(japan), 403);
  EXPECT_EQ(status_from(nowhere), 200);
}

TEST_F(Attributes, AListWithABadLineIsRefusedAndACorrectedOneIsTakenUp) {
  folder.write("ranges.txt", munich + "\n");
  serve(deny("ip: {in_file: ranges.txt}"));
  replace("ranges.txt", japan + "\n10.0.0.0/33\n");
  await_log("the old config stays");
  EXPECT_THAT(penstock->errors(), HasSubstr("ranges.txt:2:1"));
  EXPECT_EQ(status_from(munich), 403);
  EXPECT_EQ(status_from(japan), 200);

  replace("ranges.txt", japan + "\n");
  await_log("reloaded");
  EXPECT_EQ(status_from(munich), 200);
  EXPECT_EQ(status_from(japan), 403);
}

}  // namespace
}  // namespace penstock::support
