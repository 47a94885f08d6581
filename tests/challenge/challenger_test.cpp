#include "penstock/challenge/challenger.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sodium/crypto_hash_sha256.h>

namespace penstock::challenge {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr base::Instant start{1'700'006'400s};
constexpr std::string_view secret = "a secret of the site's own";

struct Sent {
  std::string cookies;
  base::Duration at = 0s;
  Terms terms = {.difficulty = 1};
  std::string target = "/";
  std::string host = "shop.test";
  std::string ip = "192.0.2.1";
  std::string scheme = "http";
};

struct Got {
  bool cleared = false;
  int status = 0;
  std::string body;
  std::string location;
  std::string policy;
  std::string set_cookie;

  std::string cookie() const { return set_cookie.substr(0, set_cookie.find(';')); }

  std::string data(const std::string& name) const {
    const std::size_t first = body.find('"', body.find(" data-" + name)) + 1;
    return body.substr(first, body.find('"', first) - first);
  }
};

Got ask(Challenger& challenger, const Sent& sent) {
  http::RequestHead head;
  head.method = "GET";
  head.target = sent.target;
  head.fields.add("Cookie", sent.cookies);
  const http::Request request{.head = &head,
                              .client = http::Address::parse(sent.ip).value_or(http::Address{}),
                              .scheme = sent.scheme,
                              .host = sent.host};
  const Visit visit{request, sent.terms, 64, start + sent.at};
  Got got{.cleared = challenger.cleared(visit)};
  if (!got.cleared) {
    http::ResponseHead reply;
    base::TextStore store;
    challenger.answer(visit, reply, got.body, store);
    got.status = reply.status;
    got.location = reply.fields.find("Location").value_or("");
    got.policy = reply.fields.find("Content-Security-Policy").value_or("");
    got.set_cookie = reply.fields.find("Set-Cookie").value_or("");
  }
  return got;
}

// Does what the page's script does, and returns the cookie that it would set.
std::string solve(const Got& page) {
  const std::string puzzle = page.data("puzzle");
  const int zeros = std::stoi(page.data("zeros"));
  std::array<unsigned char, 36> message{};
  std::copy(puzzle.end() - 32, puzzle.end(), message.begin());
  std::array<unsigned char, crypto_hash_sha256_BYTES> digest{};

  std::string cookie = page.data("cookie") + "=" + puzzle;
  std::uint32_t counter = 0;
  for (int left = std::stoi(page.data("hits")); left > 0; ++counter) {
    for (std::size_t i = 0; i < 4; ++i) {
      message[35 - i] = static_cast<unsigned char>(counter >> (8 * i));
    }
    crypto_hash_sha256(digest.data(), message.data(), message.size());
    if (std::countl_zero(static_cast<std::uint16_t>((digest[0] << 8) | digest[1])) >= zeros) {
      cookie += "." + std::to_string(counter);
      --left;
    }
  }
  return cookie;
}

class Challenge : public testing::Test {
 protected:
  Got get(const Sent& sent = {}) { return ask(challenger, sent); }
  std::string solution(const Sent& sent = {}) { return solve(get(sent)); }

  Got pass(Sent sent = {}) {
    sent.cookies = solution(sent);
    return get(sent);
  }

