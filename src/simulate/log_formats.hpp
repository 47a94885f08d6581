#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "penstock/simulate/replay.hpp"

// The readers of a log's line. Each undoes escapes in place, so that the request points into the
// line, and returns why the line is unreadable, if it is.
namespace penstock::simulate {

using Flaw = std::optional<std::string_view>;

Flaw read_own_line(std::string& line, PastRequest& request);
Flaw read_common_line(std::string& line, PastRequest& request, Evidence& evidence);

// Walks along a line.
class LineCursor {
 public:
  explicit LineCursor(std::string& line) : line_(line), rest_(line) {}

  std::string_view& rest() { return rest_; }

  bool skip(char expected) {
    const bool is_next = rest_.starts_with(expected);
    rest_.remove_prefix(is_next ? 1 : 0);
    return is_next;
  }

  // A text in double quotes, with the escapes of JSON, nginx or Apache.
  std::optional<std::string_view> take_quoted();

 private:
  std::optional<std::string_view> take_escaped();

  std::string& line_;
  std::string_view rest_;
};

// From digits, as in `2024`, `02`, `29` and `23:59:59`. Nothing if there is no such time from 1970.
std::optional<base::Instant> make_time(std::string_view year, unsigned month, std::string_view day,
                                       std::string_view clock);
// From a time in the zone `+0130` or `-07:00`. Nothing if that is no zone, or it is before 1970.
std::optional<base::Instant> to_utc(std::optional<base::Instant> local, std::string_view zone);

inline constexpr std::string_view bad_time = "its time is not a time";
inline constexpr std::string_view bad_client = "its client is not an IP address";
inline constexpr std::string_view cut_short = "it is cut short";

}  // namespace penstock::simulate
