#include <zlib.h>

#include <filesystem>
#include <thread>

#include <boost/json/parse.hpp>

#include "support/fixture.hpp"

namespace penstock::support {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Result replay(const Folder& folder, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"replay", "-c", "test.yaml"});
  return run_to_end(folder, {.arguments = std::move(arguments)});
}

std::int64_t figure(const Result& result, const std::string& pointer) {
  return boost::json::parse(result.output).at_pointer(pointer).as_int64();
}

// The log holds the times at which the limits were judged, so how long anything takes may change
// the verdicts, but never the agreement.
class OwnLog : public ProxyTest {
 protected:
  void note(const Message& response) {
    ++requests;
    limited += response.status == 429 ? 1 : 0;
  }

  void expect_same_verdicts() {
    ASSERT_EQ(penstock->stop(), 0);
    folder.write("own.log", penstock->output());
    const Result result = replay(folder, {"own.log", "--json"});
    ASSERT_EQ(result.code, 0) << result.errors;
    EXPECT_GT(limited, 0);
    EXPECT_EQ(figure(result, "/report/runs/0/outcomes/limited"), limited);
    EXPECT_EQ(figure(result, "/report/reproduced"), requests) << penstock->output();
    EXPECT_EQ(figure(result, "/report/beyond_rules"), 0);
  }

  // One after another, from three addresses. The short limit lapses many times meanwhile.
  void exercise(const std::string& settings) {
    start("rules:\n- {name: short, conditions: {path: /short}, limit: 2, interval: 30ms, " +
          settings + "}\n- {name: long, limit: 9, interval: 300d, " + settings + "}");
    upstream.serve_all();
    for (int i = 0; i < 240; ++i) {
      note(connect("127.0.0." + std::to_string(2 + i % 3)).ask(get(i % 5 == 0 ? "/" : "/short")));
      std::this_thread::sleep_for(Milliseconds(i % 7 == 0 ? 3 : 0));
    }
    expect_same_verdicts();
  }

  std::atomic<int> requests = 0;
  std::atomic<int> limited = 0;
};

TEST_F(OwnLog, ReproducesAFixedWindow) {
  exercise("strategy: fixed_window");
}

TEST_F(OwnLog, ReproducesASlidingWindow) {
  exercise("strategy: sliding_window");
}

TEST_F(OwnLog, ReproducesASlidingLog) {
  exercise("strategy: sliding_log");
}

TEST_F(OwnLog, ReproducesASegmentedWindow) {
  exercise("strategy: segmented_window");
}

TEST_F(OwnLog, ReproducesATokenBucket) {
  exercise("strategy: token_bucket");
}

TEST_F(OwnLog, ReproducesBans) {
  exercise("strategy: sliding_log, ban: 45ms");
}

TEST_F(OwnLog, ReproducesALeakyBucket) {
  start("rules: [{name: a, strategy: leaky_bucket, limit: 1, interval: 1s, bucket_size: 1}]");
  upstream.serve_all();
  std::vector<Connection> clients;
  for (int i = 0; i < 8; ++i) {
    clients.push_back(connect());
    clients.back().send(get());
  }
  for (Connection& client : clients) {
    note(client.read());
  }
  expect_same_verdicts();
}

TEST_F(OwnLog, ReproducesConcurrencyThoughTheLongRequestIsLoggedLast) {
  start("rules: [{name: a, strategy: concurrency, limit: 1}]");
  for (int round = 0; round < 3; ++round) {
    Exchange held = begin(get());
    note(connect().ask(get()));
    note(pass(get(), ok(), "127.0.0.2").response);
    // The log tells an end only to the millisecond.
    std::this_thread::sleep_for(Milliseconds(5));
    held.server.send(ok());
    note(held.client.read());
  }
  expect_same_verdicts();
}

