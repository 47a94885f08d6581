// Lookups, on a virtual clock, with the test as the application.

#include "penstock/identity/directory.hpp"

#include <atomic>
#include <deque>
#include <thread>

#include <gmock/gmock.h>

#include "identity/mint.hpp"
#include "penstock/identity/api_keys.hpp"

namespace penstock::identity {
namespace {

using namespace std::chrono_literals;
using testing::_;
using testing::ElementsAre;
using testing::Pair;
using Lines = std::vector<std::pair<std::string, std::string>>;

http::Fields fields_of(const Lines& lines) {
  http::Fields fields;
  for (const auto& [name, value] : lines) {
    fields.add(name, value);
  }
  return fields;
}

http::Address address(std::string_view text) {
  return http::Address::parse(text).value_or(http::Address{});
}

// The user's id, `pending`, or the failure after a `!`.
std::string describe(const Authentication& result) {
  if (result.pending_until) {
    return "pending";
  }
  return result.user ? std::string(result.user->id()) : '!' + std::string(result.failure);
}

struct Visit final : base::Waker {
  Visit(Lines sent, std::string_view from = "192.0.2.1")
      : lines(std::move(sent)), client(address(from)) {
    head.fields = fields_of(lines);
  }
  void wake() override { ++wakes; }

  Lines lines;
  http::Address client;
  http::RequestHead head;
  std::atomic<int> wakes = 0;
  Inquiry inquiry;
};

Lines session(const std::string& id) {
  return {{"Cookie", "sid=" + id}};
}

struct Lookup : testing::Test {
  Lookup() { install(); }

  void install() {
    settings.lookup = lookup;
    settings.directory = std::make_shared<Directory>(
        lookup, [this](Question question) { questions.push_back(std::move(question)); }, bounds);
  }

  Authentication authenticate(Visit& visit) {
    return authenticator.authenticate(settings, {.head = &visit.head, .client = visit.client},
                                      {now}, {.inquiry = &visit.inquiry, .waker = &visit});
  }
  std::string who(Visit& visit) { return describe(authenticate(visit)); }
  std::string who_has(const std::string& id, std::string_view from = "192.0.2.1") {
    Visit visit(session(id), from);
    return who(visit);
  }

  Question next_question() {
    Question question = questions.at(0);
    questions.pop_front();
    return question;
  }
  void answer(int status, const Lines& lines = {}, std::string_view body = "") {
    http::ResponseHead head;
    head.status = status;
    head.fields = fields_of(lines);
    settings.directory->answer(next_question(), head, body);
  }
  void name(const std::string& user) { answer(200, {{"X-User-Id", user}}); }
  void time_out() { settings.directory->give_up(next_question(), Silence::timeout); }

  // What a request with a new session is told after this answer.
  Authentication result_of(int status, const Lines& lines, std::string_view body = "") {
    Visit visit(session(std::to_string(++sessions)));
    authenticate(visit);
    answer(status, lines, body);
    return authenticate(visit);
  }

