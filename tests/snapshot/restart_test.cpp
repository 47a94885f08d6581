#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>

#include "support/fixture.hpp"

namespace penstock::support {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Restart : public ProxyTest {
 protected:
  void run(const std::string& rules = quota_of(100)) {
    start("state_dir: state\nlog: {access: off}\n" + rules);
  }

  void stop() { EXPECT_EQ(penstock->stop(), 0); }

  int remaining_after(const std::string& request = get(), const std::string& from = "127.0.0.1") {
    return std::stoi(pass(request, ok(), from).response.fields["X-RateLimit-Remaining"]);
  }

  void await_log(const std::string& text) {
    wait_until(text, [&] { return penstock->errors().find(text) != std::string::npos; });
  }

  // Leaves a snapshot in which one request has been counted.
  std::string save_one() {
    run();
    EXPECT_EQ(remaining_after(), 99);
    stop();
    return folder.read(name);
  }

  std::ptrdiff_t files() const {
    return std::distance(fs::directory_iterator(file.parent_path()), {});
  }

  const std::string name = "state/127.0.0.1_0/counters";
  const fs::path file = fs::path(folder.path()) / name;
};

TEST_F(Restart, SigtermLosesNothing) {
  save_one();
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(fs::status(file.parent_path()).permissions(), fs::perms::owner_all);
  run();
  EXPECT_THAT(penstock->errors(), HasSubstr("restored 1 key from"));
  EXPECT_EQ(remaining_after(), 98);
  EXPECT_EQ(remaining_after(get(), "127.0.0.2"), 99);
}

TEST_F(Restart, SigkillLosesOnlyTheLastSecondsAndItsDraftIsClearedAway) {
  run();
  EXPECT_EQ(remaining_after(), 99);
  wait_until("a snapshot", [&] { return fs::exists(file); });
  penstock->signal(SIGKILL);
  penstock->wait();
  folder.write(name + ".draft-abcdef", folder.read(name).substr(0, 20));
  run();
  EXPECT_EQ(remaining_after(), 98);
  EXPECT_EQ(files(), 2);
}

TEST_F(Restart, ASuccessorTakesOverFromAProcessThatIsStillDraining) {
  run();
  Exchange slow = begin(get());
  Connection late = connect("127.0.0.2");
  late.send("GET / HTTP/1.1\r\n");
  EXPECT_EQ(remaining_after(), 98);
  penstock->signal(SIGTERM);
  wait_until("the drain's first snapshot", [&] { return fs::exists(file); });
  const std::unique_ptr<Program> old = std::move(penstock);
  run();
  EXPECT_THAT(penstock->errors(), HasSubstr("another process uses"));
  EXPECT_EQ(remaining_after(), 97);

  late.send("Host: a\r\n\r\n");
  upstream.serve();
  EXPECT_EQ(late.read().status, 200);
  slow.server.send(ok());
  EXPECT_EQ(slow.client.read().status, 200);
  late.close();
  slow.client.close();
  EXPECT_EQ(old->wait(), 0);
  await_log("restored 2 keys");
  stop();
  run();
  EXPECT_EQ(remaining_after(), 96);
  EXPECT_EQ(remaining_after(get(), "127.0.0.2"), 98);
}

TEST_F(Restart, ADamagedFileIsSetAside) {
  std::string bytes = save_one();
  bytes[20] ^= 1;
  folder.write(name, bytes);
  EXPECT_NE(save_one(), bytes);
  EXPECT_THAT(penstock->errors(), HasSubstr("its checksum is wrong; it is set aside"));
  EXPECT_EQ(folder.read(name + ".damaged"), bytes);
  run();
  EXPECT_EQ(remaining_after(), 98);
}

TEST_F(Restart, ANewerFormatIsNeverOverwritten) {
  std::string bytes = save_one();
  bytes[8] = 2;
  folder.write(name, bytes);
  EXPECT_EQ(save_one(), bytes);
  EXPECT_THAT(penstock->errors(), HasSubstr("it has format 2"));
}

TEST_F(Restart, AFullDiskLeavesTheLastSnapshot) {
  const std::string bytes = save_one();
  rlimit usual{};
  checked(getrlimit(RLIMIT_FSIZE, &usual), "getrlimit");
  const rlimit small{4096, usual.rlim_max};
  checked(setrlimit(RLIMIT_FSIZE, &small), "setrlimit");
  run();
  checked(setrlimit(RLIMIT_FSIZE, &usual), "setrlimit");
  for (int host = 1; host < 255; ++host) {
    EXPECT_EQ(remaining_after(get(), "127.0.1." + std::to_string(host)), 99);
  }
  stop();
  EXPECT_THAT(penstock->errors(), HasSubstr("counts are not being saved: cannot write"));
  EXPECT_EQ(folder.read(name), bytes);
  EXPECT_EQ(files(), 2);
}

TEST_F(Restart, AReadOnlyFolderIsStillRead) {
  if (geteuid() == 0 && prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) != 0) {
    GTEST_SKIP() << "root can write anywhere";
  }
  const std::string bytes = save_one();
  fs::permissions(file.parent_path() / "lock", fs::perms::owner_read);
  fs::permissions(file.parent_path(), fs::perms::owner_read | fs::perms::owner_exec);
  run();
  EXPECT_EQ(remaining_after(), 98);
  stop();
  fs::permissions(file.parent_path(), fs::perms::owner_all);
  EXPECT_THAT(penstock->errors(), HasSubstr("Permission denied"));
  EXPECT_EQ(folder.read(name), bytes);
}