  Challenger challenger{secret, start};
};

TEST_F(Challenge, AStrangerGetsAPageThatLoadsNothingAndHoldsNoneOfTheRequest) {
  const Got page = get({.cookies = "marker=marker", .target = "/marker?marker", .host = "marker"});
  EXPECT_EQ(page.status, 403);
  EXPECT_EQ(page.set_cookie, "");
  EXPECT_THAT(page.policy, StartsWith("default-src 'none'; script-src 'sha256-"));
  EXPECT_THAT(page.body, Not(HasSubstr("marker")));
  EXPECT_NE(get().data("puzzle"), get().data("puzzle"));
}

TEST_F(Challenge, ASolutionEarnsAClearanceUntilTheTtl) {
  const Got reply = get({.cookies = "a=b; " + solution(), .at = 2s, .target = "/cart?id=%2F&x="});
  EXPECT_EQ(reply.status, 303);
  EXPECT_EQ(reply.location, "/cart?id=%2F&x=");
  EXPECT_THAT(reply.set_cookie, EndsWith("; Max-Age=1800; Path=/; HttpOnly; SameSite=Lax"));
  EXPECT_TRUE(get({.cookies = "a=b; " + reply.cookie(), .at = 30min + 1999ms}).cleared);
  EXPECT_FALSE(get({.cookies = reply.cookie(), .at = 30min + 2s}).cleared);
}

TEST_F(Challenge, OverTlsTheClearanceIsSecure) {
  const Got reply = pass({.scheme = "https"});
  EXPECT_THAT(reply.set_cookie, StartsWith("__Host-"));
  EXPECT_THAT(reply.set_cookie, EndsWith("; Secure"));
  EXPECT_TRUE(get({.cookies = reply.cookie(), .scheme = "https"}).cleared);
}

TEST_F(Challenge, TheWayBackNeverNamesAnotherHost) {
  EXPECT_EQ(pass({.target = "//evil.example/?q"}).location, "/.//evil.example/?q");
  EXPECT_EQ(pass({.target = "/\\evil.example"}).location, "/./\\evil.example");
  EXPECT_EQ(pass({.target = "*"}).location, "/");
}

TEST_F(Challenge, APuzzleAndAClearanceAreBoundToTheHostAndTheNetwork) {
  const std::string solved = solution({.ip = "2001:db8::1"});
  EXPECT_EQ(get({.cookies = solved, .host = "other.test", .ip = "2001:db8::1"}).status, 403);
  EXPECT_EQ(get({.cookies = solved, .ip = "2001:db8:0:1::1"}).status, 403);

  const std::string cookie = get({.cookies = solved, .ip = "2001:db8::2"}).cookie();
  EXPECT_TRUE(get({.cookies = cookie, .host = "SHOP.test", .ip = "2001:db8::3"}).cleared);
  EXPECT_FALSE(get({.cookies = cookie, .host = "other.test", .ip = "2001:db8::3"}).cleared);
  EXPECT_FALSE(get({.cookies = cookie, .ip = "2001:db8:0:1::1"}).cleared);
  EXPECT_FALSE(get({.cookies = pass().cookie(), .ip = "192.0.2.2"}).cleared);
}

TEST_F(Challenge, AClearanceWithAnyByteChangedOrCutOffIsWorthless) {
  const std::string cookie = pass().cookie();
  for (std::size_t i = 0; i < cookie.size(); ++i) {
    std::string changed = cookie;
    changed[i] = changed[i] == '2' ? '3' : '2';
    EXPECT_FALSE(get({.cookies = changed}).cleared) << changed;
    EXPECT_FALSE(get({.cookies = cookie.substr(0, i)}).cleared) << i;
  }
}

TEST_F(Challenge, OnlyTheWholeWorkCounts) {
  const Got page = get();
  const std::string solved = solve(page);
  const std::string unsolved = page.data("cookie") + "=" + page.data("puzzle");
  const std::string all_but_one = solved.substr(0, solved.rfind('.'));
  const std::string repeated = all_but_one + all_but_one.substr(all_but_one.rfind('.'));
  const std::string other_puzzle =
      page.data("cookie") + "=" + get().data("puzzle") + solved.substr(unsolved.size());
  for (const std::string& cookie :
       {unsolved, all_but_one, repeated, other_puzzle, all_but_one + ".99999999999",
        solved + ".4000000000", page.data("cookie") + "=-9223372036854775808.0.."}) {
    EXPECT_EQ(get({.cookies = cookie}).status, 403) << cookie;
  }
  EXPECT_EQ(get({.cookies = solved}).status, 303);
}

TEST_F(Challenge, EasyWorkDoesNotPassAHarderRuleButHardWorkPassesAnEasier) {
  const Terms harder{.difficulty = 2};
  std::string solved = solution();
  EXPECT_EQ(get({.cookies = solved, .terms = harder}).status, 403);
  solved[solved.find('=') - 1] = '2';
  EXPECT_EQ(get({.cookies = solved, .terms = harder}).status, 403);
  EXPECT_FALSE(get({.cookies = pass().cookie(), .terms = harder}).cleared);
  EXPECT_TRUE(get({.cookies = pass({.terms = harder}).cookie()}).cleared);
}

TEST_F(Challenge, BetweenTwoRulesTheShorterTtlHoldsAndEachKeepsItsOwnCookie) {
  const Terms brief{.difficulty = 1, .ttl = 1min};
  const std::string long_one = pass().cookie();
  const std::string brief_one = pass({.terms = brief}).cookie();
  EXPECT_TRUE(get({.cookies = long_one, .at = 59s, .terms = brief}).cleared);
  EXPECT_FALSE(get({.cookies = long_one, .at = 60s, .terms = brief}).cleared);
  EXPECT_FALSE(get({.cookies = brief_one, .at = 60s}).cleared);
  EXPECT_THAT(brief_one, Not(StartsWith(long_one.substr(0, long_one.find('=') + 1))));
}

TEST_F(Challenge, APuzzleLastsTenMinutes) {
  const std::string solved = solution();
  EXPECT_EQ(get({.cookies = solved, .at = 10min}).status, 403);
  EXPECT_EQ(get({.cookies = solved, .at = 10min - 1ms}).status, 303);
}

TEST_F(Challenge, OfManyThreadsOneSpendsASolution) {
  const std::string solved = solution();
  std::atomic<int> granted = 0;
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] { granted += get({.cookies = solved}).status == 303 ? 1 : 0; });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  EXPECT_EQ(granted, 1);
}

