#include "penstock/telemetry/access_log.hpp"

#include <fcntl.h>

#include <system_error>

#include <fmt/format.h>

#include "log_output.hpp"
#include "penstock/base/error.hpp"
#include "penstock/telemetry/log.hpp"

namespace penstock::telemetry {
namespace {

// Together they bound the memory that a stuck reader can hold to about 8 MiB.
constexpr std::size_t batch_size = std::size_t{32} * 1024;
constexpr std::size_t queued_batches = 256;

std::atomic<std::uint64_t> dropped_lines{0};

net::Descriptor open_file(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a pipe that has no reader would hang.
  net::Descriptor file(
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0640));
  if (!file) {
    throw base::Error(fmt::format("cannot open the access log {}: {}", path.string(),
                                  std::system_category().message(errno)));
  }
  return file;
}

void note_loss(std::size_t lines, std::string_view cause) {
  dropped_lines += lines;
  static Throttle throttle(std::chrono::minutes(1));
  if (throttle.allows()) {
    warn(fmt::format("access log lines are being dropped: {}", cause));
  }
}

}  // namespace

std::shared_ptr<LogOutput> open_access_log(const config::AccessLog& settings) {
  using Kind = config::AccessLog::Kind;
  if (settings.kind == Kind::off) {
    return nullptr;
  }
  return std::make_shared<LogOutput>(
      settings.kind == Kind::file ? open_file(settings.file) : net::Descriptor(dup(STDOUT_FILENO)),
      LogOutput::Options{"%v", "", queued_batches, note_loss});
}

std::uint64_t dropped_access_lines() {
  return dropped_lines;
}

void AccessLog::set_output(std::shared_ptr<LogOutput> output) {
  flush();
  output_ = std::move(output);
}

void AccessLog::write(const engine::Record& record) {
  if (output_) {
    append_access_line(batch_, record);
    if (batch_.size() >= batch_size) {
      flush();
    }
  }
}

void AccessLog::flush() {
  if (!batch_.empty()) {
    output_->write(spdlog::level::info, batch_);
    batch_.clear();
  }
}

}  // namespace penstock::telemetry