TEST_F(OwnLog, ReproducesCountedStatusesApartFromPenstocksOwn) {
  start(R"(rules:
- {name: secret, action: deny, conditions: {header.X-Secret: {exists: true}}}
- {name: a, strategy: sliding_log, limit: 3, interval: 1d, count_status: [403]})");
  note(connect().ask(get("/", "X-Secret: 1\r\n")));
  for (const int status : {403, 200, 200, 429, 403, 200}) {
    ++requests;
    EXPECT_EQ(pass(get(), response_head(status, content_length(0))).response.status, status);
  }
  // Unanswered, it stays charged.
  Exchange failed = begin(with_body("POST", "x"));
  failed.server.close();
  note(failed.client.read());
  note(connect().ask(get()));
  expect_same_verdicts();
}

TEST_F(OwnLog, ReproducesUsersAndClientsBehindAProxyOnSeveralWorkers) {
  start(R"(workers: 4
trusted_proxies: [127.0.0.1]
identity: {header: {name: X-User-Id, from: [127.0.0.1]}}
rules:
- {name: users, limit_by: user_id, strategy: sliding_log, limit: 7, interval: 1d}
- {name: others, strategy: token_bucket, limit: 11, interval: 300d})");
  upstream.serve_all();
  {
    // Each has keys of its own: the log cannot tell which of two workers took a key's lock first.
    std::vector<std::jthread> senders;
    for (const char* const name : {"1", "2", "3", "4"}) {
      senders.emplace_back([this, number = std::string(name)] {
        for (int i = 0; i < 60; ++i) {
          std::string fields = "X-Forwarded-For: 2001:db8:" + number + "::" + std::to_string(i);
          fields += i % 2 == 0 ? "\r\n" : "\r\nX-User-Id: \"user\" " + number + "\r\n";
          note(connect().ask(get("/", fields)));
        }
      });
    }
  }
  EXPECT_EQ(limited, 4 * (60 - 7 - 11));
  expect_same_verdicts();
}

class Command : public testing::Test {
 protected:
  Command() { folder.write("test.yaml", "rules: [{name: quota, limit: 2, interval: 1m}]"); }

  static std::string lines(int count, const std::string& clock) {
    std::string text;
    for (int i = 0; i < count; ++i) {
      text += "192.0.2.1 - - [15/Nov/2023:" + clock + " +0000] \"GET / HTTP/1.1\" 200 5\n";
    }
    return text;
  }

  // Adds one more gzip member to the file.
  void append_gzip(const std::string& name, const std::string& text) const {
    gzFile file = gzopen((folder.path() + "/" + name).c_str(), "ab");
    gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
    ASSERT_EQ(gzclose(file), Z_OK);
  }

  Folder folder;
};

TEST_F(Command, MergesRotatedAndCompressedLogsInAnyOrder) {
  folder.write("a.log", lines(50, "00:02:00"));
  append_gzip("a.log.2.gz", lines(50, "00:00:00"));
  append_gzip("a.log.2.gz", lines(50, "00:01:00"));
  folder.write("empty.log", "");
  const Result result =
      replay(folder, {"a.log", "empty.log", "a.log.2.gz", "--window", "4", "--json"});
  EXPECT_EQ(result.code, 0);
  EXPECT_EQ(figure(result, "/report/requests"), 150);
  EXPECT_EQ(figure(result, "/report/late"), 0);
  EXPECT_EQ(figure(result, "/report/runs/0/outcomes/passed"), 6);
}

