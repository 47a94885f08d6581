// Conditions on the client's place, browser and system.

#include <gmock/gmock.h>

#include "sample.hpp"

namespace penstock::rules {
namespace {

using profile::Trait;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

// The same rule several times, so that the index takes part.
bool meets(const Condition& condition, Sample sample, Action action = Action::deny) {
  const std::vector<Rule> rules(4, {.name = "a", .conditions = condition, .action = action});
  return !Visit(std::move(sample)).matches(RuleSet(rules)).empty();
}

Sample agent(const std::string& text) {
  return {.headers = {{"User-Agent", text}}};
}

Sample stating(Trait trait, const std::string& value) {
  return {.location = {.stated = {{trait, value}}}};
}

TEST(Versions, AreComparedInAsManyPartsAsAreWritten) {
  using enum Operator;
  const std::vector<std::tuple<Operator, Texts, bool>> cases{
      {equals, {"16"}, true},          {equals, {"15", "16.10"}, true},
      {equals, {"16.1"}, false},       {equals, {"1"}, false},
      {equals, {"16.10.2.0"}, true},   {less_than, {"100"}, true},
      {less_than, {"16"}, false},      {less_than, {"16.9"}, false},
      {at_most, {"16"}, true},         {at_most, {"16.10.1"}, false},
      {greater_than, {"16"}, false},   {greater_than, {"16.9"}, true},
      {at_least, {"16.10.2"}, true},   {at_least, {"17"}, false},
      {between, {"16.9", "16"}, true}, {between, {"16.2", "16.9"}, false},
      {starts_with, {"16.1"}, true},
  };
  for (const auto& [op, values, expected] : cases) {
    const Condition condition = is("browser_version", op, values);
    EXPECT_EQ(meets(condition, agent("curl/16.10.2")), expected) << to_string(condition.test);
  }
}

TEST(Versions, OneThatIsMissingOrAWordHasNoOrder) {
  const Sample xp = agent("Mozilla/4.0 (compatible; MSIE 6.0; Windows NT 5.1)");
  EXPECT_TRUE(meets(is("os_version", Operator::equals, {"xp"}), xp));
  EXPECT_FALSE(meets(is("os_version", Operator::less_than, {"10"}), xp));
  EXPECT_FALSE(meets(is("browser_version", Operator::less_than, {"100"}), {}));
  EXPECT_TRUE(meets(is("browser", Operator::equals, {"other"}), {}));
  EXPECT_FALSE(covers(is("os_version", Operator::at_least, {"16.10"}),
                      is("os_version", Operator::at_least, {"16.9"})));
}

TEST(Browsers, ARepeatedAgentCannotHideOneOrWinAnExemption) {
  const Sample both{.headers = {{"User-Agent", "Wget/1.21"}, {"User-Agent", "curl/8.0"}}};
  EXPECT_TRUE(meets(is("browser", Operator::equals, {"curl"}), both));
  EXPECT_FALSE(meets(is("browser", Operator::equals, {"curl"}), both, Action::bypass));
}

TEST(Locations, ANetworkHasSeveralSpellings) {
  for (const std::string text : {"13335", "AS13335", "as013335"}) {
    EXPECT_TRUE(meets(is("asn", Operator::equals, {text}), stating(Trait::asn, "13335"))) << text;
  }
  EXPECT_TRUE(meets(is("asn", Operator::between, {"AS5", "AS20"}), stating(Trait::asn, "10")));
}

TEST(Locations, AnUnknownCountryIsOutsideEveryList) {
  EXPECT_FALSE(meets(is("country", Operator::equals, {"DE"}), {}));
  EXPECT_TRUE(meets(is_not("country", Operator::equals, {"DE"}), {}));
  EXPECT_FALSE(meets(is_not("country", Operator::equals, {"de"}), stating(Trait::country, "DE")));
}

TEST(Locations, OneIsLookedUpOnceAndOnlyIfTheRestOfARuleMatches) {
  const RuleSet rules(
      std::vector<Rule>(2, {.name = "a",
                            .conditions = all({is("country", Operator::equals, {"DE"}),
                                               is("path", Operator::equals, {"/shop"})})}));
  Visit elsewhere({});
  EXPECT_THAT(elsewhere.matches(rules), IsEmpty());
  EXPECT_EQ(elsewhere.location_lookups, 0);
  Visit shop({.target = "/shop", .location = {.stated = {{Trait::country, "DE"}}}});
  EXPECT_THAT(shop.matches(rules), ElementsAre(0, 1));
  EXPECT_EQ(shop.location_lookups, 1);

  Visit next(stating(Trait::country, "JP"));
  next.show_to(shop.facts);
  EXPECT_THAT(shop.facts.values(attribute("country")), ElementsAre("JP"));
}

TEST(Locations, AValueThatCouldNeverMatchIsRefused) {
  const std::vector<std::pair<Condition, std::string>> cases{
      {is("country", Operator::equals, {"Germany"}), "two letters"},
      {is("country", Operator::equals, {"UK"}), "GB"},
      {is("continent", Operator::equals, {"US"}), "continent's code"},
      {is("asn", Operator::equals, {"Cloudflare"}), "AS13335"},
      {is("latitude", Operator::equals, {"48"}), "between"},
      {is("browser", Operator::exists), "Other"},
      {is("browser_version", Operator::less_than, {"v17"}), "not a version"},
      {is("os_version", Operator::between, {"16.10", "16.9"}), "smaller"},
  };
  for (const auto& [condition, advice] : cases) {
    EXPECT_THAT(check_test(condition.test), Optional(HasSubstr(advice)));
  }
}

}  // namespace
}  // namespace penstock::rules
