// API keys, lookups and forward_as, through the real binary.

#include <csignal>

#include "support/fixture.hpp"

namespace penstock::support {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Of the key `abc`.
const std::string digest = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const std::string with_keys = "identity: {api_keys: {file: keys.txt}, forward_as: X-User}\n";

class Identity : public ProxyTest {
 protected:
  Result run(std::vector<std::string> arguments) const {
    return run_to_end(folder, {.arguments = std::move(arguments)});
  }

  Result check_keys(const std::string& keys) const {
    folder.write("keys.txt", keys);
    folder.write("penstock.yaml", "upstream: http://127.0.0.1:1\n" + with_keys);
    return run({"check"});
  }

  // Returns the header that carries it.
  std::string make_key(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"api-key", "--file", "keys.txt"});
    const Result made = run(std::move(arguments));
    EXPECT_EQ(made.code, 0) << made.errors;
    return "X-Api-Key: " + made.output.substr(0, made.output.find('\n')) + "\r\n";
  }

  std::string user_of(const std::string& fields) {
    return pass(get("/", fields)).request.fields["X-User"];
  }

  void await_error_log(const std::string& text) const {
    wait_until(text, [&] { return penstock->errors().find(text) != std::string::npos; });
  }

  void await_failure(const std::string& reason) const {
    const std::string text = R"("auth_failure":")" + reason + '"';
    wait_until(text, [&] { return penstock->output().find(text) != std::string::npos; });
  }
};

TEST_F(Identity, KeysFromTheCommandGetTheQuotaOfTheirPlan) {
  folder.write("keys.txt", "# A last line with no end");
  const std::string alice = make_key({"alice", "--claim", "plan=free"});
  const std::string also_alice = make_key({"alice", "--claim", "plan=free"});
  const std::string bob = make_key({R"(Bob "B\" #1)", "--claim", "plan=pro, yearly"});
  EXPECT_THAT(folder.read("keys.txt"), Not(HasSubstr("psk_")));
  start(with_keys + R"(rules:
- {name: pro, conditions: {claim.plan: "pro, yearly"}, action: bypass}
- {name: free, limit_by: user_id, strategy: token_bucket, limit: 1, interval: 30d}
)");
  EXPECT_EQ(user_of(alice), "alice");
  EXPECT_EQ(connect().ask(get("/", also_alice)).status, 429);
  EXPECT_EQ(user_of(bob), R"(Bob%20"B\"%20#1)");
  EXPECT_EQ(pass(get("/", bob)).response.status, 200);
  EXPECT_EQ(user_of("X-Api-Key: guess\r\n"), "");
  await_failure("unknown_api_key");
}

TEST_F(Identity, TheCommandKeepsTheKeyOutOfItsEntryAndRefusesWhatTheFileCannotHold) {
  const Result made = run({"api-key", "alice", "--claim", "plan=pro"});
  EXPECT_THAT(made.output, testing::MatchesRegex("[0-9a-f]{64} alice plan=pro\n"));
  EXPECT_THAT(made.errors, HasSubstr("psk_"));
  EXPECT_EQ(run({"api-key", "a\nb"}).code, 2);
  EXPECT_EQ(run({"api-key", ""}).code, 2);
  EXPECT_EQ(run({"api-key", "alice", "--claim", "plan"}).code, 2);
  const Result unwritten = run({"api-key", "alice", "--file", "no/keys.txt"});
  EXPECT_EQ(unwritten.code, 1);
  EXPECT_EQ(unwritten.output, "");
}

TEST_F(Identity, AnEditOfTheKeyFileTakesEffectUnlessItHasAMistake) {
  folder.write("keys.txt", "\xef\xbb\xbf# Keys\r\n\r\n  " + digest + "\talice  # Since May\r\n");
  start(with_keys);
  EXPECT_EQ(user_of("X-Api-Key: abc\r\n"), "alice");
  folder.write("keys.txt", digest + "\n");
  await_error_log("the old config stays in force");
  EXPECT_EQ(user_of("X-Api-Key: abc\r\n"), "alice");
  folder.write("keys.txt", "# " + digest + " alice\n");
  wait_until("the key to be revoked", [&] { return user_of("X-Api-Key: abc\r\n").empty(); });
}

TEST_F(Identity, EachMistakeInTheKeyFileIsNamedWithItsLineAndNoKeyIsShown) {
  const Result result =
      check_keys(digest + " alice\npsk_pasted bob\n" + digest + " bob\n" + digest +
                 " Ada Lovelace\n" + digest + " a plan=pro,tier=2\n" + digest + " \"open\n" +
                 digest + " plan=pro\n" + digest + ": a\n");
  EXPECT_EQ(result.code, 1);
  for (const char* expected :
       {"keys.txt:2:1: error: a line must start with",
        "keys.txt:3:1: error: this digest is also on line 1",
        "keys.txt:4:70: error: a claim must be", "keys.txt:5:76: error: `,` is out of place",
        "keys.txt:6:66: error: this quote", "keys.txt:7:70: error: `=` is out of place",
        "keys.txt:8:1: error: a space must follow"}) {
    EXPECT_THAT(result.errors, HasSubstr(expected));
  }
  EXPECT_THAT(result.errors, Not(HasSubstr("psk_pasted")));
}