  LookupSettings lookup{.headers = {"Authorization"}, .cookies = {"sid"}};
  DirectoryBounds bounds;
  Settings settings;
  Authenticator authenticator;
  std::deque<Question> questions;
  base::Instant now{1'700'000'000s};
  int sessions = 0;
};

TEST_F(Lookup, ParallelRequestsShareOneQuestionAndAreAllWoken) {
  Visit first(session("a"));
  Visit second(session("a"), "192.0.2.2");
  EXPECT_EQ(authenticate(first).pending_until, now + 1s);
  now += 100ms;
  EXPECT_EQ(authenticate(second).pending_until, now + 900ms);
  EXPECT_EQ(who(first), "pending");
  ASSERT_EQ(questions.size(), 1);
  name("alice");
  EXPECT_EQ(first.wakes + second.wakes, 2);
  EXPECT_EQ(who(first), "alice");
  EXPECT_EQ(who(second), "alice");
}

TEST_F(Lookup, OnlyTheNamedFieldsAreSentAndTellRequestsApart) {
  Visit visit(
      Lines{{"Cookie", "theme=dark; sid=a"}, {"Authorization", "Token t"}, {"X-Other", "1"}});
  who(visit);
  EXPECT_THAT(questions.at(0).fields,
              ElementsAre(Pair("Authorization", "Token t"), Pair("Cookie", "sid=a"),
                          Pair("Penstock-Lookup", _)));
  name("alice");
  Visit same(Lines{{"Authorization", "Token t"}, {"Cookie", "sid=a; theme=light"}});
  EXPECT_EQ(who(same), "alice");
  Visit swapped(Lines{{"Authorization", "a"}, {"Cookie", "sid=Token t"}});
  EXPECT_EQ(who(swapped), "pending");
}

TEST_F(Lookup, NothingIsAskedWithoutACredentialOrAnInquiryOrForAHugeCredential) {
  Visit bare(Lines{{"Cookie", "theme=dark; sid="}});
  EXPECT_EQ(who(bare), "!");
  EXPECT_EQ(who_has(std::string(9000, 'x')), "!too_large");
  Visit visit(session("a"));
  EXPECT_EQ(describe(authenticator.authenticate(settings, {.head = &visit.head}, now)), "!");
  EXPECT_TRUE(questions.empty());
  settings.directory.reset();
  EXPECT_EQ(who(visit), "!");
}

TEST_F(Lookup, AUserIsRememberedForTheTtlAndAStrangerBriefly) {
  who_has("a");
  name("alice");
  who_has("b");
  answer(401);
  now += 4999ms;
  EXPECT_EQ(who_has("b"), "!lookup_anonymous");
  now += 55s;
  EXPECT_EQ(who_has("a"), "alice");
  EXPECT_EQ(who_has("b"), "pending");
  now += 1ms;
  EXPECT_EQ(who_has("a"), "pending");
}

TEST_F(Lookup, AWaiterGetsItsAnswerEvenIfNothingIsRemembered) {
  lookup.ttl = 0s;
  install();
  EXPECT_EQ(describe(result_of(200, {{"X-User-Id", "alice"}})), "alice");
  EXPECT_EQ(who_has("1"), "pending");
}

TEST_F(Lookup, AWaitEndsAtTheTimeoutAndNobodyWhoHasLeftIsWoken) {
  Visit patient(session("a"));
  Visit gone(session("a"));
  who(patient);
  who(gone);
  gone.inquiry.reset();
  now += 1s;
  EXPECT_EQ(who(patient), "!lookup_timeout");
  name("alice");
  EXPECT_EQ(patient.wakes + gone.wakes, 0);
  EXPECT_EQ(who_has("a"), "alice");
}

TEST_F(Lookup, OnlyASuccessWithOneIdNamesAUser) {
  const Lines alice{{"x-user-id", "alice"}};
  EXPECT_EQ(describe(result_of(204, alice)), "alice");
  for (const int status : {302, 401, 403}) {
    EXPECT_EQ(describe(result_of(status, alice)), "!lookup_anonymous");
  }
  EXPECT_EQ(describe(result_of(404, alice)), "!lookup_status");
  EXPECT_EQ(describe(result_of(500, alice)), "!lookup_status");
  EXPECT_EQ(describe(result_of(200, {{"X-User-Id", ""}})), "!lookup_anonymous");
  EXPECT_EQ(describe(result_of(200, {alice[0], {"X-User-Id", "bob"}})), "!lookup_malformed");
}

TEST_F(Lookup, AJsonAnswerGivesTheIdAndClaims) {
  lookup.user_json = "user.id";
  install();
  const auto found = result_of(200, {}, R"({"user":{"id":12345678901234567890123},"plan":"pro"})");
  ASSERT_EQ(describe(found), "12345678901234567890123");
  std::vector<std::string_view> plans;
  found.user->claim_values("plan", plans);
  EXPECT_THAT(plans, ElementsAre("pro"));
  for (const char* body :
       {R"({"user":{"id":null}})", R"({"user":{"id":false}})", "{}", "null", ""}) {
    EXPECT_EQ(describe(result_of(200, {}, body)), "!lookup_anonymous") << body;
  }
  EXPECT_EQ(describe(result_of(200, {}, R"({"user":{"id":"false"}})")), "false");
  EXPECT_EQ(describe(result_of(200, {}, "<html>")), "!lookup_malformed");
}

TEST_F(Lookup, MissesAreBoundedForEachClientButAKnownUserIsStillConfirmed) {
  lookup.misses_per_address = 2;
  lookup.ttl = 1s;
  install();
  who_has("a", "2001:db8::1");
  name("alice");
  EXPECT_EQ(who_has("b", "2001:db8::2"), "pending");
  EXPECT_EQ(who_has("c", "2001:db8::3"), "!lookup_limited");
  EXPECT_EQ(who_has("d", "2001:db8:1::1"), "pending");
  now += 2s;
  EXPECT_EQ(who_has("a", "2001:db8::1"), "pending");
  EXPECT_EQ(who_has("c", "2001:db8::3"), "!lookup_limited");
  now += 28s;
  EXPECT_EQ(who_has("c", "2001:db8::3"), "pending");
}

TEST_F(Lookup, OpenQuestionsAndTheirWaitersAreBounded) {
  bounds.open_questions = 2;
  bounds.waiters_per_question = 1;
  install();
  who_has("a");
  who_has("b");
  EXPECT_EQ(who_has("c", "192.0.2.2"), "!lookup_busy");
  EXPECT_EQ(who_has("a"), "!lookup_busy");
  name("alice");
  EXPECT_EQ(who_has("c"), "pending");
}

TEST_F(Lookup, TheCacheIsBoundedAndStrangersPushNoUserOut) {
  bounds.users.entries = bounds.strangers.entries = 4;
  install();
  for (int i = 0; i < 10; ++i) {
    result_of(200, {{"X-User-Id", "alice"}});
  }
  for (int i = 0; i < 50; ++i) {
    result_of(401, {});
  }
  int remembered = 0;
  for (int i = 1; i <= 10; ++i) {
    remembered += who_has(std::to_string(i)) == "alice" ? 1 : 0;
  }
  EXPECT_EQ(remembered, 4);
}

TEST_F(Lookup, NobodyWaitsForASilentApplicationButAnOccasionalProbe) {
  who_has("known");
  name("alice");
  for (const char* id : {"a", "b", "c"}) {
    EXPECT_EQ(who_has(id), "pending");
    now += 1s;
    time_out();
  }
  EXPECT_EQ(who_has("d"), "!lookup_down");
  EXPECT_EQ(who_has("known"), "alice");
  now += 3s;
  EXPECT_EQ(who_has("d"), "pending");
  EXPECT_EQ(who_has("e"), "!lookup_down");
  name("dave");
  EXPECT_EQ(who_has("e"), "pending");
}

TEST_F(Lookup, ErrorsThatAClientProvokesDoNotStopLookupsForOthers) {
  for (int i = 0; i < 10; ++i) {
    result_of(500, {});
  }
  EXPECT_EQ(who_has("a"), "pending");
}

TEST_F(Lookup, ItsOwnQuestionIsNotLookedUpButAnImitationIs) {
  who_has("a");
  Visit own(questions.at(0).fields);
  EXPECT_EQ(who(own), "!");
  Visit imitation(Lines{{"Cookie", "sid=a"}, {"Penstock-Lookup", "1"}});
  EXPECT_EQ(who(imitation), "pending");
}

TEST_F(Lookup, AnswersMayComeFromAnotherThreadWhileRequestsComeAndGo) {
  std::deque<std::jthread> application;
  lookup.misses_per_address = 1000;
  settings.directory = std::make_shared<Directory>(lookup, [&](Question question) {
    application.emplace_back([this, question = std::move(question)] {
      const Lines alice{{"X-User-Id", "alice"}};
      http::ResponseHead head;
      head.status = 200;
      head.fields = fields_of(alice);
      settings.directory->answer(question, head, "");
    });
  });
  for (int i = 0; i < 100; ++i) {
    who_has(std::to_string(i));
    Visit visit(session(std::to_string(i)));
    const bool waits = who(visit) == "pending";
    application.clear();
    EXPECT_TRUE(!waits || visit.wakes == 1);
    EXPECT_EQ(who(visit), "alice");
  }
}

struct Sources : Lookup {
  Sources() {
    auto keys = std::make_shared<ApiKeys>();
    keys->add(KeyDigest::of("bobs-key"), User("bob"));
    settings = {.jwt = JwtSettings{.keys = keys_from_secret(secret)},
                .api_keys = ApiKeySettings{"authorization", keys}};
  }

