#include "penstock/redis/client.hpp"

#include <semaphore.h>

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "penstock/net/sleeper.hpp"
#include "redis/servers.hpp"
#include "support/waiting.hpp"

namespace penstock::redis {
namespace {

using namespace std::chrono_literals;
using Kind = config::Store::Kind;
using support::RedisCluster;
using support::RedisSentinels;
using support::RedisServer;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string_view>;

const Script add("return redis.call('INCRBY', KEYS[1], ARGV[1])");

http::HostPort place_of(const RedisServer& server) {
  return {"127.0.0.1", server.port()};
}

// With a timeout that no busy machine reaches.
config::Store store_at(const RedisServer& server, Kind kind = Kind::single) {
  return {.kind = kind,
          .addresses = {place_of(server)},
          .master = RedisSentinels::master_name,
          .timeout = 5s};
}

// GCC 12's std::binary_semaphore can miss a release.
class Turn {
 public:
  Turn() { sem_init(&semaphore_, 0, 0); }
  void release() { sem_post(&semaphore_); }
  void acquire() { sem_wait(&semaphore_); }

 private:
  sem_t semaphore_{};
};

// The test and the client's loop take turns. A result is its text, its number or its fate.
class RedisClient : public testing::Test, private net::Watcher {
 protected:
  ~RedisClient() override {
    loop.stop();
    loops_turn_.release();
  }

  void start(const config::Store& store) {
    changes.clear();
    client.emplace(loop, make_deployment(store),
                   [this](const Change& change) { changes.push_back(change); });
  }

  template <typename Condition>
  void run_until(const std::string& awaited, Condition holds) {
    support::wait_until(awaited, [&] {
      pause_.sleep_for(1ms);
      loops_turn_.release();
      tests_turn_.acquire();
      return holds();
    });
  }

  const std::string& begin(const Words& words) {
    std::string& outcome = outcomes_.emplace_back();
    if (!client->send(slot_of(words.size() > 1 ? words[1] : ""), words, noting(outcome))) {
      outcome = "refused";
    }
    return outcome;
  }

  const std::string& begin(const Script& script, const Words& keys, const Words& arguments) {
    std::string& outcome = outcomes_.emplace_back();
    if (!client->call(slot_of(keys.front()), script, keys, arguments, noting(outcome))) {
      outcome = "refused";
    }
    return outcome;
  }

  std::string await(const std::string& outcome) {
    run_until("a result", [&] { return !outcome.empty(); });
    return outcome;
  }

  std::string run(const Words& words) { return await(begin(words)); }
  std::string add_one(std::string_view key = "n") { return await(begin(add, {key}, {"1"})); }

  std::string await_change(bool available) {
    run_until("a change",
              [&] { return !changes.empty() && changes.back().available == available; });
    return changes.back().cause;
  }

  net::Loop loop;
  std::optional<Client> client;
  std::vector<Change> changes;

 private:
  static Client::OnResult noting(std::string& outcome) {
    return [&outcome](const Result& result) {
      EXPECT_EQ(outcome, "");
      if (result.fate != Fate::answered) {
        outcome = result.fate == Fate::not_run ? "not run" : "may have run";
      } else if (result.reply.text().empty()) {
        outcome = std::to_string(result.reply.integer());
      } else {
        outcome = result.reply.text();
      }
    };
  }

  void on_ready() override {
    tests_turn_.release();
    loops_turn_.acquire();
  }

