// TLS on listeners, and the TLS client that upstreams and the store use.

#include <future>

#include "edge/tools.hpp"
#include "penstock/base/error.hpp"
#include "penstock/net/channel.hpp"

namespace penstock::support {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

class Tls : public EdgeTest {
 protected:
  void start_secure(const std::string& settings = "") {
    start(listen("tls: " + certify("site")) + settings);
  }

  // One request from `openssl s_client`, which the upstream must be serving.
  std::string s_client(const std::string& options) const {
    folder.write("request", get("/", "Connection: close\r\n"));
    return shell("openssl s_client -ign_eof -nameopt RFC2253 -connect 127.0.0.1:" + port() + " " +
                 options + " <request");
  }

  std::string check(const std::string& tls) const {
    folder.write("check.yaml", listen("tls: " + tls) + "upstream: http://127.0.0.1:1\n");
    const Result result = run_to_end(folder, {.arguments = {"check", "-c", "check.yaml"}});
    return result.code == 0 ? "accepted" : result.errors;
  }
};

auto is_from(const std::string& subject) {
  return AllOf(HasSubstr("subject=CN=" + subject + "\n"), HasSubstr("HTTP/1.1 200"));
}

TEST_F(Tls, CurlTrustsTheChainAndTheUpstreamHearsOfHttps) {
  certify("root");
  certify("issuer", "issuer", ecdsa, "root");
  certify("site", "localhost", ecdsa, "issuer");
  shell("cat site.key site.crt issuer.crt >all.pem");
  start(listen("tls: {cert_file: all.pem, key_file: all.pem}"));
  for (const std::string version : {"--tls-max 1.2", "--tlsv1.3"}) {
    auto said = std::async([&] {
      return shell("curl -sS --noproxy '*' --http1.1 --cacert root.crt " + version +
                   " https://localhost:" + port());
    });
    EXPECT_EQ(upstream.serve(ok("hello")).fields["X-Forwarded-Proto"], "https");
    EXPECT_EQ(said.get(), "hello");
  }
}

TEST_F(Tls, OldVersionsWeakCiphersAndOtherProtocolsAreRefused) {
  start_secure();
  upstream.serve_all();
  EXPECT_THAT(s_client("-tls1_1 -cipher ALL:@SECLEVEL=0"), HasSubstr("alert protocol version"));
  EXPECT_THAT(s_client("-tls1_2 -cipher ECDHE-ECDSA-AES128-SHA"), HasSubstr("handshake failure"));
  EXPECT_THAT(s_client("-alpn imap"), HasSubstr("no application protocol"));
  EXPECT_THAT(s_client("-alpn imap,http/1.1"), HasSubstr("ALPN protocol: http/1.1"));
  EXPECT_THAT(shell("openssl s_client -alpn http/1.1,h2 -connect 127.0.0.1:" + port()),
              HasSubstr("ALPN protocol: h2"));
}

TEST_F(Tls, TheCertificateIsChosenByNameAndThenByWhatTheClientCanVerify) {
  start(listen("tls: [" + certify("first", "first.test") + ", " + certify("any", "*.shop.test") +
               ", " + certify("curve", "www.shop.test") + ", " +
               certify("rsa", "WWW.shop.test", "rsa:2048") + "]"));
  upstream.serve_all();
  EXPECT_THAT(s_client("-noservername"), is_from("first"));
  EXPECT_THAT(s_client("-servername shop.test"), is_from("first"));
  EXPECT_THAT(s_client("-servername a.b.shop.test"), is_from("first"));
  EXPECT_THAT(s_client("-servername Api.Shop.test"), is_from("any"));
  for (const std::string version : {"-tls1_2", "-tls1_3"}) {
    EXPECT_THAT(s_client(version + " -servername www.shop.test"), is_from("curve"));
    EXPECT_THAT(s_client(version + " -servername www.shop.test -sigalgs rsa_pss_rsae_sha256"),
                is_from("rsa"));
  }
}

TEST_F(Tls, ARenewedCertificateIsServedAndSessionsResumeOnAnyWorker) {
  start_secure("workers: 2");
  upstream.serve_all();
  EXPECT_THAT(s_client("-tls1_2 -sess_out old"), is_from("site"));
  EXPECT_THAT(s_client("-tls1_3 -sess_out new"), is_from("site"));
  // It keeps the first worker busier than the second.
  const TlsPeer open(connect());
  ASSERT_EQ(SSL_do_handshake(open.session()), 1);

  certify("renewed");
  shell("mv renewed.crt site.crt");
  await_log("the old config stays");
  EXPECT_THAT(penstock->errors(), HasSubstr("site.key"));
  EXPECT_THAT(s_client(""), is_from("site"));

  shell("mv renewed.key site.key");
  wait_until("the new certificate", [&] { return Value(s_client(""), is_from("renewed")); });
  EXPECT_THAT(s_client("-tls1_2 -sess_in old"), HasSubstr("Reused, TLSv1.2"));
  EXPECT_THAT(s_client("-tls1_3 -sess_in new"), HasSubstr("Reused, TLSv1.3"));
  open.send(get());
  EXPECT_THAT(open.read_record(), HasSubstr("200"));
  EXPECT_THAT(penstock->errors(), Not(HasSubstr("needs a restart")));
}

TEST_F(Tls, CheckNamesTheFileOfAnUnusablePair) {
  EXPECT_EQ(check(certify("site")), "accepted");
  certify("other");
  shell(
      "openssl pkey -in site.key -aes128 -passout pass:word -out locked.key\n"
      "{ cat site.crt; head -n 4 other.crt; } >short.crt; head -n 2 site.key >short.key");
  const auto expect = [&](const std::string& files, const std::string& name, const char* fault) {
    EXPECT_THAT(check("{" + files + "}"), testing::ContainsRegex(name + ". " + fault)) << files;
  };
  expect("cert_file: site.crt, key_file: other.key", "other.key", "is not the key");
  expect("cert_file: site.crt, key_file: locked.key", "locked.key", "is encrypted");
  expect("cert_file: site.crt, key_file: short.key", "short.key", "holds no private key");
  expect("cert_file: short.crt, key_file: site.key", "short.crt", "is damaged");
  expect("cert_file: site.key, key_file: site.crt", "site.key", "holds no certificate");
  EXPECT_THAT(check(certify("weak", "localhost", "rsa:1024")), HasSubstr("too weak"));
  EXPECT_THAT(check("{cert_file: site.crt, key_file: absent.key}"), HasSubstr("cannot read"));
  EXPECT_THAT(check("{cert_file: site.crt}"), HasSubstr("key_file"));
  EXPECT_THAT(check("[]"), HasSubstr("empty"));
}

TEST_F(Tls, PlainHttpIsToldWhatIsWrong) {
  start_secure();
  Connection client = connect();
  const Message answer = client.ask(request_head("OPTIONS", "/"));
  EXPECT_EQ(answer.status, 400);
  EXPECT_THAT(answer.body, HasSubstr("HTTPS"));
  EXPECT_EQ(client.read_to_end(), "");
}

TEST_F(Tls, AHandshakeThatStallsEndsWithTheHeaderTimeout) {
  start_secure("timeouts: {header: 100ms}");
  Connection client = connect();
  client.send("\x16\x03\x01");
  EXPECT_EQ(client.read_to_end(), "");
}

TEST_F(Tls, OnlyAWholeAnswerIsFollowedByCloseNotify) {
  start_secure();
  for (const bool whole : {true, false}) {
    const TlsPeer client(connect());
    client.send("GET / HTTP/1.0\r\n\r\n");
    Connection& server = upstream.next();
    server.read();
    server.send(response_head(200, chunked) + chunk("begun"));
    EXPECT_THAT(client.read_record(), EndsWith("begun"));
    server.send(whole ? last_chunk : "");
    server.close();
    EXPECT_EQ(client.read_to_end(), "");
    EXPECT_EQ(client.got_close_notify(), whole);
  }
}

TEST_F(Tls, ACutOffUploadIsNotMadeWhole) {
  start_secure();
  const TlsPeer client(connect());
  client.send(request_head("POST", "/", chunked) + chunk("begun"));
  Connection& server = upstream.next();
  server.read_head();
  SSL_shutdown(client.session());
  EXPECT_THROW(server.read_body(), Closed);
}

TEST_F(Tls, AClientThatHasFinishedSendingStillGetsItsAnswer) {
  start_secure();
  for (const bool says_so : {true, false}) {
    TlsPeer client(connect());
    client.send(get());
    if (says_so) {
      SSL_shutdown(client.session());
    }
    client.connection().finish_sending();
    upstream.serve(ok("late"));
    EXPECT_THAT(client.read_to_end(), EndsWith("late"));
  }
}

TEST_F(Tls, ARequestIsServedBehindManyRecordsThatHoldNoData) {
  start_secure();
  TlsPeer client(connect());
  ASSERT_EQ(SSL_do_handshake(client.session()), 1);
  // Gathered first, so that they arrive faster than they can be read.
  BIO* records = BIO_new(BIO_s_mem());
  SSL_set0_wbio(client.session(), records);
  for (int count = 0; count < 12'000; ++count) {
    SSL_key_update(client.session(), SSL_KEY_UPDATE_NOT_REQUESTED);
    SSL_do_handshake(client.session());
  }
  client.send(get());
  char* bytes = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(records, &bytes));
  client.connection().send({bytes, size});
  upstream.serve(ok("served"));
  EXPECT_THAT(client.read_record(), EndsWith("served"));
}