  std::string who_sends(const std::string& authorization) {
    Visit visit(Lines{{"Authorization", authorization}});
    return who(visit);
  }

  std::string secret = "a secret that only the issuer knows";
};

TEST_F(Sources, ADigestIsThatOfSha256) {
  const std::string abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  EXPECT_EQ(KeyDigest::of("abc").to_string(), abc);
  EXPECT_EQ(KeyDigest::parse(abc), KeyDigest::of("abc"));
  EXPECT_FALSE(KeyDigest::parse(abc.substr(2)));
  EXPECT_FALSE(KeyDigest::parse(abc.substr(2) + "zz"));
}

TEST_F(Sources, TokensAndKeysShareAuthorizationAndEachFailsForItsOwnReason) {
  EXPECT_EQ(who_sends("Bearer " + mint::hmac_token(secret, R"({"sub":"alice"})")), "alice");
  EXPECT_EQ(who_sends("Bearer " + mint::hmac_token(secret, R"({"sub":"a","exp":1})")), "!expired");
  EXPECT_EQ(who_sends("bearer bobs-key"), "bob");
  EXPECT_EQ(who_sends("Bearer other-key"), "!unknown_api_key");
  EXPECT_EQ(who_sends("Bearer " + KeyDigest::of("bobs-key").to_string()), "!unknown_api_key");
  EXPECT_EQ(who_sends("Basic bobs-key"), "!");
}

TEST_F(Sources, AKeyNeedsNoKeySetAndNoLookup) {
  settings.jwt.emplace();
  Visit wrong(Lines{{"Authorization", "Bearer other-key"}});
  EXPECT_FALSE(authenticate(wrong).keys_missing);
  install();
  EXPECT_EQ(who_sends("Bearer bobs-key"), "bob");
  EXPECT_EQ(who_sends("Bearer other-key"), "pending");
}

TEST_F(Sources, ARepeatedKeyOrSessionIsAProblem) {
  settings = {.api_keys = ApiKeySettings{}, .lookup = lookup};
  const auto is_refused = [&](const Lines& lines) {
    http::Fields fields = fields_of(lines);
    return screen_credentials(settings, fields, {}).has_value();
  };
  EXPECT_TRUE(is_refused({{"X-Api-Key", "a"}, {"x-api-key", "b"}}));
  EXPECT_TRUE(is_refused({{"Authorization", "a"}, {"Authorization", "b"}}));
  EXPECT_TRUE(is_refused({{"Cookie", "sid=a; sid=b"}}));
  EXPECT_FALSE(is_refused({{"Cookie", "sid=a; sid=a"}, {"X-Api-Key", "a"}}));
}

TEST(ForwardAs, AnIdIsEncodedSoThatItNeitherInjectsNorCollides) {
  const Settings settings{.forward_as = "X-User"};
  for (const auto& [id, sent] : Lines{{"auth0|a.b@c", "auth0|a.b@c"},
                                      {"a\r\nX-Admin: 1", "a%0D%0AX-Admin:%201"},
                                      {"admin ", "admin%20"},
                                      {"admin%20", "admin%2520"},
                                      {"zo\xc3\xab", "zo%C3%AB"}}) {
    base::TextStore store;
    http::Fields fields;
    const User user(id);
    forward_user(settings, &user, fields, store);
    EXPECT_EQ(fields.find("X-User"), sent);
  }
}

TEST(ForwardAs, ABelievedPeersCopyLastsOnlyUntilItHasBeenRead) {
  const http::Address proxy = address("10.0.0.5");
  const Settings settings{.header = HeaderSettings{.from = http::AddressSet({{proxy, proxy}})},
                          .forward_as = "x-user-id"};
  const Lines lines{{"X-User-Id", "alice"}, {"X_User_Id", "mallory"}};
  http::Fields fields = fields_of(lines);
  EXPECT_FALSE(screen_credentials(settings, fields, address("10.0.0.6")));
  EXPECT_TRUE(fields.empty());
  fields = fields_of(lines);
  EXPECT_FALSE(screen_credentials(settings, fields, proxy));
  EXPECT_EQ(fields.find("X-User-Id"), "alice");
  base::TextStore store;
  forward_user(settings, nullptr, fields, store);
  EXPECT_TRUE(fields.empty());
}

}  // namespace
}  // namespace penstock::identity
