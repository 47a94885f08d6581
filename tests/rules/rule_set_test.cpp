#include <random>

#include <gmock/gmock.h>

#include "rules/sample.hpp"

namespace penstock::rules {
namespace {

using enum Operator;
using testing::ElementsAre;
using testing::IsEmpty;

// Draws from few words, so that rules and requests meet often.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t bound) { return random_() % bound; }
  std::string pick(const Texts& choices) { return choices[below(choices.size())]; }

  std::string word(std::size_t longest = 2) {
    std::string text(1 + below(longest), ' ');
    for (char& c : text) {
      c = "abcB"[below(4)];
    }
    return text;
  }

  Sample sample() {
    Sample sample{.method = pick({"GET", "HEAD", "POST", "put"}),
                  .headers = {{"Host", word() + pick({"", "."})}},
                  .ip = pick({"10.0.65.1", "10.0.97.1", "10.1.0.1", "2001:db8::1"}),
                  .user = pick({"", word()}),
                  .claims = R"({"r":[")" + word() + R"(",")" + word() + R"("]})"};
    sample.target = path() + pick({"", "", "/", ";a", "/%61"}) + '?';
    for (std::size_t count = below(3); count > 0; --count) {
      sample.target += pick({"q=", "a=", "n="}) + pick({word(), word(), "1", "2"}) + '&';
      sample.headers.emplace_back("X-A", word());
    }
    return sample;
  }

  Condition condition(int depth = 2) {
    if (depth == 0 || below(2) == 0) {
      Condition leaf = test();
      leaf.test.negated = below(8) == 0;
      leaf.test.case_sensitive = below(4) == 0;
      return check_test(leaf.test) ? condition(depth) : leaf;
    }
    if (below(6) == 0) {
      return negation(condition(depth - 1));
    }
    Condition group = below(3) == 0 ? any({}) : all({});
    for (std::size_t count = 1 + below(3); count > 0; --count) {
      group.children.push_back(condition(depth - 1));
    }
    return group;
  }

 private:
  std::string path() { return pick({"/", '/' + word(), '/' + word(1) + '/' + word(1)}); }

  Condition test() {
    const std::string name = pick({"path", "path", "path", "host", "method", "ip", "header.X-A",
                                   "query.q", "query.n", "query_keys", "user_id", "claim.r"});
    if (name == "ip") {
      return is(name, equals, {pick({"10.0.65.0/24", "10.0.64.0/18", "10.1.0.1", "::/0"})});
    }
    if (name == "query.n") {
      return is(name, std::array{less_than, at_least, equals}[below(3)], {pick({"1", "2"})});
    }
    Condition leaf = is(name, std::array{equals, equals, starts_with, ends_with, contains, glob,
                                         regex, exists}[below(8)]);
    for (std::size_t count = leaf.test.op == exists ? 0 : 1 + below(2); count > 0; --count) {
      leaf.test.values.push_back(value(name, leaf.test.op));
    }
    return leaf;
  }

  std::string value(const std::string& name, Operator op) {
    std::string text = name == "path" ? path() + pick({"", "/"}) : word();
    if (name == "method") {
      text = pick({"GET", "get", "HEAD", "POST", "P", "T"});
    }
    if (op == glob) {
      text.insert(below(text.size() + 1), pick({"", "*", "**", "/**/"}));
    } else if (op == regex) {
      text = pick({"^", "^", ""}) + text + pick({"", "$", "?", "*c", "|c", "(a|b)", "[^a]"});
    }
    return text;
  }

  std::mt19937 random_;
};

std::vector<std::size_t> matches_one_by_one(const RuleSet& rules, Facts& facts) {
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; position < rules.rules().size(); ++position) {
    if (rules.why_not(position, facts) == nullptr) {
      positions.push_back(position);
    }
  }
  return positions;
}

TEST(RuleSet, OrdersByPriorityThenByFileAndDropsDisabledRules) {
  const RuleSet rules({{.name = "c", .priority = 5},
                       {.name = "off", .enabled = false},
                       {.name = "d", .priority = 5},
                       {.name = "a", .priority = -1},
                       {.name = "b"}});
  std::string order;
  for (const std::size_t position : Visit({}).matches(rules)) {
    order += rules.rules()[position].name;
  }
  EXPECT_EQ(order, "abcd");
  EXPECT_THAT(Visit({}).matches(RuleSet(std::vector<Rule>{})), IsEmpty());
}

TEST(RuleSet, NamesTheTestThatFailed) {
  const RuleSet rules({{.conditions = all({is("method", equals, {"GET"}),
                                           negation(is("path", starts_with, {"/a"}))})}});
  const auto why_not = [&](const Sample& sample) {
    Visit visit(sample);
    const auto* failed = rules.why_not(0, visit.facts);
    return failed == nullptr ? "" : to_string(*failed);
  };
  EXPECT_EQ(why_not({"/b", "POST"}), "method equals GET");
  EXPECT_EQ(why_not({"/a"}), "path not_starts_with /a");
  EXPECT_EQ(why_not({"/b"}), "");
}

TEST(RuleSet, AsksForTheIdentityOnlyIfTheRestOfARuleMatches) {
  std::vector<Rule> list;
  for (const char* user : {"a", "b", "c", "d"}) {
    list.push_back({.conditions = all({is("user_id", equals, {user}),
                                       all({is("claim.x", exists), is("path", regex, {"api"})})})});
  }
  Visit visit({.target = "/about", .user = "a"});
  EXPECT_THAT(visit.matches(RuleSet(list)), IsEmpty());
  EXPECT_EQ(visit.identity_lookups, 0);
}