  net::Sleeper pause_{loop, *this};
  std::deque<std::string> outcomes_;
  Turn loops_turn_;
  Turn tests_turn_;
  std::jthread thread_{[this] {
    loops_turn_.acquire();
    loop.run();
  }};
};

long statistic(const RedisServer& server, const std::string& label) {
  const std::string text = server.command({"INFO", "everything"}).text;
  const std::size_t at = text.find(label);
  return at == std::string::npos ? 0 : std::stol(text.substr(at + label.size()));
}

TEST_F(RedisClient, CarriesAnyBytesAndEveryKindOfReply) {
  const RedisServer server;
  start(store_at(server));
  const std::string value = std::string("\r\n\0$", 4) + std::string(3'000'000, 'x');
  EXPECT_EQ(run({"SET", "k", value}), "OK");
  EXPECT_TRUE(run({"GET", "k"}) == value);
  EXPECT_THAT(run({"INCR", "k"}), HasSubstr("not an integer"));
  bool seen = false;
  client->send(0, Words{"EVAL", "return {-7, {'a'}, false}", "0"}, [&](const Result& result) {
    seen = true;
    EXPECT_EQ(result.reply.size(), 3);
    EXPECT_EQ(result.reply[0].integer(), -7);
    EXPECT_EQ(result.reply[1][0].text(), "a");
    EXPECT_EQ(result.reply[2].kind(), Reply::Kind::nil);
    EXPECT_EQ(result.reply[9][9].kind(), Reply::Kind::nil);
  });
  run_until("the reply", [&] { return seen; });
  EXPECT_FALSE(client->slots_matter());
  EXPECT_TRUE(changes.empty());
}

TEST_F(RedisClient, SendsATurnsCommandsTogetherAndInOrder) {
  const RedisServer server;
  start(store_at(server));
  run({"PING"});
  const long reads = statistic(server, "total_reads_processed:");
  std::array<const std::string*, 100> outcomes{};
  for (const std::string*& outcome : outcomes) {
    outcome = &begin(add, {"n"}, {"1"});
  }
  await(*outcomes.back());
  for (std::size_t index = 0; index < outcomes.size(); ++index) {
    EXPECT_EQ(*outcomes.at(index), std::to_string(index + 1));
  }
  // Asking for the figure takes reads too.
  EXPECT_LT(statistic(server, "total_reads_processed:") - reads, 8);
}

TEST_F(RedisClient, SendsAFlushedScriptOnceMoreAndRunsEachCallOnce) {
  const RedisServer server;
  start(store_at(server));
  EXPECT_EQ(add_one(), "1");
  server.command({"SCRIPT", "FLUSH"});
  for (int call = 0; call < 48; ++call) {
    begin(add, {"n"}, {"1"});
  }
  EXPECT_EQ(add_one(), "50");
  EXPECT_EQ(statistic(server, "cmdstat_eval:calls="), 2);
}

TEST_F(RedisClient, LogsInAsALimitedUserAndChoosesADatabase) {
  const RedisServer server({.settings = "user shop on >s3cret ~* +@all -@dangerous -ping",
                            .password = "for-the-default-user"});
  config::Store store = store_at(server);
  store.access = {"shop", "s3cret"};
  store.database = 3;
  start(store);
  EXPECT_EQ(add_one(), "1");
  EXPECT_TRUE(server.says({"INFO", "keyspace"}, "db3:keys=1"));
}

TEST_F(RedisClient, SaysWhyItCannotGetInWithoutThePassword) {
  const RedisServer server({.password = "right"});
  config::Store store = store_at(server);
  start(store);
  EXPECT_EQ(add_one(), "not run");
  EXPECT_EQ(await_change(false), server.address() + " needs a password");
  store.access.password = "hunter2";
  start(store);
  EXPECT_THAT(await_change(false),
              testing::AllOf(HasSubstr("WRONGPASS"), Not(HasSubstr("hunter2"))));
  store.access.password = "right";
  store.database = 99;
  start(store);
  EXPECT_THAT(await_change(false), HasSubstr("out of range"));
}

TEST_F(RedisClient, SpeaksTlsOnlyToAServerThatItTrusts) {
  const RedisServer server({.tls = true});
  config::Store store = store_at(server);
  store.addresses.front().port = server.tls_port();
  store.tls = true;
  start(store);
  EXPECT_THAT(await_change(false), HasSubstr("not trusted"));
  store.authorities = server.certificate();
  start(store);
  const std::string value(1'000'000, 'x');
  EXPECT_EQ(run({"SET", "k", value}), "OK");
  EXPECT_TRUE(run({"GET", "k"}) == value);
}

TEST_F(RedisClient, FindsAServerByName) {
  const RedisServer server;
  config::Store store = store_at(server);
  store.addresses.front().host = "localhost";
  start(store);
  EXPECT_EQ(add_one(), "1");
  EXPECT_TRUE(changes.empty());
}

TEST_F(RedisClient, RefusesAtOnceWhileTheServerIsDeadAndComesBack) {
  RedisServer server;
  start(store_at(server));
  EXPECT_EQ(add_one(), "1");
  server.kill();
  EXPECT_THAT(await_change(false), HasSubstr(server.address()));
  EXPECT_FALSE(client->available(0));
  EXPECT_EQ(add_one(), "refused");
  server.start();
  EXPECT_EQ(await_change(true), server.address() + " answers");
  EXPECT_EQ(add_one(), "1");
}

TEST_F(RedisClient, WaitsOutAServerThatIsLoading) {
  RedisServer server({.settings = "dbfilename kept.rdb\nkey-load-delay 1000\n"
                                  "loading-process-events-interval-bytes 1024"});
  server.command({"EVAL", "for i = 1, 20000 do redis.call('SET', 'key' .. i, 7) end", "0"});
  server.command({"SAVE"});
  server.kill();
  server.start();
  start(store_at(server));
  EXPECT_THAT(await_change(false), HasSubstr("LOADING"));
  server.command({"CONFIG", "SET", "key-load-delay", "0"});
  await_change(true);
  EXPECT_EQ(add_one("key1"), "8");
}

TEST_F(RedisClient, NeitherResendsAfterATimeoutNorTakesTheLateReply) {
  const RedisServer server;
  config::Store store = store_at(server);
  store.timeout = 300ms;
  start(store);
  EXPECT_EQ(add_one(), "1");
  server.pause();
  EXPECT_EQ(add_one(), "may have run");
  EXPECT_THAT(changes.at(0).cause, HasSubstr("has not answered within 300ms"));
  EXPECT_EQ(add_one(), "refused");
  server.resume();
  await_change(true);
  EXPECT_EQ(run({"ECHO", "mine"}), "mine");
  EXPECT_THAT(run({"GET", "n"}), testing::AnyOf("1", "2"));
}

TEST_F(RedisClient, StopsWaitingForAServerThatIsHungFromTheStart) {
  const RedisServer server;
  config::Store store = store_at(server);
  store.timeout = 100ms;
  server.pause();
  start(store);
  EXPECT_EQ(add_one(), "not run");
  EXPECT_EQ(add_one(), "refused");
  server.resume();
  await_change(true);
  EXPECT_EQ(add_one(), "1");
}

TEST_F(RedisClient, DoesNotBlameTheServerForItsOwnLateness) {
  const RedisServer server;
  config::Store store = store_at(server);
  store.timeout = 200ms;
  start(store);
  EXPECT_EQ(add_one(), "1");
  const std::string& outcome = begin(add, {"n"}, {"1"});
  std::this_thread::sleep_for(250ms);
  // The write comes first, and then this.
  loop.post([] { std::this_thread::sleep_for(250ms); });
  EXPECT_EQ(await(outcome), "2");
  EXPECT_TRUE(changes.empty());
}

TEST_F(RedisClient, BoundsWhatIsUnderWay) {
  const RedisServer server;
  start(store_at(server));
  const std::string value(1 << 20, 'x');
  const std::string* last = nullptr;
  for (int count = 0; count < 32; ++count) {
    last = &begin({"SET", "k", value});
  }
  EXPECT_EQ(begin({"PING"}), "refused");
  EXPECT_EQ(await(*last), "OK");
  EXPECT_EQ(run({"PING"}), "PONG");
}

TEST_F(RedisClient, LeavesAServerThatBecomesAReplicaUntilItIsAMasterAgain) {
  const RedisServer server;
  const RedisServer other;
  start(store_at(server));
  EXPECT_EQ(add_one(), "1");
  server.command({"REPLICAOF", "127.0.0.1", std::to_string(other.port())});
  const std::string& first = begin(add, {"n"}, {"1"});
  EXPECT_EQ(add_one(), "not run");
  EXPECT_EQ(first, "not run");
  run_until("the role", [&] { return changes.back().cause.ends_with("is a replica"); });
  server.command({"REPLICAOF", "NO", "ONE"});
  await_change(true);
  EXPECT_EQ(add_one("fresh"), "1");
}

TEST_F(RedisClient, FollowsASentinelsFailoverThoughTheOldMasterLivesOn) {
  RedisSentinels servers("for-servers", "for-sentinels");
  RedisServer absent;
  absent.kill();
  config::Store store = store_at(absent, Kind::sentinel);
  store.addresses.push_back(place_of(servers.sentinel()));
  store.access.password = "for-servers";
  store.sentinel_access.password = "for-sentinels";
  start(store);
  EXPECT_EQ(add_one(), "1");
  servers.fail_over();
  const std::string port = "tcp_port:" + std::to_string(servers.master().port());
  run_until("the new master", [&] {
    return run({"INFO", "server"}).find(port) != std::string::npos;
  });
  servers.sentinel().kill();
  EXPECT_EQ(add_one(), "2");
  EXPECT_TRUE(changes.empty());
}

TEST_F(RedisClient, ComesBackOnTheReplicaOfADeadMaster) {
  RedisSentinels servers;
  config::Store store = store_at(servers.sentinel(), Kind::sentinel);
  store.master = "other";
  start(store);
  EXPECT_THAT(await_change(false), HasSubstr("knows no master named `other`"));
  start(store_at(servers.sentinel()));
  EXPECT_THAT(await_change(false), HasSubstr("belongs under `store.sentinel`"));

  start(store_at(servers.sentinel(), Kind::sentinel));
  EXPECT_EQ(add_one(), "1");
  run_until("the replica to be known", [&] {
    return !servers.sentinel().command({"SENTINEL", "REPLICAS", "main"}).items.empty();
  });
  servers.master().kill();
  await_change(false);
  servers.fail_over();
  EXPECT_EQ(await_change(true), servers.master().address() + " answers");
  EXPECT_EQ(add_one("fresh"), "1");
}

TEST_F(RedisClient, FollowsASlotThroughEachStepOfItsMigration) {
  RedisCluster cluster;
  start(store_at(cluster.node(0), Kind::cluster));
  EXPECT_TRUE(client->slots_matter());
  for (const std::string key : {"a", "b", "c", "x{a}y", "{}a", "{{a}}", "a}{b", "\xff\x80"}) {
    EXPECT_EQ(slot_of(key), cluster.node(0).command({"CLUSTER", "KEYSLOT", key}).number);
    EXPECT_EQ(add_one(key), "1");
  }
  const Slot slot = slot_of("a");
  const std::size_t from = cluster.owner_of(slot);
  const std::size_t to = (from + 1) % cluster.size();
  EXPECT_EQ(statistic(cluster.node(0), "errorstat_MOVED:count="), 0);

  cluster.begin_migration(slot, to);
  EXPECT_EQ(add_one("{a}new"), "1");
  EXPECT_GT(statistic(cluster.node(from), "errorstat_ASK:count="), 0);
  cluster.move_keys(slot, to, 1);
  const std::string& split = begin({"EXISTS", "a", "x{a}y"});
  run_until("TRYAGAIN", [&] {
    return statistic(cluster.node(from), "errorstat_TRYAGAIN:count=") +
               statistic(cluster.node(to), "errorstat_TRYAGAIN:count=") >
           1;
  });
  cluster.move_keys(slot, to);
  EXPECT_EQ(await(split), "2");
  cluster.end_migration(slot, to);
  EXPECT_EQ(add_one("a"), "2");
  const long moved = statistic(cluster.node(from), "errorstat_MOVED:count=");
  EXPECT_EQ(add_one("a"), "3");
  EXPECT_EQ(statistic(cluster.node(from), "errorstat_MOVED:count="), moved);
  EXPECT_TRUE(changes.empty());
}

TEST_F(RedisClient, LosesOnlyTheSlotsOfADeadNodeUntilTheClusterIsDown) {
  RedisCluster cluster(2);
  ASSERT_EQ(cluster.owner_of(slot_of("a")), 1);
  ASSERT_EQ(cluster.owner_of(slot_of("b")), 0);
  start(store_at(cluster.node(1), Kind::cluster));
  EXPECT_EQ(add_one("a"), "1");
  cluster.node(1).kill();
  EXPECT_THAT(await_change(false), HasSubstr(cluster.node(1).address()));
  EXPECT_EQ(add_one("a"), "refused");
  EXPECT_EQ(add_one("b"), "1");

  cluster.node(0).command({"CONFIG", "SET", "cluster-node-timeout", "200"});
  run_until("CLUSTERDOWN", [&] { return add_one("b") == "not run"; });
  EXPECT_EQ(add_one("b"), "refused");
  cluster.node(1).start();
  await_change(true);
  EXPECT_EQ(add_one("a"), "1");
}

TEST_F(RedisClient, FollowsAClustersOwnFailover) {
  RedisCluster cluster(1, "repl-diskless-sync no");
  const RedisServer replica({.is_cluster_node = true});
  RedisServer& master = cluster.node(0);
  replica.command({"CLUSTER", "MEET", "127.0.0.1", std::to_string(master.port()),
                   std::to_string(master.bus_port())});
  const std::string id = master.command({"CLUSTER", "MYID"}).text;
  run_until("a replica", [&] { return !replica.command({"CLUSTER", "REPLICATE", id}).is_error; });
  run_until("the slots", [&] { return replica.says({"CLUSTER", "INFO"}, "cluster_state:ok"); });
  config::Store store = store_at(master, Kind::cluster);
  store.addresses.push_back(place_of(replica));
  start(store);
  EXPECT_EQ(add_one(), "1");
  master.kill();
  await_change(false);
  replica.command({"CLUSTER", "FAILOVER", "TAKEOVER"});
  await_change(true);
  EXPECT_EQ(add_one("fresh"), "1");
}

}  // namespace
}  // namespace penstock::redis
