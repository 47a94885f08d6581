#include <algorithm>
#include <utility>

#include "penstock/simulate/log_line.hpp"

namespace penstock::simulate {
namespace {

constexpr std::size_t usual_line_bytes = 1024;
// Lines leave in batches of this share, since sorting a batch costs far less than keeping a heap.
constexpr std::size_t batches = 5;

void prefetch(const void* start, std::size_t size) {
  constexpr std::size_t cache_line = 64;
  for (std::size_t offset = 0; offset < size; offset += cache_line) {
    __builtin_prefetch(static_cast<const char*>(start) + offset);
  }
}

}  // namespace

// A line's text is found through the line, which is therefore fetched earlier.
void prefetch_after(const LogLines& lines, std::size_t position) {
  if (position + 4 < lines.size()) {
    prefetch(lines[position + 4].get(), sizeof(LogLine));
    const std::string& text = lines[position + 2]->text_;
    prefetch(text.data(), std::min(text.size(), usual_line_bytes));
  }
}

LogWindow::LogWindow(std::size_t lines, Reader reader)
    : most_lines_(lines + lines / (batches - 1) + batches), reader_(std::move(reader)) {}

std::unique_ptr<LogLine> LogWindow::take_blank() {
  while (blanks_taken_ < blanks_.size()) {
    prefetch_after(blanks_, blanks_taken_);
    if (auto line = std::move(blanks_[blanks_taken_++]); line->heap_bytes() <= usual_line_bytes) {
      return line;
    }
  }
  return std::make_unique<LogLine>();
}

void LogWindow::add(std::unique_ptr<LogLine> line) {
  bytes_ += line->heap_bytes();
  entries_.push_back({arrival_rank(line->request()), line->heap_bytes(), std::move(line)});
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
  blanks_.clear();
  blanks_taken_ = 0;
  for (std::size_t i = 0; i < count; ++i) {
    bytes_ -= entries_[i].bytes;
    blanks_.push_back(std::move(entries_[i].line));
  }
  reader_(blanks_);
  entries_.erase(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(count));
  sorted_ = entries_.size();
}

}  // namespace penstock::simulate