TEST_F(Identity, CheckRefusesSettingsThatCannotWork) {
  for (const auto& [settings, expected] : std::vector<std::pair<std::string, std::string>>{
           {"api_keys: {file: none.txt}", "cannot read"},
           {"lookup: {url: 'http://app/me'}", "`send` is missing"},
           {"lookup: {url: 'http://app/me', send: sessionid}", "header.NAME or cookie.NAME"},
           {"lookup: {url: 'http://app/me', send: header.Content-Length}", "carry a credential"},
           {"lookup: {url: 'http://app/me', send: header.X-T}, forward_as: x_t", "no other use"},
           {"forward_as: Host", "no other use"}}) {
    folder.write("penstock.yaml", "upstream: http://127.0.0.1:1\nidentity: {" + settings + "}\n");
    const Result result = run({"check"});
    EXPECT_EQ(result.code, 1);
    EXPECT_THAT(result.errors, HasSubstr(expected));
  }
}

TEST_F(Identity, ExplainVerifiesAKeyAndMakesNoLookup) {
  folder.write("keys.txt", digest + " alice\n");
  folder.write("penstock.yaml", "identity: {api_keys: {file: keys.txt}, lookup: {url: '" +
                                    upstream.url() + "', send: cookie.sid}}\n" +
                                    quota_of(1, "user_id"));
  const auto explain = [&](const char* header) {
    return run({"explain", "GET", "/", "-H", header}).output;
  };
  EXPECT_THAT(explain("X-Api-Key: abc"), HasSubstr("alice (from an API key)"));
  EXPECT_THAT(explain("X-Api-Key: guess"), AllOf(HasSubstr("digest"), Not(HasSubstr("guess"))));
  EXPECT_THAT(explain("Cookie: sid=1"), HasSubstr("identity.lookup is not asked"));
}

TEST_F(Identity, OnlyPenstockCanSetTheForwardedUser) {
  folder.write("keys.txt", digest + " alice\n");
  start(with_keys);
  const std::string forged = "X-User: root\r\nx_user: root\r\n";
  const Message anonymous =
      pass(request_head("POST", "/", chunked + forged) + "0\r\n" + forged + "\r\n").request;
  for (const Fields& fields : {anonymous.fields, anonymous.trailers}) {
    EXPECT_FALSE(fields.has("X-User") || fields.has("X_User"));
  }
  EXPECT_EQ(user_of(forged + "Connection: X-User\r\nX-Api-Key: abc\r\n"), "alice");
}

class Lookup : public Identity {
 protected:
  void start_lookup(const std::string& more, const std::string& rules = "") {
    start("identity:\n  forward_as: X-User\n  lookup: {url: '" + application.url() +
          "/me?v=1', send: [cookie.sid], " + more + "}\n" + rules);
  }

  static std::string session(const std::string& id) { return "Cookie: sid=" + id + "\r\n"; }

  Connection visit(const std::string& id) const {
    Connection client = connect();
    client.send(get("/", session(id)));
    return client;
  }

  // Whom the upstream is told that this client's request is from.
  std::string finish(Connection& client) {
    const Message request = upstream.serve();
    EXPECT_EQ(client.read().status, 200);
    return request.fields["X-User"];
  }

  std::string user_after(const std::string& answer) {
    Connection client = visit(std::to_string(++sessions));
    Connection& asked = application.next();
    asked.read();
    asked.offer(answer);
    return finish(client);
  }

  Upstream application;
  int sessions = 0;
};

TEST_F(Lookup, ASessionIsLookedUpOnceAndItsUserLimited) {
  application.listen();
  start_lookup("timeout: 15s", "workers: 2\n" + quota_of(2, "user_id"));
  Connection first = connect();
  first.send(with_body("POST", "secret", "Cookie: theme=dark; sid=a\r\nAuthorization: x\r\n"));
  Connection second = visit("a");
  const Message question = application.serve(ok("", "X-User-Id: alice\r\n"));
  EXPECT_EQ(question.method + question.target + question.body, "GET/me?v=1");
  EXPECT_EQ(question.fields["Cookie"], "sid=a");
  EXPECT_FALSE(question.fields.has("Authorization"));
  EXPECT_EQ(upstream.serve().fields["X-User"], "alice");
  EXPECT_EQ(upstream.serve().fields["X-User"], "alice");
  EXPECT_EQ(first.read().status + second.read().status, 400);
  EXPECT_EQ(visit("a").read().status, 429);

  Connection elsewhere = visit("b");
  application.serve(ok("", "X-User-Id: alice\r\n"));
  EXPECT_EQ(elsewhere.read().status, 429);
  EXPECT_EQ(application.connections_accepted(), 1);
}

