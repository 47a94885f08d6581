#include "penstock/telemetry/log.hpp"

#include <array>
#include <mutex>

#include "log_output.hpp"

namespace penstock::telemetry {
namespace {

// Background threads may still have something to say while the log closes.
std::mutex current_mutex;
LogOutput* current = nullptr;
std::atomic<std::uint64_t> dropped_lines{0};

void note_loss(std::size_t lines, std::string_view /*cause*/) {
  dropped_lines += lines;
}

void set_current(LogOutput* output) {
  const std::lock_guard lock(current_mutex);
  current = output;
}

void write(spdlog::level::level_enum level, std::string_view message) {
  const std::lock_guard lock(current_mutex);
  if (current != nullptr) {
    current->write(level, message);
  }
}

}  // namespace

ErrorLog::ErrorLog()
    : output_(std::make_unique<LogOutput>(
          net::Descriptor(dup(STDERR_FILENO)),
          LogOutput::Options{"%Y-%m-%dT%H:%M:%S.%eZ %l: %v", "\n", 1024, note_loss})) {
  set_current(output_.get());
}

ErrorLog::~ErrorLog() {
  set_current(nullptr);
}

void ErrorLog::set_level(config::LogLevel level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  output_->set_level(levels[static_cast<std::size_t>(level)]);
}

void debug(std::string_view message) {
  write(spdlog::level::debug, message);
}

void info(std::string_view message) {
  write(spdlog::level::info, message);
}

void warn(std::string_view message) {
  write(spdlog::level::warn, message);
}

void error(std::string_view message) {
  write(spdlog::level::err, message);
}

std::uint64_t dropped_error_lines() {
  return dropped_lines;
}

bool Throttle::allows() {
  const base::Duration now =
      std::chrono::floor<base::Duration>(std::chrono::steady_clock::now().time_since_epoch());
  base::Duration next = next_.load(std::memory_order_relaxed);
  return now >= next && next_.compare_exchange_strong(next, now + gap_);
}

}  // namespace penstock::telemetry
