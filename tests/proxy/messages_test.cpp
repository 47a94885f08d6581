// What passes through the proxy, and what a gateway changes on the way.

#include "support/routes.hpp"

namespace penstock::support {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Messages : public RouteTest {
  void SetUp() override { start(); }
};
PENSTOCK_TEST_OVER(every_route(), Messages);

using Http1Messages = Messages;

TEST_P(Messages, ARequestAndItsAnswerPassUnchanged) {
  const auto [request, response] = pass(
      with_body("PUT", "question", "X-Mixed-Case: a  b\r\nX-Empty:\r\nX-Text: caf\xc3\xa9\r\n"),
      "HTTP/1.1 201 Created\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2\r\n"
      "Content-Length: 6\r\n\r\nanswer");
  EXPECT_EQ(request.method, "PUT");
  EXPECT_EQ(request.fields["Host"], "api.test");
  const char* name = route().has_http2() ? "x-mixed-case" : "X-Mixed-Case";
  EXPECT_THAT(request.fields.lines, testing::Contains(testing::Pair(name, "a  b")));
  EXPECT_THAT(request.fields.all("X-Empty"), ElementsAre(""));
  EXPECT_EQ(request.fields["X-Text"], "caf\xc3\xa9");
  EXPECT_EQ(request.body, "question");
  EXPECT_EQ(response.status, 201);
  EXPECT_THAT(response.fields.all("Set-Cookie"), ElementsAre("a=1", "b=2"));
  EXPECT_EQ(response.body, "answer");
}

TEST_P(Messages, TheTargetKeepsItsSpelling) {
  for (const char* target : {"/A//b%2Fc;v=1/?x=%20+y", "/?a[]={b|c}", "/?", "/caf%C3%A9"}) {
    EXPECT_EQ(pass(get(target)).request.target, target);
  }
  EXPECT_EQ(pass(request_head("OPTIONS", "*")).request.target, "*");
}

TEST_F(Http1Messages, AnAbsoluteTargetsAuthorityBecomesTheHost) {
  const Message request = pass(get("http://other.test:81/a?b=c")).request;
  EXPECT_EQ(request.target, "/a?b=c");
  EXPECT_EQ(request.fields["Host"], "other.test:81");
}

TEST_P(Messages, UnknownMethodsPass) {
  EXPECT_EQ(pass(with_body("BREW", "tea")).request.method, "BREW");
}

TEST_P(Messages, AnEmptyBodyKeepsItsLength) {
  const auto [request, response] = pass(with_body("POST", ""), ok(""));
  EXPECT_EQ(request.fields["Content-Length"], "0");
  EXPECT_EQ(response.fields["Content-Length"], "0");
}

TEST_F(Http1Messages, ABlankLineMayComeBeforeARequest) {
  Connection client = connect();
  client.send("\r\n" + with_body("POST", "a") + "\r\n" + get("/second"));
  EXPECT_EQ(upstream.serve().body, "a");
  EXPECT_EQ(upstream.serve().target, "/second");
}

TEST_F(Http1Messages, BothSidesMaySendOneByteAtATime) {
  Connection client = connect();
  client.trickle("\r\n" + request_head("POST", "/slow", chunked) + "3;x=y\r\nabc\r\n" +
                 chunk("defghijklmnopqrstu") + "0\r\nX-Sum: 1\r\n\r\n");
  Connection& server = upstream.next();
  const Message request = server.read();
  EXPECT_EQ(request.body, "abcdefghijklmnopqrstu");
  EXPECT_EQ(request.trailers["X-Sum"], "1");
  server.trickle(response_head(200, chunked) + chunk("xyz") + "0\r\nX-Sum: 2\r\n\r\n");
  const Message response = client.read();
  EXPECT_EQ(response.body, "xyz");
  EXPECT_EQ(response.trailers["X-Sum"], "2");
}

TEST_F(Http1Messages, AConnectionServesManyRequestsUntilTheClientSaysClose) {
  upstream.serve_all();
  Connection client = connect();
  for (int i = 0; i < 20; ++i) {
    ASSERT_EQ(client.ask(get()).body, "ok");
  }
  EXPECT_EQ(client.ask(get("/", "Connection: close\r\n") + get()).fields["Connection"], "close");
  EXPECT_EQ(client.read_to_end(), "");
  EXPECT_EQ(upstream.served(), 21);
}

TEST_F(Http1Messages, PipelinedRequestsAreAnsweredInOrder) {
  Connection client = connect();
  client.send(get("/1") + request_head("POST", "/2", content_length(2)) + "ab" +
              request_head("POST", "/3", chunked) + chunk("cd") + last_chunk + get("/4"));
  for (int i = 0; i < 4; ++i) {
    Connection& server = upstream.next();
    const Message request = server.read();
    server.send(ok(request.target + request.body));
  }
  for (const char* expected : {"/1", "/2ab", "/3cd", "/4"}) {
    EXPECT_EQ(client.read().body, expected);
  }
}

TEST_F(Http1Messages, AnHttp10ClientGetsNoChunksNoInterimAnswersAndAClose) {
  auto [client, server, head] = begin("GET / HTTP/1.0\r\n\r\n");
  EXPECT_TRUE(head.version == "HTTP/1.0" || head.fields.has("Host"));
  server.send(response_head(103) + response_head(200, chunked) + chunk("old") + last_chunk);
  const Message response = client.read();
  EXPECT_EQ(response.status, 200);
  EXPECT_FALSE(response.fields.has("Transfer-Encoding"));
  EXPECT_EQ(response.body, "old");
  EXPECT_EQ(client.read_to_end(), "");
}

TEST_F(Http1Messages, AnHttp10ClientMayAskForKeepAlive) {
  upstream.serve_all();
  Connection client = connect();
  const Message first = client.ask("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  EXPECT_THAT(first.fields["Connection"], testing::StrCaseEq("keep-alive"));
  EXPECT_EQ(client.ask("GET / HTTP/1.0\r\n\r\n").body, "ok");
  EXPECT_EQ(client.read_to_end(), "");
}

TEST_P(Messages, AnAnswerThatEndsWithItsConnectionArrivesWhole) {
  auto [client, server, head] = begin(get());
  server.send("HTTP/1.0 200 OK\r\n\r\nall of it");
  server.close();
  EXPECT_EQ(client.read().body, "all of it");
}

TEST_F(Http1Messages, AClientThatHasFinishedSendingStillGetsItsAnswers) {
  Connection client = connect();
  client.send(with_body("POST", "a") + get());
  client.finish_sending();
  EXPECT_EQ(upstream.serve(ok("first")).body, "a");
  upstream.serve(ok("second"));
  EXPECT_EQ(client.read().body, "first");
  EXPECT_EQ(client.read().body, "second");
  EXPECT_EQ(client.read_to_end(), "");
}

TEST_F(Http1Messages, AHalfClosedClientIsNotMistakenForOneThatHasGone) {
  auto [client, server, head] = begin(get());
  client.finish_sending();
  // Time for Penstock to act on the FIN, which it would show by closing the upstream's end.
  EXPECT_EQ(upstream.next_within(Milliseconds(500)), nullptr);
  server.send(ok("late"));
  EXPECT_EQ(client.read().body, "late");
}

TEST_P(Messages, AnswersToHeadKeepTheirLengthAndHaveNoBody) {
  Connection client = connect();
  for (const std::string& framing : {content_length(1234), chunked}) {
    client.send(request_head("HEAD", "/"));
    upstream.serve(response_head(200, framing));
  }
  client.send(get());
  upstream.serve(ok("next"));
  EXPECT_EQ(client.read_head().fields["Content-Length"], "1234");
  EXPECT_EQ(client.read_head().status, 200);
  EXPECT_EQ(client.read().body, "next");
}

TEST_P(Messages, NoContentAndNotModifiedHaveNoBody) {
  Connection client = connect();
  for (const std::string& answer :
       {response_head(204), response_head(304, content_length(1234)), ok("next")}) {
    client.send(get());
    upstream.serve(answer);
  }
  const Message no_content = client.read();
  EXPECT_EQ(no_content.status, 204);
  EXPECT_FALSE(no_content.fields.has("Transfer-Encoding"));
  EXPECT_EQ(client.read().status, 304);
  EXPECT_EQ(client.read().body, "next");
}

TEST_P(Messages, InterimAnswersArriveBeforeTheFinalOneIsWritten) {
  auto [client, server, head] = begin(get());
  server.send(response_head(103, "Link: </a.css>; rel=preload\r\n"));
  EXPECT_EQ(client.read().fields["Link"], "</a.css>; rel=preload");
  server.send(response_head(102) + ok());
  EXPECT_EQ(client.read().status, 102);
  const Message last = client.read();
  EXPECT_EQ(last.status, 200);
  EXPECT_FALSE(last.fields.has("Link"));
}

TEST_P(Messages, AClientThatExpectsContinueIsToldToSendItsBody) {
  auto [client, server, head] =
      begin(request_head("POST", "/", "Expect: 100-continue\r\n" + content_length(4)));
  EXPECT_EQ(head.fields["Expect"], "100-continue");
  server.send(response_head(100));
  EXPECT_EQ(client.read().status, 100);
  client.send("body");
  EXPECT_EQ(server.read_body(), "body");
  server.send(ok());
  EXPECT_EQ(client.read().status, 200);
}

TEST_P(Messages, AClientThatExpectsContinueHearsARefusalInstead) {
  auto [client, server, head] =
      begin(request_head("POST", "/", "Expect: 100-continue\r\n" + content_length(4)));
  server.send(response_head(401, content_length(0)));
  EXPECT_EQ(client.read().status, 401);
}

TEST_P(Messages, TrailersPassBothWaysAndStayTrailers) {
  const auto [request, response] =
      pass(request_head("POST", "/", chunked + "TE: trailers\r\n") + chunk("a") + chunk("b") +
               "0\r\nX-Sum: 1\r\n\r\n",
           response_head(200, chunked) + chunk("c") + "0\r\nX-Sum: 2\r\n\r\n");
  EXPECT_EQ(request.body, "ab");
  EXPECT_EQ(request.trailers["X-Sum"], "1");
  EXPECT_FALSE(request.fields.has("X-Sum"));
  EXPECT_EQ(response.body, "c");
  EXPECT_EQ(response.trailers["X-Sum"], "2");
  EXPECT_FALSE(response.fields.has("X-Sum"));
}

TEST_F(Http1Messages, HopByHopFieldsStopAtTheProxy) {
  const std::string hops =
      "Connection: X-Hop\r\nX-Hop: 1\r\nKeep-Alive: timeout=5\r\nProxy-Connection: keep-alive\r\n";
  const auto [request, response] = pass(get("/", hops), ok("ok", hops));
  for (const Fields& fields : {request.fields, response.fields}) {
    EXPECT_THAT(fields["Connection"], Not(HasSubstr("X-Hop")));
    for (const char* name : {"X-Hop", "Keep-Alive", "Proxy-Connection"}) {
      EXPECT_FALSE(fields.has(name)) << name;
    }
  }
}

TEST_F(Http1Messages, ConnectionCannotUnnameTheFramingOrTheForwardingFields) {
  const Message request =
      pass(with_body("POST", get("/hidden"), "Connection: Content-Length, X-Forwarded-For\r\n"))
          .request;
  EXPECT_EQ(request.body, get("/hidden"));
  EXPECT_EQ(request.fields["X-Forwarded-For"], "127.0.0.1");
}

TEST_F(Http1Messages, NoUpgradeButWebSocketIsPassedOn) {
  const Message request =
      pass(
          get("/", "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AA\r\n"))
          .request;
  EXPECT_FALSE(request.fields.has("Upgrade"));
  EXPECT_FALSE(request.fields.has("HTTP2-Settings"));
}

TEST_P(Messages, EachRequestHasItsOwnId) {
  EXPECT_NE(pass(get()).request.fields["X-Request-Id"], pass(get()).request.fields["X-Request-Id"]);
}

class Forwarding : public RouteTest {
 protected:
  Fields claims_from(const std::string& peer) {
    start("trusted_proxies: [127.0.0.2]");
    const std::string claims =
        "Via: 1.1 edge\r\nX-Forwarded-For: 192.0.2.1\r\nX-Forwarded-Proto: https\r\n"
        "X-Forwarded-Host: www.test\r\nX-Request-Id: theirs\r\nForwarded: for=192.0.2.1\r\n"
        "X-Real-IP: 192.0.2.1\r\n";
    return pass(get("/", claims), ok(), peer).request.fields;
  }

  static std::string own_via() {
    return route().client_has_http2() ? "2 penstock" : "1.1 penstock";
  }
};
PENSTOCK_TEST_OVER(every_client(), Forwarding);

TEST_P(Forwarding, AnUntrustedPeersFieldsAreReplaced) {
  const Fields fields = claims_from("127.0.0.3");
  EXPECT_EQ(fields["Via"], own_via());
  EXPECT_EQ(fields["X-Forwarded-For"], "127.0.0.3");
  EXPECT_EQ(fields["X-Forwarded-Proto"], route().secure() ? "https" : "http");
  EXPECT_EQ(fields["X-Forwarded-Host"], "api.test");
  EXPECT_THAT(fields.all("X-Request-Id"), ElementsAre(Not(testing::AnyOf("", "theirs"))));
  EXPECT_FALSE(fields.has("Forwarded"));
  EXPECT_FALSE(fields.has("X-Real-IP"));
}

TEST_P(Forwarding, ATrustedPeersFieldsAreKept) {
  const Fields fields = claims_from("127.0.0.2");
  EXPECT_EQ(fields["Via"], "1.1 edge, " + own_via());
  EXPECT_EQ(fields["X-Forwarded-For"], "192.0.2.1, 127.0.0.2");
  EXPECT_EQ(fields["X-Forwarded-Proto"], "https");
  EXPECT_EQ(fields["X-Forwarded-Host"], "www.test");
  EXPECT_EQ(fields["X-Request-Id"], "theirs");
  EXPECT_EQ(fields["Forwarded"], "for=192.0.2.1");
  EXPECT_EQ(fields["X-Real-IP"], "192.0.2.1");
}

TEST_P(Forwarding, AnUpstreamMayNameItsOwnHost) {
  start("upstream: {url: '" + upstream.url() + "', host: inner.test}");
  const Fields fields = pass(get()).request.fields;
  EXPECT_EQ(fields["Host"], "inner.test");
  EXPECT_EQ(fields["X-Forwarded-Host"], "api.test");
}

}  // namespace
}  // namespace penstock::support
