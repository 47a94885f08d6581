// What rules answer, read and charge, as a client and an upstream meet it.

#include "support/fixture.hpp"

namespace penstock::support {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string form = "Content-Type: application/x-www-form-urlencoded\r\n";
const std::string json = "Content-Type: application/json\r\n";
// No time within a test refills it.
const std::string slowly = "strategy: token_bucket, interval: 300d, ";

class Actions : public ProxyTest {
 protected:
  void start_with(const std::string& rule, const std::string& settings = "") {
    start(settings + "rules:\n  - {name: it, " + rule + "}\n");
  }
  Message ask(const std::string& request, const std::string& from = "127.0.0.1") const {
    return connect(from).ask(request);
  }
};

TEST_F(Actions, ARedirectGoesToItsLocationWhateverWasAsked) {
  start_with("action: redirect, location: 'https://example.com/new page#top'");
  const Message reply = ask(get("/old?a=1"));
  EXPECT_EQ(reply.status, 302);
  EXPECT_EQ(reply.fields["Location"], "https://example.com/new%20page#top");
  EXPECT_EQ(reply.fields["Penstock-Rule"], "it");
  EXPECT_EQ(reply.fields["Cache-Control"], "no-store");
}

TEST_F(Actions, AKeptPathNeverChangesTheHost) {
  start_with("action: redirect, location: 'https://example.com/', keep_path: true, status: 308");
  for (const auto& [target, location] : {
           std::pair("/a%20b?c=d&e", "https://example.com/a%20b?c=d&e"),
           {"//other.test/", "https://example.com//other.test/"},
           {"/\\other.test", "https://example.com/%5Cother.test"},
           {"/@other.test?%0d%0aX:\"<>", "https://example.com/@other.test?%0d%0aX:%22%3C%3E"},
           {"http://other.test/x", "https://example.com/x"},
       }) {
    const Message reply = ask(get(target));
    EXPECT_EQ(reply.status, 308);
    EXPECT_EQ(reply.fields["Location"], location);
  }
  EXPECT_EQ(ask(request_head("OPTIONS", "*")).fields["Location"], "https://example.com/");
}

TEST_F(Actions, AResponseSetsTheStatusTheHeadersAndTheBody) {
  start_with(R"(action: deny, response: {status: 451, body: '{"no": 1}', )"
             "headers: {cache-control: max-age=5, Link: [a, b]}}");
  const Message reply = ask(get("/", "Accept: text/html\r\n"));
  EXPECT_EQ(reply.status, 451);
  EXPECT_EQ(reply.body, R"({"no": 1})");
  EXPECT_EQ(reply.fields["Content-Type"], "application/json");
  EXPECT_EQ(reply.fields["Cache-Control"], "max-age=5");
  EXPECT_EQ(reply.fields.all("Link").size(), 2U);
}

TEST_F(Actions, ALimitsResponseKeepsRetryAfterAndIsNotGivenToAnInvalidRequest) {
  start_with(slowly + "limit: 1, limit_by: query.k, response: {status: 503}");
  pass(get("/?k=1"));
  const Message reply = ask(get("/?k=1"));
  EXPECT_EQ(reply.status, 503);
  EXPECT_THAT(reply.body, HasSubstr(R"("status":503)"));
  EXPECT_TRUE(reply.fields.has("Retry-After"));
  EXPECT_EQ(ask(get("/?k=1&k=2")).status, 400);
}

TEST_F(Actions, AChallengeGivesOnlyABrowsersGetItsPage) {
  start_with("action: challenge");
  const Message page = ask(get("/", "Accept: text/html\r\n"));
  EXPECT_THAT(page.body, HasSubstr("<script"));
  EXPECT_EQ(page.fields["Penstock-Rule"], "it");
  for (const std::string& request : {get(), with_body("POST", "a", "Accept: text/html\r\n")}) {
    const Message reply = ask(request);
    EXPECT_EQ(reply.status, 403);
    EXPECT_THAT(reply.body, Not(HasSubstr("<script")));
  }
}

TEST_F(Actions, AGrpcCallIsRefusedInItsOwnTerms) {
  start_with("strategy: token_bucket, limit: 1, interval: 1h");
  pass(get());
  const Message reply = ask(with_body("POST", "", "Content-Type: application/grpc-web+proto\r\n"));
  EXPECT_EQ(reply.status, 200);
  EXPECT_EQ(reply.fields["grpc-status"], "8");
  EXPECT_NEAR(std::stod(reply.fields["grpc-retry-pushback-ms"]), 3'600'000, 60'000);
}

TEST_F(Actions, TheIetfHeadersDescribeAPassAndARefusal) {
  start_with(slowly + "limit: 1", "rate_limit_headers: [ietf]\n");
  const Message passed = pass(get()).response;
  EXPECT_EQ(passed.fields["RateLimit-Policy"], R"("it";q=1;w=25920000)");
  EXPECT_THAT(passed.fields["RateLimit"], testing::StartsWith(R"("it";r=0;t=)"));
  EXPECT_FALSE(passed.fields.has("X-RateLimit-Limit"));
  const Message refused = ask(get());
  EXPECT_EQ(refused.fields["RateLimit"], R"("it";r=0;t=)" + refused.fields["Retry-After"]);
}

const std::string cors =
    "cors: {origins: ['HTTPS://App.test:443/', 'https://*.apps.test'], preflight_limit: 2/300d}\n";

TEST_F(Actions, OnlyListedOriginsMayReadARefusal) {
  start_with("action: deny", cors);
  for (const std::string origin : {"https://app.test", "https://a.b.apps.test"}) {
    const Message reply = ask(get("/", "Origin: " + origin + "\r\n"));
    EXPECT_EQ(reply.fields["Access-Control-Allow-Origin"], origin);
    EXPECT_THAT(reply.fields["Access-Control-Expose-Headers"], HasSubstr("Retry-After"));
  }
  for (const std::string origin : {"http://app.test", "https://app.test.other", "null",
                                   "https://myapps.test", "https://other/.apps.test"}) {
    EXPECT_FALSE(
        ask(get("/", "Origin: " + origin + "\r\n")).fields.has("Access-Control-Allow-Origin"));
  }
}

TEST_F(Actions, APreflightIsCountedApartAndCanStillBeDenied) {
  start(cors +
        "rules:\n  - {name: no, action: deny, conditions: {path: /no}}\n"
        "  - {name: it, " +
        slowly + "limit: 1}\n");
  const std::string asks = "Origin: https://app.test\r\nAccess-Control-Request-Method: PUT\r\n";
  const std::string preflight = request_head("OPTIONS", "/", asks);
  EXPECT_EQ(ask(request_head("OPTIONS", "/no", asks)).status, 403);
  pass(preflight);
  pass(preflight);
  EXPECT_EQ(ask(preflight).fields["Penstock-Rule"], "cors.preflight_limit");

  const Message passed = pass(get("/", "Origin: https://app.test\r\n")).response;
  EXPECT_THAT(passed.fields["Access-Control-Expose-Headers"], HasSubstr("X-RateLimit-Remaining"));
  EXPECT_FALSE(passed.fields.has("Access-Control-Allow-Origin"));
  EXPECT_EQ(ask(with_body("OPTIONS", "work", asks)).fields["Penstock-Rule"], "it");
}

const std::string per_account =
    slowly + "limit: 1, limit_by: body.email, conditions: {method: POST}";

TEST_F(Actions, AnAccountIsCountedWhateverTheAddressOrTheSpelling) {
  start_with(per_account);
  const std::string body = "email=Ann%40example.com&password=1";
  EXPECT_EQ(pass(with_body("POST", body, form)).request.body, body);
  EXPECT_EQ(ask(with_body("POST", R"({"email":" ann@EXAMPLE.com"})", json), "127.0.0.2").status,
            429);
  EXPECT_EQ(pass(with_body("POST", "email=bo", form)).response.status, 200);
  EXPECT_EQ(ask(with_body("POST", "email=cy&email=di", form)).status, 400);
}

TEST_F(Actions, AFieldOfTheBodyCanDeny) {
  start_with("action: deny, conditions: {method: POST, body._method: delete}");
  const std::string from_java =
      "Content-Type: application/x-www-form-urlencoded; charset=ISO-8859-1\r\n";
  EXPECT_EQ(ask(with_body("POST", "_method=DELETE", from_java)).status, 403);
  EXPECT_EQ(pass(with_body("POST", "_method=patch", from_java)).request.body, "_method=patch");
}

TEST_F(Actions, ABodyThatTheRulesReadArrivesWholeHoweverItCame) {
  start_with(per_account);
  Connection client = connect();
  client.send(request_head("POST", "/", form + chunked + "Expect: 100-continue\r\n"));
  EXPECT_EQ(client.read_head().status, 100);
  client.trickle(chunk("ema") + chunk("il=ann") + "0\r\nSum: 1\r\n\r\n" + get("/next"));
  const Message request = upstream.serve();
  EXPECT_EQ(request.body, "email=ann");
  EXPECT_EQ(request.trailers["Sum"], "1");
  EXPECT_FALSE(request.fields.has("Expect"));
  EXPECT_EQ(client.read().status, 200);
  EXPECT_EQ(upstream.serve().target, "/next");
}

TEST_F(Actions, ABodyThatCannotBeReadIsRefusedOnlyWhereARuleWantsIt) {
  start_with(per_account, "timeouts: {body: 200ms}\n");
  const std::string large = "email=a&pad=" + std::string(16'384, 'x');
  EXPECT_EQ(ask(with_body("POST", large, form)).status, 413);
  EXPECT_EQ(ask(request_head("POST", "/", form + chunked) + chunk(large) + last_chunk).status, 413);
  EXPECT_EQ(ask(with_body("POST", "{\"email\":", json)).status, 400);
  EXPECT_EQ(ask(request_head("POST", "/", form + content_length(9)) + "email").status, 408);
  EXPECT_EQ(pass(with_body("PUT", large, form)).request.body, large);
}

TEST_F(Actions, ADryRunLetsABodyThatItCannotReadPass) {
  start_with(per_account + ", dry_run: true");
  const std::string large(40'000, 'x');
  EXPECT_EQ(
      pass(request_head("POST", "/", form + chunked) + chunk(large) + last_chunk).request.body,
      large);
}

const std::string by_tokens =
    slowly + "limit: 100, cost: {response_json: usage.total_tokens, reserve: 10}";

TEST_F(Actions, AStreamIsChargedByItsLastFigureAndIsNotHeldBack) {
  start_with(by_tokens);
  Exchange exchange = begin(get("/", "Accept-Encoding: gzip\r\n"));
  EXPECT_EQ(exchange.head.fields["Accept-Encoding"], "identity");
  exchange.server.send(response_head(200, "Content-Type: text/event-stream\r\n" + chunked));
  EXPECT_EQ(exchange.client.read_head().fields["X-RateLimit-Remaining"], "90");
  for (const std::string_view piece : {"data: {\"usage\":{\"total_tokens\":3}}\n\ndata: {\"usa",
                                       "ge\":{\"total_tokens\":4", "2}}\n\ndata: [DONE]\n\n"}) {
    exchange.server.send(chunk(piece));
    EXPECT_EQ(exchange.client.read_body(piece.size()), piece);
  }
  exchange.server.send(last_chunk);
  exchange.client.read_body();
  EXPECT_EQ(pass(get()).response.fields["X-RateLimit-Remaining"], "48");
  EXPECT_EQ(pass(get()).response.fields["X-RateLimit-Remaining"], "38");
}

TEST_F(Actions, ALargeAnswerIsChargedIntoDebt) {
  start_with(by_tokens);
  const std::string body =
      R"({"text":")" + std::string(3'000'000, 'x') + R"(","usage":{"total_tokens":500}})";
  Exchange exchange = begin(get());
  const std::jthread sender([&] { exchange.server.send(ok(body)); });
  EXPECT_EQ(exchange.client.read().body.size(), body.size());
  EXPECT_EQ(ask(get()).status, 429);
}

}  // namespace
}  // namespace penstock::support