TEST(RuleSet, AsksForTheIdentityOnlyIfNoEarlierRuleDecides) {
  std::vector<Rule> list{{.conditions = is("path", equals, {"/health"})}};
  for (const char* user : {"a", "b", "c", "d"}) {
    list.push_back({.conditions = is("user_id", equals, {user})});
  }
  const RuleSet rules(list);
  Visit visit({.target = "/health", .user = "c"});
  visit.matcher.start(rules, visit.facts);
  EXPECT_EQ(visit.matcher.next(), 0U);
  EXPECT_EQ(visit.identity_lookups, 0);
  EXPECT_EQ(visit.matcher.next(), 3U);
  EXPECT_EQ(visit.matcher.next(), std::nullopt);
}

TEST(RuleSet, TheIndexFindsWhatTryingEachRuleFinds) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    Generator generate(seed);
    std::vector<Rule> list(1 + generate.below(150));
    for (Rule& rule : list) {
      rule.conditions = generate.condition();
      rule.priority = static_cast<std::int64_t>(generate.below(5));
      rule.action = generate.below(4) == 0 ? Action::bypass : Action::deny;
    }
    const RuleSet rules(list);
    for (int request = 0; request < 100; ++request) {
      Visit visit(generate.sample());
      ASSERT_EQ(visit.matches(rules), matches_one_by_one(rules, visit.facts))
          << "seed " << seed << ", request " << request;
    }
  }
}

TEST(RuleSet, ListsOfTextsAgreeWithPlainSearching) {
  using Search = bool (*)(std::string_view, std::string_view);
  const std::vector<std::pair<Operator, Search>> searches{
      {equals, [](std::string_view text, std::string_view value) { return text == value; }},
      {starts_with, [](auto text, auto value) { return text.starts_with(value); }},
      {ends_with, [](auto text, auto value) { return text.ends_with(value); }},
      {contains, [](auto text, auto value) { return text.find(value) != text.npos; }}};
  Generator generate(1);
  for (int round = 0; round < 200; ++round) {
    Texts values(1 + generate.below(40));
    std::generate(values.begin(), values.end(), [&] { return generate.word(9); });
    const auto [op, search] = searches[round % searches.size()];
    const RuleSet rules({{.conditions = with_case(is("query.q", op, values))}});
    for (int request = 0; request < 40; ++request) {
      const std::string text = generate.word(request % 2 == 0 ? 3 : 12);
      bool expected = false;
      for (const std::string& value : values) {
        expected = expected || search(text, value);
      }
      ASSERT_EQ(Visit({"/?q=" + text}).matches(rules).size(), expected ? 1U : 0U) << round;
    }
  }
}

TEST(RuleSet, TakesLongListsWithEveryOperator) {
  Texts values;
  for (int i = 0; i < 3000; ++i) {
    values.push_back('k' + std::to_string(i) + 'x');
  }
  for (const Operator op : {equals, contains, starts_with, ends_with, glob, regex}) {
    const RuleSet rules({{.conditions = is("query.q", op, values)}});
    for (const char* target : {"/?q=k0x", "/?q=K1500X", "/?q=k2999x"}) {
      EXPECT_THAT(Visit({target}).matches(rules), ElementsAre(0)) << target;
    }
    EXPECT_THAT(Visit({"/?q=k3000x"}).matches(rules), IsEmpty());
  }
}

TEST(Covers, NeverClaimsWhatARequestDisproves) {
  Generator generate(7);
  std::vector<Rule> list(400);
  for (Rule& rule : list) {
    rule.conditions = generate.condition(1);
  }
  std::vector<std::pair<std::size_t, std::size_t>> claims;
  for (std::size_t wide = 0; wide < list.size(); ++wide) {
    for (std::size_t narrow = 0; narrow < list.size(); ++narrow) {
      if (wide != narrow && covers(list[wide].conditions, list[narrow].conditions)) {
        claims.emplace_back(wide, narrow);
      }
    }
  }
  ASSERT_GT(claims.size(), 500U);
  const RuleSet rules(list);
  for (int request = 0; request < 500; ++request) {
    std::vector<char> matched(list.size());
    for (const std::size_t position : Visit(generate.sample()).matches(rules)) {
      matched[position] = 1;
    }
    for (const auto& [wide, narrow] : claims) {
      ASSERT_GE(matched[wide], matched[narrow]) << to_string(list[wide].conditions.test) << " over "
                                                << to_string(list[narrow].conditions.test);
    }
  }
}

TEST(LongLists, MatchInFullAndAreCountedInFullThoughOnlyTheirStartIsKept) {
  Texts users;
  for (int i = 0; i < 5000; ++i) {
    users.push_back(std::to_string(i));
  }
  const Condition listed = is("query.user", Operator::equals, users);
  const RuleSet rules(
      {{.name = "in", .conditions = listed}, {.name = "out", .conditions = negation(listed)}});
  EXPECT_LT(rules.rules()[0].conditions.test.values.size(), users.size());
  Visit last({.target = "/?user=4999"});
  EXPECT_EQ(last.matches(rules), std::vector<std::size_t>{0});
  EXPECT_EQ(to_string(*rules.why_not(1, last.facts)),
            "query.user not_equals 0, 1, 2 and 4997 more");
}

}  // namespace
}  // namespace penstock::rules
