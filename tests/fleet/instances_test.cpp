// Real instances in front of real servers.

#include <algorithm>
#include <atomic>
#include <csignal>
#include <deque>
#include <filesystem>
#include <iostream>
#include <list>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "calls.hpp"
#include "support/upstream.hpp"

namespace penstock::support {
namespace {

using testing::HasSubstr;

const std::string began = "the store is unavailable";
const std::string ended = "the store is back";

std::string limit_of(int limit, std::string_view strategy = "fixed_window") {
  return fmt::format("{{name: quota, limit_by: header.X-Key, strategy: {}, limit: {}{}}}", strategy,
                     limit, strategy == "concurrency" ? "" : ", interval: 366d");
}

// With these, every kind of key is in the store.
const std::string all_kinds =
    "{name: places, limit_by: header.X-Key, strategy: concurrency, limit: 99, continue: true}, "
    "{name: log, limit_by: header.X-Key, strategy: sliding_log, limit: 50, interval: 1h, "
    "count_status: [200], ban: 1h, continue: true}, " +
    limit_of(6);

std::string request_by(const std::string& key, std::string_view path = "/") {
  return get(path, "X-Key: " + key + "\r\n");
}

std::string single(const RedisServer& server, std::string_view more = "timeout: 10s") {
  return fmt::format("{{redis: '{}', {}}}", server.url(), more);
}

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

void expect_every_key_to_expire(const RedisServer& server) {
  const std::string line = server.command({"INFO", "keyspace"}).text;
  ASSERT_THAT(line, HasSubstr("keys="));
  EXPECT_EQ(std::stoi(line.substr(line.find("keys=") + 5)),
            std::stoi(line.substr(line.find("expires=") + 8)));
}

// Clients that ask one instance each, without pause, by ever new keys.
class Load {
 public:
  explicit Load(const std::vector<std::uint16_t>& ports) {
    for (const std::uint16_t port : ports) {
      threads_.emplace_back([this, port](const std::stop_token& stop) { run(port, stop); });
    }
  }

  void await_progress() const {
    const int goal = answers_ + 60;
    wait_until("more answers", [&] { return answers_ >= goal; });
  }

 private:
  void run(std::uint16_t port, const std::stop_token& stop) {
    try {
      for (Connection client = Connection::to(port); !stop.stop_requested(); ++answers_) {
        const int status = client.ask(request_by(std::to_string(answers_ / 8))).status;
        ASSERT_THAT(status, testing::AnyOf(200, 429));
        std::this_thread::sleep_for(Milliseconds(2));
      }
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
  }

  std::atomic<int> answers_ = 0;
  std::vector<std::jthread> threads_;
};

class Instances : public testing::Test {
 protected:
  Instances() { upstream.listen(); }

  void configure(std::size_t index, const std::string& store, const std::string& rules) {
    folders[index].write(
        "test.yaml",
        fmt::format("listen: 127.0.0.1:0\nadmin: off\nworkers: 2\nlog: {{access: off}}\n"
                    "upstream: {}\n{}{}\nrules: [{}]\n",
                    upstream.url(), store.empty() ? "" : "store: ", store, rules));
  }

  void launch(const std::string& store, const std::string& rules) {
    const Folder& folder = folders.emplace_back();
    configure(folders.size() - 1, store, rules);
    programs.emplace_back(folder, Launch{.arguments = {"run", "-c", "test.yaml"}});
    ports.push_back(programs.back().port());
  }

  void start(int count, const std::string& store, const std::string& rules) {
    for (int i = 0; i < count; ++i) {
      launch(store, rules);
    }
  }

  void await_log(const std::string& part, std::size_t times = 1) {
    for (const Program& program : programs) {
      wait_until(part, [&] { return occurrences(program.errors(), part) >= times; });
    }
  }

  Message ask(std::size_t index, const std::string& key, std::string_view path = "/") {
    return Connection::to(ports[index]).ask(request_by(key, path));
  }

  // Of so many requests, to each instance in turn.
  int admitted(const std::string& key, int requests) {
    int count = 0;
    for (int i = 0; i < requests; ++i) {
      count += ask(i % ports.size(), key).status == 200 ? 1 : 0;
    }
    return count;
  }

  // Under `all_kinds`: no request fails while the fault lasts, and the limit is shared after it.
  template <typename Fault>
  void endure(Fault fault) {
    upstream.serve_all();
    {
      const Load load(ports);
      load.await_progress();
      fault(load);
      load.await_progress();
    }
    int attempt = 0;
    wait_until("sharing", [&] { return is_shared(fmt::format("after{}", ++attempt)); });
  }