TEST_F(Challenge, AFullMemoryRefusesOldPuzzlesAndStillTakesNewOnes) {
  Challenger small(secret, start, 2);
  std::vector<std::string> spent;
  for (const auto at : {1s, 2s, 3s, 4s}) {
    spent.push_back(solution({.at = at}));
    EXPECT_EQ(ask(small, {.cookies = spent.back(), .at = at}).status, 303);
    for (const std::string& again : spent) {
      EXPECT_EQ(ask(small, {.cookies = again, .at = at}).status, 403);
    }
  }
}

TEST_F(Challenge, ARestartKeepsClearancesAndRefusesEarlierPuzzles) {
  const std::string solved = solution();
  const std::string cookie = get({.cookies = solved}).cookie();
  Challenger restarted(secret, start + 1s);
  EXPECT_TRUE(ask(restarted, {.cookies = cookie, .at = 2s}).cleared);
  EXPECT_EQ(ask(restarted, {.cookies = solved, .at = 2s}).status, 403);
}

TEST_F(Challenge, OnlyInstancesWithOneSecretShareTheWorkThoughTheirClocksDiffer) {
  Challenger peer(secret, start);
  Challenger stranger("another site's secret", start);
  const std::string solved = solution({.at = 1min});
  EXPECT_EQ(ask(stranger, {.cookies = solved}).status, 403);
  const std::string cookie = ask(peer, {.cookies = solved}).cookie();
  EXPECT_TRUE(get({.cookies = cookie, .at = -1min}).cleared);
  EXPECT_FALSE(get({.cookies = cookie, .at = -1h}).cleared);
  EXPECT_FALSE(ask(stranger, {.cookies = cookie}).cleared);
}

TEST_F(Challenge, AClockThatIsPutBackLocksNobodyOut) {
  EXPECT_EQ(pass({.at = -1h}).status, 303);
}

}  // namespace
}  // namespace penstock::challenge