TEST_F(Restart, AFolderThatIsDeletedIsMadeAgain) {
  save_one();
  run();
  fs::remove_all(folder.path() + "/state");
  EXPECT_EQ(remaining_after(), 98);
  stop();
  run();
  EXPECT_EQ(remaining_after(), 97);
}

TEST_F(Restart, AFixedPortIsKeptByDefaultButNeitherAFreeOneNorTheDemo) {
  const std::string state = folder.path() + "/.local/state/penstock";
  start(quota_of(100));
  EXPECT_EQ(remaining_after(), 99);
  stop();
  const std::string port = std::to_string(penstock->port());
  {
    Program demo(folder, {.arguments = {"demo", "--listen", "127.0.0.1:" + port}});
    EXPECT_EQ(Connection::to(demo.port()).ask(get()).status, 200);
    EXPECT_EQ(demo.stop(), 0);
  }
  EXPECT_FALSE(fs::exists(state));
  start("listen: 127.0.0.1:" + port + "\n" + quota_of(100));
  EXPECT_EQ(remaining_after(), 99);
  stop();
  EXPECT_TRUE(fs::exists(state + "/127.0.0.1_" + port + "/counters"));
}

// Every release must pass this with the file as it is. Its times lie centuries ahead, so that it
// counts as just saved.
TEST_F(Restart, AFileOfVersion1IsRead) {
  fs::create_directories(file.parent_path());
  fs::copy_file(PENSTOCK_SOURCE_DIR "/tests/snapshot/version-1.counters", file);
  const std::vector<std::string> strategies{"fixed_window", "sliding_window", "token_bucket",
                                            "sliding_log", "segmented_window"};
  std::string rules =
      "rules:\n- {name: ban, limit_by: header.x-key, limit: 1, interval: 1s, ban: 30d}\n";
  for (const std::string& strategy : strategies) {
    rules.append("- {limit_by: ip, limit: 10, interval: 30d, name: ").append(strategy);
    rules.append(", strategy: ").append(strategy);
    rules.append(", conditions: {path: /").append(strategy).append("}}\n");
  }
  run(rules);
  for (const std::string& strategy : strategies) {
    EXPECT_EQ(remaining_after(get("/" + strategy)), 6) << strategy;
  }
  const Message refusal = connect().ask(get("/", "X-Key: k\r\n"));
  EXPECT_EQ(refusal.status, 429);
  EXPECT_GT(std::stoi(refusal.fields["Retry-After"]), 29 * 86400);
}

}  // namespace
}  // namespace penstock::support
