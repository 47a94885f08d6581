// Malformed and oversized requests, and the places where Beast's parser is too lenient.

#include <vector>

#include "support/routes.hpp"

namespace penstock::support {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::Ge;
using testing::Lt;

struct Case {
  std::string name;
  std::string bytes;
};

std::string post(const std::string& fields, const std::string& body = last_chunk) {
  return request_head("POST", "/", fields) + body;
}

std::string padding(std::size_t lines) {
  std::string fields;
  for (std::size_t i = 0; i < lines; ++i) {
    fields += "X-Padding: " + std::string(987, 'p') + "\r\n";
  }
  return fields;
}

std::vector<Case> ambiguous_heads() {
  return {
      {"a coding that is not chunked", post("Transfer-Encoding: gzip\r\n")},
      {"identity", post("Transfer-Encoding: identity\r\n")},
      {"an empty coding", post("Transfer-Encoding:\r\n")},
      {"chunked, then another", post("Transfer-Encoding: chunked, gzip\r\n")},
      {"another, then chunked", post("Transfer-Encoding: gzip, chunked\r\n")},
      {"chunked twice on a line", post("Transfer-Encoding: chunked, chunked\r\n")},
      {"chunked on two lines", post(chunked + chunked)},
      {"chunked with a parameter", post("Transfer-Encoding: chunked;x\r\n")},
      {"a coding, then a length", post("Transfer-Encoding: gzip\r\n" + content_length(5))},
      {"chunked, then a length", post(chunked + content_length(5))},
      {"a length, then chunked", post(content_length(5) + chunked)},
      {"chunked on HTTP/1.0", "POST / HTTP/1.0\r\n" + chunked + "\r\n" + last_chunk},
      {"two lengths", post(content_length(5) + content_length(6))},
      {"a list of different lengths", post("Content-Length: 5, 6\r\n")},
      {"a signed length", post("Content-Length: +5\r\n")},
      {"a negative length", post("Content-Length: -5\r\n")},
      {"a hexadecimal length", post("Content-Length: 0x5\r\n")},
      {"an empty length", post("Content-Length:\r\n")},
      {"a length beyond 64 bits", post("Content-Length: 18446744073709551621\r\n")},
      {"no host", "GET / HTTP/1.1\r\n\r\n"},
      {"two hosts", get("/", "Host: other.test\r\n")},
      {"the same host twice", get("/", "Host: api.test\r\n")},
  };
}

std::vector<Case> malformed_heads() {
  return {
      {"a fold with a space", get("/", "X-A: 1\r\n 2\r\n")},
      {"a fold with a tab", get("/", "X-A: 1\r\n\t2\r\n")},
      {"a fold before the value", post("Transfer-Encoding:\r\n chunked\r\n")},
      {"an empty fold", get("/", "X-A: 1\r\n \r\n")},
      {"a space before the first field", "GET / HTTP/1.1\r\n Host: api.test\r\n\r\n"},
      {"a space before the colon", post("Transfer-Encoding : chunked\r\n")},
      {"no colon", get("/", "X-A\r\n")},
      {"no name", get("/", ": 1\r\n")},
      {"a bare LF in a value", get("/", "X-A: 1\nX-B: 2\r\n")},
      {"a bare CR in a value", get("/", "X-A: 1\rX-B: 2\r\n")},
      {"a NUL in a value", get("/", "X-A: 1\0002\r\n"s)},
      {"only bare LFs", "GET / HTTP/1.1\nHost: api.test\n\n"},
      {"a space in the target", get("/a b")},
      {"a control byte in the target", get("/a\x01")},
      {"a method that is no token", request_head("G(T", "/")},
      {"no version", "GET /\r\n\r\n"},
      {"another protocol", "GET / RTSP/1.0\r\nHost: api.test\r\n\r\n"},
      {"a TLS handshake", "\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03"s},
  };
}

std::vector<Case> invalid_targets() {
  return {
      {"a dot segment", get("/a/../admin")},
      {"an encoded dot segment", get("/a/%2e%2E/admin")},
      {"an encoded NUL", get("/a%00")},
      {"a fragment", get("/a#b")},
      {"no leading slash", get("admin")},
      {"an asterisk for GET", get("*")},
      {"a path in the host", "GET / HTTP/1.1\r\nHost: api.test/admin\r\n\r\n"},
      {"a user in the host", "GET / HTTP/1.1\r\nHost: user@api.test\r\n\r\n"},
      {"CONNECT", request_head("CONNECT", "api.test:443")},
  };
}

std::vector<Case> malformed_chunks() {
  return {
      {"a size that is no number", "g\r\nabc\r\n0\r\n\r\n"},
      {"a prefixed size", "0x3\r\nabc\r\n0\r\n\r\n"},
      {"a negative size", "-3\r\nabc\r\n0\r\n\r\n"},
      {"a size beyond 64 bits", "10000000000000003\r\nabc\r\n0\r\n\r\n"},
      {"data beyond its size", "3\r\nabcde\r\n0\r\n\r\n"},
      {"a bare LF after the size", "3\nabc\r\n0\r\n\r\n"},
      {"a bare LF after the data", "3\r\nabc\n0\r\n\r\n"},
      {"a folded trailer", "0\r\nX-A: 1\r\n 2\r\n\r\n"},
      {"a trailer with no colon", "0\r\nX-A\r\n\r\n"},
  };
}

class Guards : public ProxyTest {
 protected:
  static int refusal(Connection& client) {
    const int status = client.read().status;
    EXPECT_EQ(client.read_to_end(), "");
    return status;
  }

