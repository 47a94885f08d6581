#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace penstock::engine {

// A cost as an upstream writes it: a number that is not negative. A fraction is rounded up.
std::optional<std::int64_t> parse_figure(std::string_view text);

// Finds the number at one path of a JSON answer as its pieces go by, in constant memory. The answer
// may be one object, a series or an array of them, or server-sent events that hold them.
//
// It follows brackets and strings and validates nothing. A parser would give up at deep nesting or
// a lone surrogate, which a client can make a language model write to escape its charge.
class FigureScanner {
 public:
  // The path must outlive the scanner.
  FigureScanner(std::span<const std::string> path, bool is_event_stream)
      : path_(path), is_event_stream_(is_event_stream) {}

  void feed(std::string_view bytes);
  // Of the last object that had one.
  std::optional<std::int64_t> figure() const { return figure_; }

 private:
  struct Document {
    // Of brackets, and of those among them that lie on the path.
    std::size_t depth = 0;
    std::size_t depth_on_path = 0;
    bool in_string = false;
    bool escaped = false;
    // The member whose value comes next is the path's next step.
    bool on_path = false;
  };

  void take_event_byte(char c);
  void take(char c);
  void take_in_string(char c);
  void open(char bracket);
  void end_value();
  void keep(char c);

  std::span<const std::string> path_;
  bool is_event_stream_;
  // How much of `data:` the line starts with, or npos once it is another kind of line.
  std::size_t column_ = 0;
  bool after_carriage_return_ = false;
  Document document_;
  // The start of the last name or value.
  std::string token_;
  std::optional<std::int64_t> figure_;
};

}  // namespace penstock::engine