  // Shares would be 3 each, and lone instances would admit 6 each.
  bool is_shared(const std::string& key) {
    const auto passes = [&](std::size_t index) { return ask(index, key).status == 200; };
    return std::ranges::all_of(std::array<std::size_t, 6>{0, 0, 0, 0, 0, 1}, passes) && !passes(1);
  }

  void TearDown() override {
    for (Program& program : programs) {
      EXPECT_EQ(program.stop(), 0) << program.errors();
      if (HasFailure()) {
        std::cerr << program.errors();
      }
    }
  }

  Upstream upstream;
  std::deque<Folder> folders;
  std::deque<Program> programs;
  std::vector<std::uint16_t> ports;
};

class InstancesByStrategy : public Instances, public testing::WithParamInterface<const char*> {};

TEST_P(InstancesByStrategy, ThreeUnderParallelLoadAdmitExactlyTheLimit) {
  const RedisServer server;
  start(3, single(server), limit_of(200, GetParam()));
  upstream.serve_all();
  std::atomic<int> refused = 0;
  {
    std::vector<std::jthread> clients;
    while (clients.size() < 12) {
      clients.emplace_back([&, client = Connection::to(ports[clients.size() % 3])]() mutable {
        for (int request = 0; request < 30; ++request) {
          refused += client.ask(request_by("a")).status == 429 ? 1 : 0;
        }
      });
    }
  }
  EXPECT_EQ(refused, 160);
  wait_until("the upstream's count", [&] { return upstream.served() == 200; });
  expect_every_key_to_expire(server);
}

INSTANTIATE_TEST_SUITE_P(Timed, InstancesByStrategy,
                         testing::Values("fixed_window", "sliding_window", "token_bucket",
                                         "sliding_log", "segmented_window"));

class InstancesThatHold : public Instances {
 protected:
  // Sends 60 requests at once, of which none is answered by the upstream.
  void expect_of_sixty(int forwarded, int refused) {
    for (int i = 0; i < 60; ++i) {
      clients.push_back(Connection::to(ports[i % 3]));
    }
    for (const Connection& client : clients) {
      client.send(request_by("a"));
    }
    const auto answered = [&] { return std::ranges::count_if(clients, &Connection::has_input); };
    wait_until("the refusals", [&] { return answered() >= refused; });
    for (int i = 0; i < forwarded; ++i) {
      upstream.next().read();
    }
    EXPECT_EQ(upstream.next_within(Milliseconds(100)), nullptr);
    EXPECT_EQ(answered(), refused);
    clients.clear();
  }

