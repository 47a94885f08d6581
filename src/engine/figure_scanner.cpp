#include "penstock/engine/figure_scanner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "penstock/base/text.hpp"
#include "penstock/limit/strategy.hpp"
#include "penstock/rules/rule.hpp"

namespace penstock::engine {

std::optional<std::int64_t> parse_figure(std::string_view text) {
  const auto figure = base::parse_number<double>(text);
  if (!figure || !std::isfinite(*figure) || *figure < 0) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(std::ceil(std::min<double>(*figure, limit::max_used)));
}

void FigureScanner::feed(std::string_view bytes) {
  for (const char c : bytes) {
    if (is_event_stream_) {
      take_event_byte(c);
    } else {
      take(c);
    }
  }
}

void FigureScanner::take_event_byte(char c) {
  constexpr std::string_view data_field = "data:";
  if (std::exchange(after_carriage_return_, c == '\r') && c == '\n') {
    return;
  }
  if (c == '\r' || c == '\n') {
    if (std::exchange(column_, 0) == 0) {
      document_ = {};
    }
  } else if (column_ == data_field.size()) {
    take(c);
  } else if (column_ != std::string_view::npos) {
    column_ = c == data_field[column_] ? column_ + 1 : std::string_view::npos;
  }
}

void FigureScanner::take(char c) {
  if (document_.in_string) {
    take_in_string(c);
    return;
  }
  if (document_.depth == 0 && c != '{') {
    return;
  }
  switch (c) {
    case '"':
      document_.in_string = true;
      token_.clear();
      break;
    case ':':
      document_.on_path = document_.depth == document_.depth_on_path &&
                          token_ == path_[document_.depth_on_path - 1];
      token_.clear();
      break;
    case '{':
    case '[':
      open(c);
      break;
    case '}':
    case ']':
      end_value();
      document_.depth_on_path = std::min(document_.depth_on_path, --document_.depth);
      break;
    case ',':
      end_value();
      break;
    default:
      if (c > ' ') {
        keep(c);
      }
  }
}

void FigureScanner::take_in_string(char c) {
  const bool escaped = std::exchange(document_.escaped, !document_.escaped && c == '\\');
  if (c == '\n') {
    // No string has one, so this line was cut short, and the next starts afresh.
    document_ = {};
  } else if (c == '"' && !escaped) {
    document_.in_string = false;
  } else {
    keep(c);
  }
}

void FigureScanner::open(char bracket) {
  const bool is_step = std::exchange(document_.on_path, false) && bracket == '{' &&
                       document_.depth_on_path < path_.size();
  if (document_.depth++ == 0 || is_step) {
    ++document_.depth_on_path;
  }
}

void FigureScanner::end_value() {
  if (std::exchange(document_.on_path, false) && document_.depth_on_path == path_.size()) {
    const auto figure = parse_figure(token_);
    figure_ = figure ? figure : figure_;
  }
}

// One byte more than any path has, so that a longer name does not pass for its start.
void FigureScanner::keep(char c) {
  if (token_.size() <= rules::Cost::longest_json_path) {
    token_ += c;
  }
}

}  // namespace penstock::engine
