#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <spdlog/common.h>

#include "penstock/net/descriptor.hpp"

namespace spdlog {
class async_logger;
namespace details {
class thread_pool;
}
}  // namespace spdlog

namespace penstock::telemetry {

// A file that is written by a thread of its own from a bounded queue. When the reader cannot keep
// up, new messages are dropped; nobody ever waits for it.
class LogOutput {
 public:
  struct Options {
    // An spdlog pattern, and what follows each message.
    std::string pattern;
    std::string line_end;
    std::size_t queue_size = 0;
    // Told, on any thread, how many lines were lost and why.
    std::function<void(std::size_t lines, std::string_view cause)> on_loss;
  };

  LogOutput(net::Descriptor file, Options options);
  ~LogOutput();

  void write(spdlog::level::level_enum level, std::string_view message);
  void set_level(spdlog::level::level_enum level);

 private:
  class Sink;

  std::shared_ptr<Sink> sink_;
  std::shared_ptr<spdlog::details::thread_pool> writer_;
  std::shared_ptr<spdlog::async_logger> logger_;
  std::atomic<spdlog::level::level_enum> level_{spdlog::level::info};
};

}  // namespace penstock::telemetry