  RedisServer server;
  std::list<Connection> clients;
};

TEST_F(InstancesThatHold, ThreeUnderParallelLoadFillExactlyTheConcurrencyLimit) {
  start(3, single(server), limit_of(10, "concurrency"));
  expect_of_sixty(10, 50);
}

TEST_F(InstancesThatHold, ThreeUnderParallelLoadFillExactlyOneLeakyBucket) {
  start(3, single(server), limit_of(10, "leaky_bucket"));
  expect_of_sixty(1, 49);
}

TEST_F(Instances, AWaiterGetsThePlaceThatAnotherInstanceFrees) {
  const RedisServer server;
  start(2, single(server), "{name: one, strategy: concurrency, limit: 1, queue: {limit: 1}}");
  Connection holder = Connection::to(ports[0]);
  holder.send(get("/first"));
  Connection& held = upstream.next();
  held.read();
  Connection waiter = Connection::to(ports[1]);
  waiter.send(get("/second"));
  wait_until("the waiter", [&] { return calls_of(server, "zrank") > 0; });
  EXPECT_EQ(ask(0, "").status, 429);
  held.send(ok());
  EXPECT_EQ(upstream.serve().target, "/second");
  EXPECT_EQ(waiter.read().status, 200);
}

TEST_F(Instances, ALocalRuleIsCountedByEach) {
  const RedisServer server;
  start(2, single(server), "{name: own, scope: local, limit: 2, interval: 366d}");
  upstream.serve_all();
  EXPECT_EQ(admitted("a", 8), 4);
}

TEST_F(Instances, ALimitThatAnotherHasUsedUpComesBeforeALaterDenial) {
  const RedisServer server;
  start(2, single(server),
        "{name: quota, limit: 1, interval: 366d, continue: true}, "
        "{name: secret, action: deny, conditions: {path: /secret}}");
  upstream.serve_all();
  EXPECT_EQ(ask(0, "", "/secret").status, 403);
  EXPECT_EQ(ask(0, "").status, 200);
  EXPECT_EQ(ask(1, "", "/secret").status, 429);
}

TEST_F(Instances, AClientThatHasFinishedSendingIsStillAnswered) {
  const RedisServer server;
  start(1, single(server), limit_of(1));
  upstream.serve_all();
  Connection client = Connection::to(ports[0]);
  client.send(request_by("a"));
  client.finish_sending();
  EXPECT_EQ(client.read().status, 200);
}

TEST_F(Instances, TlsAndAUserWithOnlyTheDocumentedCommandsAreEnough) {
  const RedisServer server(
      {.settings = "user limits on >word ~penstock:* +eval +evalsha +time +get +mget +psetex +pttl "
                   "+pexpire +@sortedset +@hash\n",
       .tls = true});
  start(2,
        fmt::format("{{redis: 'rediss://limits:word@127.0.0.1:{}', tls: {{ca_file: '{}'}}, "
                    "timeout: 10s}}",
                    server.tls_port(), server.certificate_file()),
        all_kinds);
  upstream.serve_all();
  EXPECT_TRUE(is_shared("a"));
  EXPECT_EQ(occurrences(programs[0].errors(), began), 0U);
}

// Later releases must find the counters of this one.
TEST_F(Instances, AKeyOfVersionOneHasAFixedNameAndLayout) {
  const RedisServer server;
  server.command({"SET", "penstock:v1:{ma}:secret", "0123456789abcdef"});
  start(1, single(server), limit_of(5));
  upstream.serve_all();
  EXPECT_EQ(ask(0, "{password}").status, 200);
  const std::string state = server.command({"GET", "penstock:v1:{ma}:adc72dfbc00b2f4e"}).text;
  ASSERT_EQ(state.size(), 56U);
  EXPECT_EQ(state.substr(8, 8), std::string("\0\0\0\0\0\0\xf0\x3f", 8));
}

TEST_F(Instances, AReloadMayChangeOrDropTheStoreUnderLoad) {
  const RedisServer first;
  const RedisServer second;
  start(2, single(first), all_kinds);
  endure([&](const Load& load) {
    std::size_t reloads = 0;
    for (const std::string& store : {single(second), std::string(), single(first)}) {
      for (std::size_t i = 0; i < programs.size(); ++i) {
        configure(i, store, all_kinds);
      }
      await_log("reloaded", ++reloads);
      load.await_progress();
    }
  });
  expect_every_key_to_expire(second);
}

TEST_F(Instances, EachSpendsItsShareInAnOutageAndWritesItBackOnce) {
  const RedisServer server;
  start(2, single(server, "timeout: 1500ms"), limit_of(30));
  upstream.serve_all();
  await_log("used by 2 instances");
  // The log tells of the first worker to know. Two more roll calls each reach the others.
  server.command({"CONFIG", "RESETSTAT"});
  wait_until("roll calls", [&] { return calls_of(server, "zcard") >= 8; });
  EXPECT_EQ(admitted("a", 10), 10);

  server.pause();
  Connection client = Connection::to(ports[1]);
  for (int i = 0; i < 12; ++i) {
    EXPECT_EQ(client.ask(request_by("a")).status, i < 10 ? 200 : 429) << i;
  }
  await_log(began);
  server.resume();
  await_log(ended);
  EXPECT_EQ(admitted("a", 14), 10);
  EXPECT_EQ(occurrences(programs[1].errors(), began), 1U);
  EXPECT_EQ(occurrences(programs[1].errors(), ended), 1U);
}

TEST_F(Instances, ACallThatTheStoreFindsLateIsSentAgainAndIsNoOutage) {
  const RedisServer server;
  launch(single(server, "timeout: 10s, on_failure: deny"), limit_of(2, "sliding_log"));
  upstream.serve_all();
  Connection client = Connection::to(ports[0]);
  EXPECT_EQ(client.ask(request_by("a")).status, 200);
  // The group's clock jumps a minute ahead.
  server.command({"EVAL",
                  "redis.call('SET', KEYS[1], struct.pack('<ddd', redis.call('TIME')[1] * 1000 + "
                  "61000, 0, 0))",
                  "1", "penstock:v1:{ma}:clock"});
  EXPECT_EQ(client.ask(request_by("a")).status, 200);
  EXPECT_EQ(client.ask(request_by("a")).status, 429);
}

TEST_F(Instances, TheLogSaysWhenTheStoreHasLostItsData) {
  const RedisServer server;
  launch(single(server), limit_of(2));
  wait_until("each worker's roll call", [&] { return calls_of(server, "zcard") >= 2; });
  EXPECT_EQ(occurrences(programs[0].errors(), "lost its data"), 0U);
  server.command({"FLUSHALL"});
  await_log("lost its data");
}

TEST_F(Instances, ADrainGivesBackThePlaceOfItsLastRequest) {
  const RedisServer server;
  start(2, single(server), limit_of(1, "concurrency"));
  Connection client = Connection::to(ports[0]);
  client.send(request_by("a"));
  Connection origin = upstream.accept();
  programs[0].signal(SIGTERM);
  wait_until("the drain", [&] { return occurrences(programs[0].errors(), "draining") == 1; });
  // The store runs nothing for a moment, and drops what it holds for a client that has gone.
  server.command({"CLIENT", "PAUSE", "300"});
  origin.send(ok());
  EXPECT_EQ(client.read().status, 200);
  client.close();
  EXPECT_EQ(programs[0].wait(), 0);
  programs.pop_front();
  upstream.serve_all();
  EXPECT_EQ(ask(1, "a").status, 200);
}

TEST_F(Instances, OneThatRestartsInAnOutageStillSpendsOnlyItsShare) {
  RedisServer server;
  start(2, single(server) + "\nstate_dir: state", limit_of(6));
  upstream.serve_all();
  wait_until("the saved number", [&] {
    return std::filesystem::exists(folders[1].path() + "/state/127.0.0.1_0/instances");
  });
  server.kill();
  EXPECT_EQ(programs.back().stop(), 0);
  programs.pop_back();
  ports = {
      programs.emplace_back(folders[1], Launch{.arguments = {"run", "-c", "test.yaml"}}).port()};
  EXPECT_EQ(admitted("a", 6), 3);
}

TEST_F(Instances, OnFailureMayAllowOrDenyAndSharingBeginsWhenTheStoreDoes) {
  RedisServer server;
  server.kill();
  launch(single(server, "timeout: 10s, on_failure: allow"), limit_of(4));
  launch(single(server, "timeout: 10s, on_failure: deny"), limit_of(4));
  upstream.serve_all();
  for (int i = 0; i < 6; ++i) {
    EXPECT_EQ(ask(0, "many").status, 200);
  }
  EXPECT_EQ(ask(0, "one").status, 200);
  const Message refusal = ask(1, "one");
  EXPECT_EQ(refusal.status, 429);
  EXPECT_EQ(refusal.fields["Retry-After"], "1");

  await_log(began);
  server.start();
  await_log(ended);
  EXPECT_EQ(admitted("many", 2), 0);
  EXPECT_EQ(admitted("one", 6), 3);
}

TEST_F(Instances, NoRequestFailsWhileTheStoreIsStopped) {
  const RedisServer server;
  start(2, single(server, "timeout: 300ms"), all_kinds);
  endure([&](const Load& load) {
    server.pause();
    await_log(began);
    load.await_progress();
    server.resume();
  });
  expect_every_key_to_expire(server);
}

TEST_F(Instances, NoRequestFailsWhileTheStoreRestarts) {
  RedisServer server;
  start(2, single(server), all_kinds);
  endure([&](const Load& load) {
    server.kill();
    load.await_progress();
    server.start();
  });
  expect_every_key_to_expire(server);
}

TEST_F(Instances, FlushingTheScriptsIsNoOutage) {
  const RedisServer server;
  start(2, single(server), all_kinds);
  endure([&](const Load& load) {
    for (int i = 0; i < 3; ++i) {
      server.command({"SCRIPT", "FLUSH"});
      load.await_progress();
    }
  });
  EXPECT_EQ(occurrences(programs[0].errors(), began), 0U);
  expect_every_key_to_expire(server);
}

TEST_F(Instances, NoRequestFailsInAFailover) {
  RedisSentinels servers;
  start(2,
        fmt::format("{{sentinel: {{master: {}, addresses: ['{}']}}, timeout: 10s}}",
                    RedisSentinels::master_name, servers.sentinel().address()),
        all_kinds);
  endure([&](const Load& /*load*/) {
    servers.master().kill();
    servers.fail_over();
  });
  expect_every_key_to_expire(servers.master());
}

TEST_F(Instances, NoRequestFailsWhileSlotsMoveAndTheCountsMoveWithThem) {
  RedisCluster cluster;
  start(2, fmt::format("{{cluster: ['{}'], timeout: 10s}}", cluster.node(0).address()), all_kinds);
  endure([&](const Load& load) {
    EXPECT_EQ(admitted("before", 4), 4);
    for (const char* const tag : {"ma", "qp", "dj", "wz", "lg"}) {
      const auto slot =
          static_cast<unsigned>(cluster.node(0).command({"CLUSTER", "KEYSLOT", tag}).number);
      cluster.migrate(slot, 1);
      load.await_progress();
    }
  });
  for (const Program& program : programs) {
    wait_until("the end of any outage", [&] {
      return occurrences(program.errors(), began) == occurrences(program.errors(), ended);
    });
  }
  EXPECT_EQ(admitted("before", 6), 2);
  expect_every_key_to_expire(cluster.node(1));
  expect_every_key_to_expire(cluster.node(2));
}

}  // namespace
}  // namespace penstock::support
