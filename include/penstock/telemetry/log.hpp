#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

#include "penstock/base/time.hpp"
#include "penstock/config/settings.hpp"

// The readable log, on standard error. Writing to it never waits.
namespace penstock::telemetry {

class LogOutput;

// Messages are written for as long as one of these exists.
class ErrorLog {
 public:
  ErrorLog();
  ~ErrorLog();

  void set_level(config::LogLevel level);

 private:
  std::unique_ptr<LogOutput> output_;
};

void debug(std::string_view message);
void info(std::string_view message);
void warn(std::string_view message);
void error(std::string_view message);
// Since the process started.
std::uint64_t dropped_error_lines();

// Keeps a message that traffic can trigger from flooding the log.
class Throttle {
 public:
  explicit constexpr Throttle(base::Duration gap) : gap_(gap) {}

  // True at most once in each gap, on any thread.
  bool allows();

 private:
  base::Duration gap_;
  std::atomic<base::Duration> next_{base::Duration::min()};
};

}  // namespace penstock::telemetry