TEST_F(Tls, LargeBodiesPassBothWaysInFullRecords) {
  start_secure();
  const std::string body = numbered_bytes(12'000'000);
  const TlsPeer client(connect());
  auto echo = std::async([&] {
    Connection& server = upstream.next();
    server.send(ok(server.read().body));
  });
  client.send(with_body("POST", body, "Connection: close\r\n"));
  // Long enough for the kernel's buffers to fill, as a rule.
  echo.wait_for(Milliseconds(300));
  std::string answer;
  std::size_t records = 0;
  for (std::string more = client.read_record(); !more.empty(); more = client.read_record()) {
    answer += more;
    ++records;
  }
  EXPECT_TRUE(answer.ends_with("\r\n\r\n" + body));
  EXPECT_GT(body.size() / records, 12'000U);
  EXPECT_TRUE(client.got_close_notify());
}

// Reads all that a server says, with `net::TlsClient`.
class Call final : private net::Watcher {
 public:
  Call(std::uint16_t port, net::TlsSession session) {
    net::Alarm give_up(loop_, [this] { loop_.stop(); });
    give_up.ring_in(patience);
    channel.socket().connect(loop_,
                             {http::Address::parse("127.0.0.1").value_or(http::Address{}), port},
                             *this, std::move(session));
    loop_.run();
  }

 private:
  void on_ready() override {
    do {
      result = channel.fill();
    } while (result == net::Io::ok);
    if (result != net::Io::blocked) {
      loop_.stop();
    }
  }

  net::Loop loop_;

 public:
  net::Channel channel;
  net::Io result = net::Io::blocked;
};

class TlsClient : public EdgeTest {
 protected:
  void SetUp() override {
    certify("site");
    SSL_CTX_use_certificate_chain_file(context_.get(), (folder.path() + "/site.crt").c_str());
    SSL_CTX_use_PrivateKey_file(context_.get(), (folder.path() + "/site.key").c_str(),
                                SSL_FILETYPE_PEM);
  }

  // How the call ended, after what the server said of its session.
  std::string call(const net::TlsClient& client, const std::string& host,
                   bool says_goodbye = true) {
    auto served = std::async([&] {
      const TlsPeer server(Connection(Descriptor(accept(door_.socket.get(), nullptr, nullptr))),
                           context_);
      SSL_do_handshake(server.session());
      server.send(SSL_session_reused(server.session()) == 1 ? "resumed, " : "new, ");
      if (says_goodbye) {
        SSL_shutdown(server.session());
      }
    });
    Call made(door_.port, client.session_for(host));
    return std::string(made.channel.input().view()) +
           (made.result == net::Io::ended ? "whole" : made.channel.socket().error().message());
  }

 private:
  Door door_;
  TlsPeer::Context context_ = TlsPeer::new_context();
};

TEST_F(TlsClient, ItResumesAndTellsACloseFromACut) {
  const net::TlsClient client({.authorities = folder.read("site.crt")});
  EXPECT_EQ(call(client, "localhost"), "new, whole");
  EXPECT_EQ(call(client, "localhost"), "resumed, whole");
  EXPECT_EQ(call(client, "localhost", false),
            "resumed, the connection was closed without ending TLS");
  EXPECT_EQ(call(client, "other.test"), "the certificate is not trusted: hostname mismatch");
  EXPECT_EQ(call(client, "127.0.0.1"), "the certificate is not trusted: IP address mismatch");
}

TEST_F(TlsClient, ANameMayEndInADot) {
  EXPECT_EQ(call(net::TlsClient({.authorities = folder.read("site.crt")}), "localhost."),
            "new, whole");
}

TEST_F(TlsClient, ItTrustsOnlyItsAuthorities) {
  certify("other");
  EXPECT_THAT(call(net::TlsClient({.authorities = folder.read("other.crt")}), "localhost"),
              HasSubstr("not trusted"));
  EXPECT_THROW(net::TlsClient({.authorities = folder.read("other.key")}), base::Error);
}

}  // namespace
}  // namespace penstock::support
