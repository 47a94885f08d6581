#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/simulate/replay.hpp"

namespace penstock::simulate {

// A line of Penstock's access log, or of the common or combined format of nginx and Apache.
class LogLine {
 public:
  LogLine() = default;
  LogLine(const LogLine&) = delete;
  LogLine& operator=(const LogLine&) = delete;

  // Takes a copy of the line, which has no line end. Returns why it is unreadable, if it is, as a
  // constant phrase.
  std::optional<std::string_view> read(std::string_view line);

  const PastRequest& request() const { return request_; }
  // What the line's format keeps.
  const Evidence& evidence() const { return evidence_; }
  std::size_t heap_bytes() const { return text_.capacity(); }

 private:
  friend void prefetch_after(const std::vector<std::unique_ptr<LogLine>>& lines,
                             std::size_t position);

  PastRequest request_;
  Evidence evidence_;
  std::string text_;
};

using LogLines = std::vector<std::unique_ptr<LogLine>>;

// Starts to fetch the lines that follow this position into the cache, which a window's length of
// them does not fit.
void prefetch_after(const LogLines& lines, std::size_t position);

// Puts lines in order of arrival, as long as none comes more than a window's length late.
class LogWindow {
 public:
  // Gets the next lines, in order. It may swap them for others that it has done with.
  using Reader = std::function<void(LogLines&)>;

  // It holds fewer lines if they average over 1KiB.
  LogWindow(std::size_t lines, Reader reader);

  // A line to read into. It may be one that has left the window.
  std::unique_ptr<LogLine> take_blank();
  void add(std::unique_ptr<LogLine> line);
  // Passes on all that it holds.
  void flush();

 private:
  struct Entry {
    std::int64_t rank = 0;
    std::size_t bytes = 0;
    std::unique_ptr<LogLine> line;
  };

  void release(std::size_t count);

  std::size_t most_lines_;
  Reader reader_;
  std::vector<Entry> entries_;
  // So many at the front are in order.
  std::size_t sorted_ = 0;
  std::size_t bytes_ = 0;
  LogLines blanks_;
  std::size_t blanks_taken_ = 0;
};

}  // namespace penstock::simulate
