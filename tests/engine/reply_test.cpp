#include <gmock/gmock.h>

#include "fixture.hpp"

namespace penstock::engine {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;

std::vector<std::string> lines(const http::Fields& fields) {
  std::vector<std::string> result;
  for (const http::Field& field : fields) {
    result.push_back(std::string(field.name).append(": ").append(field.value));
  }
  return result;
}

class Replies : public EngineTest {
 protected:
  // The fields that the client gets with an upstream's answer.
  std::vector<std::string> answer(std::initializer_list<http::Field> fields = {}) {
    http::ResponseHead response;
    response.status = 200;
    for (const http::Field& field : fields) {
      response.fields.add(field.name, field.value);
    }
    engine().on_answer(transaction, response, now);
    return lines(response.fields);
  }

  bool gets_page(std::string accept) {
    send({.headers = {{"Accept", std::move(accept)}}});
    return reply.head->fields.find("Content-Type") == "text/html; charset=utf-8";
  }
};

TEST_F(Replies, ALimitedRequestLearnsWhyAndForHowLong) {
  load({limit_rule("login", 1)});
  now.time += 17'500ms;
  send();
  send();
  EXPECT_EQ(reply.head->status, 429);
  EXPECT_EQ(reply.head->reason, "Too Many Requests");
  EXPECT_THAT(lines(reply.head->fields),
              testing::UnorderedElementsAre(
                  "Content-Type: application/problem+json", "Cache-Control: no-store",
                  "Penstock-Rule: login", "Retry-After: 43", "X-RateLimit-Limit: 1",
                  "X-RateLimit-Remaining: 0", "X-RateLimit-Reset: 1700006460"));
  EXPECT_EQ(reply.body, R"({"type":"about:blank","title":"Too Many Requests","status":429,)"
                        R"("detail":"The rate limit is used up.","rule":"login","retry_after":43})"
                        "\n");
  EXPECT_TRUE(reply.head->has_body);
  EXPECT_EQ(reply.head->content_length, reply.body.size());
}

TEST_F(Replies, ADenialCarriesNothingOverFromTheRequestBefore) {
  load({when("path", "/admin", deny_rule("admin")), limit_rule("all", 1)});
  send();
  send();
  send({.target = "/admin"});
  EXPECT_EQ(reply.head->status, 403);
  EXPECT_THAT(lines(reply.head->fields),
              testing::UnorderedElementsAre("Content-Type: application/problem+json",
                                            "Cache-Control: no-store", "Penstock-Rule: admin"));
  EXPECT_EQ(record().retry_after, 0s);
}

TEST_F(Replies, HeadGetsTheLengthWithoutTheBody) {
  load({deny_rule("all")});
  send();
  const std::size_t length = reply.body.size();
  send({.method = "HEAD"});
  EXPECT_EQ(reply.head->content_length, length);
  EXPECT_FALSE(reply.head->has_body);
  EXPECT_EQ(reply.body, "");
}

TEST_F(Replies, OnlyAClientThatPrefersHtmlGetsAPage) {
  load({limit_rule("all", 1)});
  send();
  EXPECT_FALSE(gets_page("*/*"));
  EXPECT_FALSE(gets_page("application/json, text/html"));
  EXPECT_FALSE(gets_page("text/html;q=0.5, application/problem+json"));
  EXPECT_FALSE(gets_page("text/html; q=0"));
  EXPECT_FALSE(gets_page("text/html;q=nonsense,,;"));
  EXPECT_TRUE(gets_page("*/*;q=0.1, image/png, TEXT/HTML;level=1;q=0.2"));
  EXPECT_TRUE(gets_page("text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"));
  EXPECT_THAT(std::string(reply.body), HasSubstr("Try again in 60 seconds."));
}

TEST_F(Replies, ARulesNameStaysText) {
  settings.quota_headers.ietf = true;
  load({limit_rule("<b>\"é\\&\n", 1)});
  send();
  send();
  EXPECT_THAT(std::string(reply.body), HasSubstr(R"("rule":"<b>\"é\\&\u000a")"));
  EXPECT_EQ(reply.head->fields.find("Penstock-Rule"), R"(<b>"é\&\x0a)");
  EXPECT_EQ(reply.head->fields.find("RateLimit"), R"("<b>\"%C3%A9\\&%0A";r=0;t=60)");
  EXPECT_TRUE(gets_page("text/html"));
  EXPECT_THAT(std::string(reply.body), HasSubstr(R"(&#60;b&#62;&#34;é\&#38;\x0a)"));
}

TEST_F(Replies, AnAnswerGetsTheTightestQuotaInPlaceOfTheUpstreams) {
  load({continuing(limit_rule("hourly", 3, 1h)), limit_rule("burst", 5, 1s)});
  send();
  EXPECT_THAT(answer({{"x-ratelimit-limit", "99"}, {"Keep-Alive", "1"}, {"RateLimit", "theirs"}}),
              ElementsAre("RateLimit: theirs", "X-RateLimit-Limit: 3", "X-RateLimit-Remaining: 2",
                          "X-RateLimit-Reset: 1700010000"));
  EXPECT_EQ(record().status, 200);
}

TEST_F(Replies, WithNoLimitTheUpstreamsQuotaHeadersStay) {
  load({});
  send();
  EXPECT_THAT(answer({{"X-RateLimit-Limit", "99"}}), ElementsAre("X-RateLimit-Limit: 99"));
}

TEST_F(Replies, ResetIsOnTheWallClockAndRoundedUp) {
  load({limit_rule("all", 1, 500ms)});
  now.skew = -100s;
  send();
  EXPECT_THAT(answer(), IsSupersetOf({"X-RateLimit-Reset: 1700006301"}));
  EXPECT_EQ(record().time, midnight - 100s);
}

TEST_F(Replies, TheIetfHeadersNameThePolicy) {
  settings.quota_headers = {.x_ratelimit = false, .ietf = true};
  rules::Rule bucket = limit_rule("bucket", 1);
  bucket.quota = {limit::Strategy::token_bucket, 6, 1min, 2};
  load({when("path", "/fast", limit_rule("fast", 4, 500ms)), bucket});
  send({.target = "/fast"});
  EXPECT_THAT(answer(),
              ElementsAre(R"(RateLimit-Policy: "fast";q=4)", R"(RateLimit: "fast";r=3;t=1)"));
  send();
  send();
  EXPECT_THAT(
      answer({{"RateLimit", "theirs"}}),
      ElementsAre(R"(RateLimit-Policy: "bucket";q=6;w=60)", R"(RateLimit: "bucket";r=0;t=20)"));
  send();
  EXPECT_THAT(lines(reply.head->fields),
              IsSupersetOf({"Retry-After: 10", R"(RateLimit: "bucket";r=0;t=10)"}));
}

TEST_F(Replies, AFailureIsInvalidOnlyByTheClientsFault) {
  load({limit_rule("all", 5)});
  send();
  reply = engine().on_failure(transaction, {502, "The upstream is down."}, now);
  EXPECT_EQ(record().outcome, Outcome::passed);
  EXPECT_EQ(record().error, "The upstream is down.");
  EXPECT_EQ(reply.head->fields.find("X-RateLimit-Remaining"), "4");
  EXPECT_EQ(reply.head->fields.find("Penstock-Rule"), std::nullopt);

  send();
  reply = engine().on_failure(transaction, {504, "The upstream is slow."}, now);
  EXPECT_THAT(std::string(reply.body), HasSubstr(R"(504,"detail":"The upstream is slow.")"));

  send();
  engine().on_failure(transaction, {413, "The body is too large."}, now);
  EXPECT_EQ(record().outcome, Outcome::invalid);
  EXPECT_EQ(record().status, 413);
}

TEST_F(Replies, AMalformedRequestIsAnsweredEvenWithAnEmptyHead) {
  load({});
  reply = engine().on_malformed(transaction, head, {.request_id = "id"}, {431, "Too long."}, now);
  EXPECT_EQ(reply.head->status, 431);
  EXPECT_EQ(record().outcome, Outcome::invalid);
  EXPECT_EQ(record().request.head, &head);
  EXPECT_EQ(record().request.id, "id");
}

TEST_F(Replies, AnExchangeThatEndsUnansweredSaysSo) {
  load({});
  send();
  engine().on_finish(transaction, now);
  EXPECT_NE(record().error, "");
  send();
  answer();
  engine().on_finish(transaction, now);
  EXPECT_EQ(record().error, "");
}

TEST_F(Replies, TrailersCannotNameAUserOrAnAddress) {
  settings.identity.header.emplace();
  settings.trust.client_ip_header = "CF-Connecting-IP";
  load({});
  send();
  http::Fields trailers;
  for (const char* name : {"X-User-Id", "cf_connecting_ip", "X-Forwarded-For", "Checksum"}) {
    trailers.add(name, "1");
  }
  engine().on_request_trailers(transaction, trailers);
  EXPECT_THAT(lines(trailers), ElementsAre("Checksum: 1"));
}

}  // namespace
}  // namespace penstock::engine
