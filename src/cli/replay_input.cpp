#include "replay_input.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <utility>

#include <fmt/core.h>

#include "penstock/base/text.hpp"
#include "replay_file.hpp"

namespace penstock::cli {
namespace {

using simulate::Evidence;
using simulate::LogLine;

constexpr std::size_t most_named_lines = 10;
constexpr std::uint64_t lines_between_progress = std::uint64_t{1} << 17;
constexpr std::string_view clear_line = "\r\x1b[K";

Evidence in_both(const Evidence& a, const Evidence& b) {
  return {.host = a.host && b.host,
          .query = a.query && b.query,
          .user_agent = a.user_agent && b.user_agent,
          .referer = a.referer && b.referer,
          .user_id = a.user_id && b.user_id,
          .duration = a.duration && b.duration,
          .milliseconds = a.milliseconds && b.milliseconds};
}

}  // namespace

// It reads one line ahead.
class Logs::Log {
 public:
  explicit Log(const std::string& path)
      : file_(path), account_{.name = path == "-" ? "standard input" : path} {
    advance(std::make_unique<LogLine>());
  }

  // Null at its end.
  const LogLine* next() const { return next_.get(); }
  // The earlier of its last two lines' times, so that one wrong time does not hold the rest back.
  base::Instant reached() const { return reached_; }
  const LineFile& file() const { return file_; }
  LogAccount& account() { return account_; }

  // Reads into `blank`, and returns the line that was next.
  std::unique_ptr<LogLine> advance(std::unique_ptr<LogLine> blank) {
    if (read(*blank)) {
      const base::Instant time = blank->request().time;
      reached_ = next_ ? std::min(next_->request().time, time) : time;
    } else {
      blank.reset();
      account_.failure = file_.failure();
    }
    return std::exchange(next_, std::move(blank));
  }

 private:
  bool read(LogLine& line) {
    while (const auto text = file_.next()) {
      ++line_number_;
      if (base::trim(*text).empty()) {
        continue;
      }
      ++account_.lines;
      const auto flaw = text->size() < LineFile::too_long ? line.read(*text) : "it is over 128KiB";
      if (!flaw) {
        return true;
      }
      if (++account_.unreadable <= most_named_lines) {
        account_.first_unreadable.push_back({line_number_, *flaw});
      }
    }
    return false;
  }

  LineFile file_;
  LogAccount account_;
  std::uint64_t line_number_ = 0;
  std::unique_ptr<LogLine> next_;
  base::Instant reached_;
};

Logs::Logs(std::span<const std::string> paths) {
  for (const std::string& path : paths) {
    if (const LogLine* first = logs_.emplace_back(std::make_unique<Log>(path))->next()) {
      evidence_ = in_both(evidence_, first->evidence());
    }
  }
}

Logs::~Logs() = default;

std::vector<LogAccount> Logs::read_into(simulate::LogWindow& window) {
  const bool is_watched = isatty(STDERR_FILENO) != 0;
  // A heap, with the log that is furthest behind on top.
  std::vector<Log*> open;
  for (const auto& log : logs_) {
    if (log->next() != nullptr) {
      open.push_back(log.get());
    }
  }
  std::ranges::make_heap(open, std::greater(), &Log::reached);
  std::uint64_t lines = 0;
  while (!open.empty()) {
    std::ranges::pop_heap(open, std::greater(), &Log::reached);
    Log& log = *open.back();
    log.account().poorer += in_both(evidence_, log.next()->evidence()) == evidence_ ? 0 : 1;
    window.add(log.advance(window.take_blank()));
    if (log.next() != nullptr) {
      std::ranges::push_heap(open, std::greater(), &Log::reached);
    } else {
      open.pop_back();
    }
    if (++lines % lines_between_progress == 0 && is_watched) {
      show_progress(lines);
    }
  }
  window.flush();
  if (is_watched && lines >= lines_between_progress) {
    fmt::print(stderr, "{}", clear_line);
  }
  std::vector<LogAccount> accounts;
  accounts.reserve(logs_.size());
  for (const auto& log : logs_) {
    accounts.push_back(std::move(log->account()));
  }
  return accounts;
}

void Logs::show_progress(std::uint64_t lines) const {
  std::uint64_t position = 0;
  std::uint64_t size = 0;
  bool has_size = true;
  for (const auto& log : logs_) {
    position += log->file().position();
    size += log->file().size().value_or(0);
    has_size = has_size && log->file().size();
  }
  const std::string share =
      has_size && size > 0 ? fmt::format(", {}%", std::min(position, size) * 100 / size) : "";
  fmt::print(stderr, "{}Replaying: {:.1f} million lines{}", clear_line,
             static_cast<double>(lines) / 1e6, share);
}

}  // namespace penstock::cli
