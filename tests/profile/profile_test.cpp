#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include <gmock/gmock.h>
#include <yaml-cpp/yaml.h>

#include "penstock/profile/agent.hpp"
#include "penstock/profile/location.hpp"
#include "profile/databases.hpp"

namespace penstock::profile {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string read(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

Locator locator_of(const fs::path& folder, std::initializer_list<std::string> names) {
  Locator locator;
  for (const std::string& name : names) {
    locator.databases.push_back(std::make_shared<Database>(read(folder / (name + ".mmdb"))));
  }
  return locator;
}

// Every value of every trait, in order.
std::vector<std::string> describe(const Locator& locator, std::string_view address) {
  base::TextStore store;
  std::vector<std::string_view> values;
  for (int trait = 0; trait <= static_cast<int>(Trait::connection_type); ++trait) {
    locator.find(static_cast<Trait>(trait), http::Address::parse(address).value_or(http::Address{}),
                 store, values);
  }
  return {values.begin(), values.end()};
}

std::string refusal_of(std::string_view bytes) {
  try {
    const Locator locator{{std::make_shared<Database>(bytes)}, {}};
    describe(locator, "127.0.1.1");
  } catch (const UnfitDatabase& error) {
    return error.what();
  }
  return "";
}

class Location : public testing::Test {
 protected:
  void SetUp() override { make_databases(folder); }
  void TearDown() override { fs::remove_all(folder); }

  const fs::path folder = testing::TempDir() + "penstock-geoip-" + std::to_string(getpid());
};

TEST_F(Location, EachTraitComesFromTheFirstDatabaseThatKnowsIt) {
  const Locator all =
      locator_of(folder, {"GeoLite2-ASN", "GeoLite2-City", "GeoLite2-Country", "Enterprise"});
  EXPECT_THAT(
      describe(all, "127.0.1.9"),
      ElementsAre("DE", "EU", "BY", "Bavaria", "Munich", "80331", "48.1374", "11.5755",
                  "Europe/Berlin", "64496", "Example Hosting", "Example Mobile", "Cellular"));
  EXPECT_THAT(describe(all, "127.0.3.1"), ElementsAre("DE", "EU"));
  EXPECT_THAT(describe(all, "::ffff:127.0.2.1"), ElementsAre("JP", "AS"));
  EXPECT_THAT(describe(all, "2001:db8::1"), ElementsAre("JP", "AS"));
  EXPECT_THAT(describe(all, "192.0.2.1"), IsEmpty());

  const Locator countries = locator_of(folder, {"GeoLite2-Country"});
  EXPECT_TRUE(countries.has(Trait::continent));
  EXPECT_FALSE(countries.has(Trait::city));
}

TEST_F(Location, ADamagedOrUnrelatedDatabaseIsRefused) {
  const std::string whole = read(folder / "GeoLite2-City.mmdb");
  const auto zeroed = [&](std::size_t at) { return std::string(whole).replace(at, 24, 24, '\0'); };
  EXPECT_EQ(refusal_of(whole), "");
  EXPECT_THAT(refusal_of(""), HasSubstr("not a MaxMind DB"));
  EXPECT_THAT(refusal_of("<html>Not found</html>"), HasSubstr("not a MaxMind DB"));
  EXPECT_THAT(refusal_of(whole.substr(0, whole.size() - 20)), HasSubstr("cut short"));
  EXPECT_THAT(refusal_of(zeroed(60)), HasSubstr("index is damaged"));
  EXPECT_THAT(refusal_of(zeroed(whole.find("Munich"))), HasSubstr("data is damaged"));
  EXPECT_THAT(refusal_of(read(folder / "Unrelated.mmdb")), HasSubstr("no locations"));

  // Not every wrong byte can be noticed, but none may crash.
  std::size_t refused = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string bytes = whole;
    bytes[at] = static_cast<char>(~bytes[at]);
    refused += refusal_of(bytes).empty() ? 0U : 1U;
  }
  EXPECT_GT(refused, whole.size() / 2);
}

TEST(MaxMindTestData, EveryKindOfDatabaseIsRead) {
  const fs::path folder = PENSTOCK_SOURCE_DIR "/../shared/data/geoip";
  if (!fs::exists(folder)) {
    GTEST_SKIP() << "no " << folder;
  }
  const auto in = [&](const std::string& name, std::string_view address) {
    return describe(locator_of(folder, {name + "-Test"}), address);
  };
  EXPECT_THAT(in("GeoIP2-City", "216.160.83.56"),
              ElementsAre("US", "NA", "WA", "Washington", "Milton", "98354", "47.2513", "-122.3149",
                          "America/Los_Angeles"));
  EXPECT_THAT(in("GeoLite2-Country", "2001:218::1"), ElementsAre("JP", "AS"));
  EXPECT_THAT(in("GeoLite2-ASN", "1.128.0.1"), ElementsAre("1221", "Telstra Pty Ltd"));
  EXPECT_THAT(in("GeoIP2-ISP", "1.128.0.1"),
              ElementsAre("1221", "Telstra Pty Ltd", "Telstra Internet"));
  EXPECT_THAT(in("GeoIP2-Connection-Type", "216.160.83.56"), ElementsAre("Corporate"));
}

std::string describe(const Product& product) {
  return product.name + "/" + product.version;
}

void expect_agreement(const std::string& file, Product Agent::*product) {
  const fs::path path = fs::path(PENSTOCK_UAP_CORE) / file;
  if (!fs::exists(path)) {
    GTEST_SKIP() << "no " << path;
  }
  const YAML::Node cases = YAML::LoadFile(path)["test_cases"];
  EXPECT_GT(cases.size(), 0);
  for (const YAML::Node& each : cases) {
    Product expected{each["family"].Scalar(), ""};
    for (const char* part : {"major", "minor", "patch"}) {
      if (each[part].Scalar().empty()) {
        break;
      }
      expected.version += (expected.version.empty() ? "" : ".") + each[part].Scalar();
    }
    const std::string agent = each["user_agent_string"].Scalar();
    EXPECT_EQ(describe(identify_agent(agent).*product), describe(expected)) << agent;
  }
}

TEST(Agents, BrowsersAreThoseOfUapCoresOwnCases) {
  expect_agreement("tests/test_ua.yaml", &Agent::browser);
}

TEST(Agents, SystemsAreThoseOfUapCoresOwnCases) {
  expect_agreement("tests/test_os.yaml", &Agent::os);
}

TEST(Agents, AnUnknownOneIsOther) {
  for (const std::string& text :
       {std::string(), std::string("\xff\xfe"), std::string(60000, '(')}) {
    EXPECT_EQ(describe(identify_agent(text).browser), "Other/");
    EXPECT_EQ(describe(identify_agent(text).os), "Other/");
  }
}

TEST(Agents, AnswersStayRightWhenThereAreMoreAgentsThanAreRemembered) {
  for (int i = 0; i < 6000; ++i) {
    for (const int number : {i, i / 2, 7}) {
      const std::string version = "8." + std::to_string(number);
      ASSERT_EQ(describe(identify_agent("curl/" + version).browser), "curl/" + version);
    }
  }
}

}  // namespace
}  // namespace penstock::profile