TEST_F(Lookup, ACookieIsAskedAboutAsItWasSent) {
  application.listen();
  start_lookup("timeout: 15s");
  // Python's servers read escapes only within the quotes, so these are two sessions.
  for (const auto& [cookie, user] : {std::pair(R"(a\054b)", "ann"), {R"("a\054b")", "bo"}}) {
    Connection client = visit(cookie);
    const Message question = application.serve(ok("", "X-User-Id: " + std::string(user) + "\r\n"));
    EXPECT_EQ(question.fields["Cookie"], "sid=" + std::string(cookie));
    EXPECT_EQ(finish(client), user);
  }
}

TEST_F(Lookup, NoSpellingOfTheForwardedHeaderComesFromAClient) {
  start_lookup("timeout: 15s");
  const Message request = pass(get("/", "X.User: root\r\nx~user: root\r\nX1User: a\r\n")).request;
  EXPECT_FALSE(request.fields.has("X.User"));
  EXPECT_FALSE(request.fields.has("x~user"));
  EXPECT_TRUE(request.fields.has("X1User"));
}

TEST_F(Lookup, ASlowAnswerHoldsUpNobodyElseAndItsClientMayLeave) {
  application.listen();
  start_lookup("timeout: 15s");
  Connection slow = visit("slow");
  Connection& held = application.next();
  held.read();
  EXPECT_EQ(user_after(ok("", "X-User-Id: bob\r\n")), "bob");
  slow.reset();
  EXPECT_EQ(user_of(""), "");
  held.send(ok("", "X-User-Id: alice\r\n"));
  EXPECT_EQ(user_of(session("slow")), "alice");
}

TEST_F(Lookup, ASilentApplicationIsSoonNotWaitedFor) {
  application.listen();
  start_lookup("timeout: 50ms");
  wait_until("lookups to stop", [&] {
    EXPECT_EQ(user_of(session(std::to_string(++sessions))), "");
    return penstock->output().find("lookup_down") != std::string::npos;
  });
  await_failure("lookup_timeout");
  await_error_log("did not answer in time");
}

TEST_F(Lookup, ADeadApplicationLeavesRequestsUnauthenticatedUntilItIsBack) {
  start_lookup("timeout: 15s");
  EXPECT_EQ(user_of(session("a")), "");
  await_failure("lookup_unreachable");
  application.listen();
  EXPECT_EQ(user_after(ok("", "X-User-Id: alice\r\n")), "alice");
}

TEST_F(Lookup, OnlyASoundAnswerNamesAUser) {
  application.listen();
  start_lookup("timeout: 15s, user_json: id");
  const std::string alice = R"({"id": "alice"})";
  for (const std::string& answer :
       {std::string("SSH-2.0\r\n\r\n"), ok("<html>"), ok(alice + std::string(70'000, ' ')),
        response_head(302, "Location: /login\r\n" + content_length(alice.size())) + alice,
        response_head(500, content_length(0)), response_head(200, chunked) + "zz\r\n"}) {
    EXPECT_EQ(user_after(answer), "") << answer.substr(0, 50);
  }
  EXPECT_EQ(user_after(response_head(103) + response_head(200, chunked) + chunk(R"({"id": 4)") +
                       chunk("2}") + last_chunk),
            "42");
  EXPECT_EQ(user_after(ok(R"({"id": "a\r\nX-Admin: 1"})")), "a%0D%0AX-Admin:%201");
}

TEST_F(Lookup, AnswersOutlastAReloadThatLeavesTheLookupAlone) {
  application.listen();
  start_lookup("timeout: 15s");
  EXPECT_EQ(user_after(ok("", "X-User-Id: alice\r\n")), "alice");
  std::string config = folder.read("test.yaml") + quota_of(100);
  folder.write("test.yaml", config);
  penstock->signal(SIGHUP);
  await_error_log("1 rule in force");
  EXPECT_EQ(user_of(session("1")), "alice");

  config.replace(config.find("v=1"), 3, "v=2");
  folder.write("test.yaml",
               config + "- {name: other, priority: -1, action: deny, conditions: {path: /x}}\n");
  penstock->signal(SIGHUP);
  wait_until("the reload",
             [&] { return penstock->errors().find("2 rules in") != std::string::npos; });
  sessions = 0;
  EXPECT_EQ(user_after(ok("", "X-User-Id: bob\r\n")), "bob");
}

TEST_F(Lookup, AQuestionThatComesBackToPenstockGoesOnToTheUpstream) {
  application.listen();
  start_lookup("timeout: 15s");
  Connection client = visit("a");
  // The test stands in for a load balancer in front of Penstock.
  Connection& balancer = application.next();
  const std::string mark = balancer.read().fields["Penstock-Lookup"];
  const Passage passage = pass(get("/me", session("a") + "Penstock-Lookup: " + mark + "\r\n"));
  EXPECT_THAT(passage.request.fields.all("X-User"), IsEmpty());
  balancer.send(ok("", "X-User-Id: alice\r\n"));
  EXPECT_THAT(upstream.serve().fields.all("X-User"), ElementsAre("alice"));
}

}  // namespace
}  // namespace penstock::support
