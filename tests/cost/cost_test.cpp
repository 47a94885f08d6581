// What a request costs, in counts. Work that runs by the clock adds a little to each, so a bound is
// half a call above the true figure: one more call for each request breaks it.

#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <sstream>

#include "support/fixture.hpp"

namespace penstock::support {
namespace {

constexpr int requests = 4000;

class Cost : public ProxyTest {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "The sanitizer has its own allocator.";
#endif
  }

  // With the access log and the recording on, as they are by default.
  Connection warm_client(int limit) {
    upstream.listen();
    upstream.serve_all();
    folder.write(
        "test.yaml",
        "listen: 127.0.0.1:0\nadmin: 127.0.0.1:0\nworkers: 1\nstate_dir: state\nupstream: " +
            upstream.url() + "\n" + quota_of(limit));
    penstock = std::make_unique<Program>(
        folder, Launch{{"run", "-c", "test.yaml"}, {"LD_PRELOAD=" PENSTOCK_PROBE}});
    Connection client = Connection::to(penstock->port());
    send(client, 500);
    return client;
  }

  // Returns the last status.
  static int send(Connection& client, int count) {
    int status = 0;
    for (int i = 0; i < count; ++i) {
      status = client.ask(get("/items?page=2", "Accept: text/html\r\nCookie: a=b\r\n")).status;
    }
    return status;
  }

  std::uint64_t figure(std::size_t index) const {
    std::array<std::uint64_t, 2> figures{};
    folder.read("probe").copy(reinterpret_cast<char*>(figures.data()), sizeof figures);
    return figures.at(index);
  }
  std::uint64_t allocations() const {
    return figure(1);
  }

  // But for the waits, whose number follows the load.
  double system_calls_per_request(Connection& client) const {
    std::string output = folder.path() + "/calls";
    std::array<std::string, 8> words{"strace", "-fq",  "-e", "trace=!/epoll_.*",
                                     "-o",     output, "-p", std::to_string(figure(0))};
    std::array<char*, words.size() + 1> arguments{};
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    pid_t tracer = 0;
    if (posix_spawnp(&tracer, "strace", nullptr, nullptr, arguments.data(), environ) != 0) {
      throw std::runtime_error("strace is not installed");
    }
    for (int tries = 0; folder.read("calls").find("/items") == std::string::npos && tries < 100'000;
         ++tries) {
      send(client, 1);
    }
    client.ask(get("/start"));
    send(client, requests);
    kill(tracer, SIGINT);
    waitpid(tracer, nullptr, 0);

    // Only the worker's, which is the thread that read the mark.
    std::istringstream trace(folder.read("calls"));
    std::string worker;
    int calls = 0;
    for (std::string line; std::getline(trace, line);) {
      if (worker.empty() && line.find("GET /start") != std::string::npos) {
        worker = line.substr(0, line.find(' ') + 1);
      }
      calls +=
          !worker.empty() && line.starts_with(worker) && line.find(" resumed>") == std::string::npos
              ? 1
              : 0;
    }
    return static_cast<double>(calls) / requests;
  }
};

TEST_F(Cost, AForwardedRequestAllocatesNothingAndTakesTwoReadsAndTwoWrites) {
  Connection client = warm_client(1'000'000);
  const std::uint64_t before = allocations();
  EXPECT_GT(before, 0U);
  EXPECT_EQ(send(client, requests), 200);
  EXPECT_LT(allocations() - before, requests / 2U);
  EXPECT_NEAR(system_calls_per_request(client), 4, 0.5);
}

TEST_F(Cost, ARefusedRequestAllocatesNothingAndTakesOneReadAndOneWrite) {
  Connection client = warm_client(1);
  const std::uint64_t before = allocations();
  EXPECT_EQ(send(client, requests), 429);
  EXPECT_LT(allocations() - before, requests / 2U);
  EXPECT_NEAR(system_calls_per_request(client), 2, 0.5);
}

}  // namespace
}  // namespace penstock::support
