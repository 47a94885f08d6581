#include "log_output.hpp"

#include <poll.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <system_error>
#include <thread>

#include <spdlog/async.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>

namespace penstock::telemetry {
namespace {

constexpr std::chrono::seconds patience_at_close{1};

}  // namespace

// spdlog's own console sinks share one lock between both streams and hide write errors.
class LogOutput::Sink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  Sink(net::Descriptor file, const Options& options)
      : file_(std::move(file)), on_loss_(options.on_loss), queue_size_(options.queue_size) {}

  // The queue is bounded here, because spdlog does not tell which messages it drops.
  bool try_queue(std::string_view message) {
    if (queued_++ < queue_size_) {
      return true;
    }
    --queued_;
    report(message, "its reader cannot keep up");
    return false;
  }

 private:
  void report(std::string_view lost, std::string_view cause) const {
    const auto lines = static_cast<std::size_t>(std::ranges::count(lost, '\n'));
    on_loss_(lost.ends_with('\n') ? lines : lines + 1, cause);
  }

  void sink_it_(const spdlog::details::log_msg& message) override {
    --queued_;
    text_.clear();
    if (mid_line_) {
      text_.push_back('\n');
    }
    formatter_->format(message, text_);
    for (std::string_view rest(text_.data(), text_.size()); !rest.empty();) {
      const ssize_t written = ::write(file_.get(), rest.data(), rest.size());
      if (written > 0) {
        mid_line_ = rest[written - 1] != '\n';
        rest.remove_prefix(written);
      } else if (errno == EAGAIN) {
        pollfd room{file_.get(), POLLOUT, 0};
        poll(&room, 1, -1);
      } else if (errno != EINTR) {
        report(rest, std::system_category().message(errno));
        return;
      }
    }
  }

  void flush_() override {}

  net::Descriptor file_;
  decltype(Options::on_loss) on_loss_;
  std::size_t queue_size_;
  std::atomic<std::size_t> queued_{0};
  spdlog::memory_buf_t text_;
  // A full disk cut a line short, and the next must not be joined to it.
  bool mid_line_ = false;
};

LogOutput::LogOutput(net::Descriptor file, Options options)
    : sink_(std::make_shared<Sink>(std::move(file), options)),
      writer_(std::make_shared<spdlog::details::thread_pool>(options.queue_size, 1)),
      logger_(std::make_shared<spdlog::async_logger>(
          "penstock", sink_, writer_, spdlog::async_overflow_policy::overrun_oldest)) {
  logger_->set_level(spdlog::level::trace);
  logger_->set_formatter(std::make_unique<spdlog::pattern_formatter>(
      std::move(options.pattern), spdlog::pattern_time_type::utc, std::move(options.line_end)));
}

LogOutput::~LogOutput() {
  // Destroying the pool waits for all that is queued, which is forever if nobody reads.
  std::packaged_task<void()> finish([writer = std::move(writer_)]() mutable { writer.reset(); });
  const std::future<void> finished = finish.get_future();
  std::thread(std::move(finish)).detach();
  finished.wait_for(patience_at_close);
}

void LogOutput::write(spdlog::level::level_enum level, std::string_view message) {
  if (level >= level_ && sink_->try_queue(message)) {
    logger_->log(level, spdlog::string_view_t(message.data(), message.size()));
  }
}

void LogOutput::set_level(spdlog::level::level_enum level) {
  level_ = level;
}

}  // namespace penstock::telemetry
