#include <algorithm>
#include <utility>

#include "penstock/simulate/log_line.hpp"

namespace penstock::simulate {
namespace {

constexpr std::size_t usual_line_bytes = 1024;
// Lines leave in batches of this share, since sorting a batch costs far less than keeping a heap.
constexpr std::size_t batches = 5;

}  // namespace

LogWindow::LogWindow(std::size_t lines, Reader reader)
    : most_lines_(lines + lines / (batches - 1) + batches), reader_(std::move(reader)) {}

std::unique_ptr<LogLine> LogWindow::take_blank() {
  if (blanks_.empty()) {
    return std::make_unique<LogLine>();
  }
  std::unique_ptr<LogLine> line = std::move(blanks_.back());
  blanks_.pop_back();
  return line;
}

void LogWindow::add(std::unique_ptr<LogLine> line) {
  bytes_ += line->heap_bytes();
  entries_.push_back({arrival_rank(line->request()), std::move(line)});
  if (entries_.size() >= most_lines_ || bytes_ > most_lines_ * usual_line_bytes) {
    release(std::max<std::size_t>(entries_.size() / batches, 1));
  }
}

void LogWindow::flush() {
  release(entries_.size());
}

void LogWindow::release(std::size_t count) {
  const auto is_earlier = [](const Entry& a, const Entry& b) { return a.rank < b.rank; };
  const auto fresh = entries_.begin() + static_cast<std::ptrdiff_t>(sorted_);
  std::stable_sort(fresh, entries_.end(), is_earlier);
  std::inplace_merge(entries_.begin(), fresh, entries_.end(), is_earlier);
  for (std::size_t i = 0; i < count; ++i) {
    std::unique_ptr<LogLine>& line = entries_[i].line;
    reader_(line->request());
    bytes_ -= line->heap_bytes();
    if (line->heap_bytes() <= usual_line_bytes) {
      blanks_.push_back(std::move(line));
    }
  }
  entries_.erase(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(count));
  sorted_ = entries_.size();
}

}  // namespace penstock::simulate