TEST_F(Command, LosesNoLineBetweenTheReaderAndTheEngine) {
  folder.write("a.log", lines(12'000, "00:00:00"));
  const Result result = replay(folder, {"a.log", "--window", "4000", "--json"});
  EXPECT_EQ(figure(result, "/report/runs/0/clients/0/requests"), 12'000);
  EXPECT_EQ(figure(result, "/report/runs/0/outcomes/limited"), 11'998);
}

TEST_F(Command, OneLineFromTheFutureHoldsNothingBack) {
  folder.write("a.log", lines(1, "00:00:00") + lines(1, "23:00:00") + lines(50, "00:01:00"));
  folder.write("b.log", lines(50, "00:02:00"));
  EXPECT_EQ(figure(replay(folder, {"a.log", "b.log", "--window", "4", "--json"}), "/report/late"),
            0);
}

TEST_F(Command, CountsAndNamesUnreadableLinesAndReadsOn) {
  std::string last = lines(1, "00:00:00");
  last.pop_back();
  folder.write("a.log", "secret\n\n" + last + "\r\n" + std::string(300'000, 'x') + "\n" + last);
  const Result result = replay(folder, {"a.log"});
  EXPECT_EQ(result.code, 0);
  EXPECT_THAT(result.output,
              AllOf(HasSubstr("2 requests from 1 client"), HasSubstr("2 unreadable lines, of 4"),
                    HasSubstr("a.log:1: it is in no known format"),
                    HasSubstr("a.log:4: it is over 128KiB"), Not(HasSubstr("secret"))));
}

TEST_F(Command, FailsOnWhatIsMissingDamagedOrNoLog) {
  append_gzip("whole.gz", lines(9000, "00:00:00"));
  folder.write("cut.gz", folder.read("whole.gz").substr(0, 1000));
  for (const char* const name : {"missing.log", ".", "cut.gz", "test.yaml"}) {
    const Result result = replay(folder, {name});
    EXPECT_EQ(result.code, 1) << name;
    EXPECT_THAT(result.errors, HasSubstr(std::string("cannot read ") + name));
  }
}

TEST_F(Command, SaysWhatChangesAndWhatItCannotJudge) {
  folder.write("a.log", lines(5, "00:00:00"));
  folder.write("new.yaml", R"(rules:
- {name: bots, action: deny, conditions: {user_agent: ""}}
- {name: quota, limit: 4, interval: 1m})");
  EXPECT_THAT(replay(folder, {"a.log", "--against", "new.yaml"}).output,
              AllOf(HasSubstr("0 newly stopped, 2 newly passed"),
                    HasSubstr("bots: not judged, since the log lacks user_agent"),
                    HasSubstr("A limit of 5 would spare 99%")));
  EXPECT_EQ(replay(folder, {"a.log", "--against", "missing.yaml"}).code, 1);
}

TEST_F(Command, TextFromALogStaysText) {
  const std::string line =
      R"({"time":"2023-11-15T00:00:00.000Z","client":"::1","method":"GET","path":"/",)"
      "\"user_id\":\"<b>\\u001b[2J\xc2\x9b\\u00ff\",\"outcome\":\"passed\",\"status\":200}\n";
  folder.write("a.log", line + line + line);
  const Result result = replay(folder, {"a.log", "--html", "a.html"});
  EXPECT_THAT(result.output, HasSubstr("user <b>\uFFFD[2J\uFFFD\uFFFD"));
  EXPECT_THAT(folder.read("a.html"),
              AllOf(HasSubstr("user &#60;b&#62;\uFFFD"), HasSubstr("<svg"), Not(HasSubstr("<b>"))));
  EXPECT_EQ(figure(replay(folder, {"a.log", "--json"}), "/report/clients"), 1);
}

TEST_F(Command, ThePageNeverOverwritesALog) {
  folder.write("a.log", lines(1, "00:00:00"));
  folder.write("b.log", lines(1, "00:00:00"));
  EXPECT_EQ(replay(folder, {"--html", "a.log", "b.log"}).code, 2);
  EXPECT_EQ(folder.read("a.log"), lines(1, "00:00:00"));
}

TEST_F(Command, ReadsEveryLineOfARealApacheLog) {
  const std::string path = PENSTOCK_SOURCE_DIR "/../shared/data/apache-combined.log";
  if (!std::filesystem::exists(path)) {
    GTEST_SKIP() << "there is no " << path;
  }
  const Result result = replay(folder, {path, "--json"});
  EXPECT_EQ(figure(result, "/report/requests"), 3000);
  EXPECT_EQ(figure(result, "/report/late"), 0);
}

}  // namespace
}  // namespace penstock::support