  int refusal_of(const std::string& bytes) {
    Connection client = connect();
    client.offer(bytes);
    return refusal(client);
  }

  // A head may go on before its body turns out bad. The request must then never be completed.
  void expect_nothing_completed() {
    while (Connection* server = upstream.next_within(Milliseconds(0))) {
      EXPECT_THROW(server->read(), Closed);
      server->close();
    }
  }
};

enum class Pace : std::uint8_t { at_once, byte_by_byte };

class Malformed : public Guards, public testing::WithParamInterface<Pace> {
 protected:
  void SetUp() override { start(); }

  Connection sending(const std::string& bytes) {
    Connection client = connect();
    if (GetParam() == Pace::at_once) {
      client.send(bytes);
    } else {
      client.trickle(bytes);
    }
    return client;
  }
};

TEST_P(Malformed, AmbiguousFramingOrHostGets400AndACloseAndWhatFollowsIsNotRead) {
  for (const auto& [name, bytes] : ambiguous_heads()) {
    SCOPED_TRACE(name);
    Connection client = sending(bytes + get("/hidden"));
    ASSERT_NO_THROW(EXPECT_EQ(refusal(client), 400));
    expect_nothing_forwarded();
  }
}

TEST_P(Malformed, ABrokenHeadGets400AndAClose) {
  for (const auto& [name, bytes] : malformed_heads()) {
    SCOPED_TRACE(name);
    Connection client = sending(bytes);
    ASSERT_NO_THROW(EXPECT_EQ(refusal(client), 400));
    expect_nothing_forwarded();
  }
}

TEST_P(Malformed, ATargetOrHostThatUpstreamsWouldDisagreeOnIsRefused) {
  for (const auto& [name, bytes] : invalid_targets()) {
    SCOPED_TRACE(name);
    ASSERT_NO_THROW(EXPECT_THAT(sending(bytes).read().status, AllOf(Ge(400), Lt(500))));
    expect_nothing_forwarded();
  }
}

TEST_P(Malformed, ABrokenChunkGets400AndItsRequestIsNeverCompleted) {
  for (const auto& [name, bytes] : malformed_chunks()) {
    SCOPED_TRACE(name);
    Connection client = sending(post(chunked, bytes));
    ASSERT_NO_THROW(EXPECT_EQ(refusal(client), 400));
    expect_nothing_completed();
  }
}

INSTANTIATE_TEST_SUITE_P(Sent, Malformed, testing::Values(Pace::at_once, Pace::byte_by_byte),
                         [](const auto& pace) {
                           return pace.param == Pace::at_once ? "AtOnce" : "ByteByByte";
                         });

TEST_F(Guards, AMalformedRequestDoesNotSpoilTheAnswerBeforeIt) {
  start();
  Connection client = connect();
  client.send(get() + post(chunked + content_length(5)));
  upstream.serve();
  EXPECT_EQ(client.read().body, "ok");
  EXPECT_EQ(refusal(client), 400);
}

TEST_F(Guards, ARepeatedLengthIsRewrittenOrRefused) {
  start();
  // The upstream's reader throws at any length but a single number.
  upstream.serve_all();
  for (const char* fields :
       {"Content-Length: 5, 5\r\n", "Content-Length: 5\r\nContent-Length: 5\r\n"}) {
    EXPECT_THAT(connect().ask(post(fields, "12345")).status, testing::AnyOf(200, 400));
  }
}

TEST_F(Guards, ChunkLinesAreWrittenAfresh) {
  start();
  // Both readers throw at an extension.
  const std::string body = "003;a=b;c=\"d e\"\r\nabc\r\n0;last\r\n\r\n";
  const auto [request, response] =
      pass(post("Transfer-Encoding: Chunked\r\n", body), response_head(200, chunked) + body);
  EXPECT_EQ(request.body, "abc");
  EXPECT_EQ(response.body, "abc");
}

TEST_F(Guards, ALineFeedInAQuotedChunkExtensionIsNeverForwarded) {
  start();
  auto [client, server, head] = begin(post(chunked, ""));
  client.send("3;a=\"\nhidden\"\r\nabc\r\n0\r\n\r\n");
  try {
    EXPECT_EQ(server.read_body(), "abc");
  } catch (const Closed&) {
    EXPECT_EQ(refusal(client), 400);
  }
}

TEST_F(Guards, TrailersCannotActAsHeaderFields) {
  start();
  Connection client = connect();
  client.send(
      post(chunked, "0\r\nConnection: close\r\nHost: a\r\nX-Forwarded-For: 192.0.2.1\r\n\r\n"));
  const Message request =
      upstream.serve(response_head(200, chunked) + "0\r\nConnection: close\r\n\r\n");
  EXPECT_EQ(request.fields["Host"], "api.test");
  EXPECT_THAT(request.trailers.lines, testing::IsEmpty());
  EXPECT_THAT(client.read().trailers.lines, testing::IsEmpty());
  client.send(get());
  upstream.serve();
  EXPECT_EQ(client.read().status, 200);
}

TEST_F(Guards, AHeadMayBe64KiBAndATarget16KiB) {
  start();
  EXPECT_EQ(pass(get("/", padding(65))).request.fields.all("X-Padding").size(), 65U);
  EXPECT_EQ(pass(get("/", "Cookie: " + std::string(60'000, 'c') + "\r\n")).response.status, 200);
  EXPECT_EQ(refusal_of(get("/", padding(66))), 431);
  EXPECT_EQ(pass(get("/" + std::string(16'383, 'a'))).response.status, 200);
  EXPECT_EQ(refusal_of(get("/" + std::string(16'384, 'a'))), 414);
  EXPECT_EQ(refusal_of(get("/" + std::string(100'000, 'a'))), 414);
  expect_nothing_forwarded();
}

TEST_F(Guards, TheHeadLimitCountsAcrossReadsAndStartsAgainForEachRequest) {
  start("limits: {header_size: 2KiB, target_size: 100}");
  Connection client = connect();
  for (int i = 0; i < 3; ++i) {
    client.send(get("/", padding(1)));
    upstream.serve();
    EXPECT_EQ(client.read().status, 200);
  }
  client.trickle(get("/", padding(3)));
  EXPECT_EQ(refusal(client), 431);
  EXPECT_EQ(refusal_of(get("/" + std::string(100, 'a'))), 414);
  expect_nothing_forwarded();
}

TEST_F(Guards, LinesThatNeverEndAreRefusedWithoutWaitingForTheirEnd) {
  start();
  const std::string endless(200'000, 'a');
  for (const auto& [name, bytes] : std::vector<Case>{
           {"a method", endless},
           {"a field", "GET / HTTP/1.1\r\nX-A: " + endless},
           {"a chunk extension", post(chunked, "3;" + endless)},
           {"a chunk size", post(chunked, std::string(endless.size(), '0'))},
           {"a trailer", post(chunked, "0\r\nX-A: " + endless)},
           {"many trailers", post(chunked, "0\r\n" + padding(200))},
       }) {
    SCOPED_TRACE(name);
    ASSERT_NO_THROW(EXPECT_THAT(refusal_of(bytes), AllOf(Ge(400), Lt(500))));
    expect_nothing_completed();
  }
}

using BodyLimit = RouteTest;
PENSTOCK_TEST_OVER(every_route(), BodyLimit);

TEST_P(BodyLimit, ABodyOverItsLimitGets413) {
  start("limits: {body_size: 1KiB}");
  const std::string most(1024, 'b');
  EXPECT_EQ(pass(with_body("POST", most)).request.body, most);
  EXPECT_EQ(pass(post(chunked, chunk(most) + last_chunk)).request.body, most);

  EXPECT_EQ(connect().ask(post(content_length(1025), "")).status, 413);
  expect_nothing_forwarded();

  auto [client, server, head] = begin(post(chunked, chunk(most)));
  client.send(chunk("b") + last_chunk);
  EXPECT_EQ(client.read().status, 413);
  EXPECT_THROW(server.read_body(), Closed);
}

}  // namespace
}  // namespace penstock::support
