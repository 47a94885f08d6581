#include "penstock/simulate/log_line.hpp"

#include <charconv>

#include "log_formats.hpp"
#include "penstock/base/text.hpp"

namespace penstock::simulate {
namespace {

constexpr auto npos = std::string_view::npos;

// Takes what follows a backslash, and returns the byte that it stands for. Penstock writes `\u`
// only for a single byte.
char take_escape(std::string_view& text) {
  constexpr std::string_view letters = "\"\\/bfnrtv";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t\v";
  if (const std::size_t found = letters.find(text.front()); found != npos) {
    text.remove_prefix(1);
    return meanings[found];
  }
  const std::size_t prefix = text.starts_with('x') ? 1 : text.starts_with("u00") ? 3 : 0;
  const std::string_view digits = text.substr(prefix, 2);
  unsigned char byte = 0;
  if (prefix == 0 ||
      std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr - digits.data() !=
          2) {
    return '\\';
  }
  text.remove_prefix(prefix + 2);
  return static_cast<char>(byte);
}

// Less than zero unless the text is all digits. Several times as fast as `parse_number`.
int value_of(std::string_view digits) {
  int value = 0;
  for (const char c : digits) {
    if (!base::is_digit(c)) {
      return -1;
    }
    value = value * 10 + (c - '0');
  }
  return value;
}

}  // namespace

std::optional<std::string_view> LineCursor::take_quoted() {
  const std::size_t end = skip('"') ? rest_.find('"') : npos;
  if (end == npos) {
    return std::nullopt;
  }
  const std::string_view text = rest_.substr(0, end);
  if (text.find('\\') != npos) {
    return take_escaped();
  }
  rest_.remove_prefix(end + 1);
  return text;
}

std::optional<std::string_view> LineCursor::take_escaped() {
  char* const start = line_.data() + (rest_.data() - line_.data());
  for (char* next = start; !rest_.empty();) {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    if (c == '"') {
      return std::string_view(start, next);
    }
    *next++ = c == '\\' && !rest_.empty() ? take_escape(rest_) : c;
  }
  return std::nullopt;
}

std::optional<base::Instant> make_time(std::string_view year, unsigned month, std::string_view day,
                                       std::string_view clock) {
  namespace chrono = std::chrono;
  const int years = value_of(year);
  const chrono::year_month_day date(chrono::year(years), chrono::month(month),
                                    chrono::day(static_cast<unsigned>(value_of(day))));
  const int hours = value_of(clock.substr(0, 2));
  const int minutes = value_of(clock.substr(3, 2));
  const int seconds = value_of(clock.substr(6, 2));
  if (years < 1970 || !date.ok() || clock[2] != ':' || clock[5] != ':' || hours < 0 || hours > 23 ||
      minutes < 0 || minutes > 59 || seconds < 0 || seconds > 60) {
    return std::nullopt;
  }
  return chrono::sys_days(date) + chrono::hours(hours) + chrono::minutes(minutes) +
         chrono::seconds(seconds);
}

std::optional<base::Instant> to_utc(std::optional<base::Instant> local, std::string_view zone) {
  const bool is_zone = zone.size() == 5 || (zone.size() == 6 && zone[3] == ':');
  if (!local || !is_zone || (zone[0] != '+' && zone[0] != '-')) {
    return std::nullopt;
  }
  const int hours = value_of(zone.substr(1, 2));
  const int minutes = value_of(zone.substr(zone.size() - 2));
  if (hours < 0 || hours > 23 || minutes < 0 || minutes > 59) {
    return std::nullopt;
  }
  const std::chrono::minutes offset = std::chrono::hours(hours) + std::chrono::minutes(minutes);
  const base::Instant time = zone[0] == '+' ? *local - offset : *local + offset;
  return time < base::Instant() ? std::nullopt : std::optional(time);
}

std::optional<std::string_view> LogLine::read(std::string_view line) {
  line = base::trim(line);
  if (line.size() > text_.capacity()) {
    // Or else it would double, in each of a window's many lines.
    text_ = std::string(line);
  } else {
    text_ = line;
  }
  request_ = {};
  evidence_ = {};
  return text_.starts_with('{') ? read_own_line(text_, request_)
                                : read_common_line(text_, request_, evidence_);
}

}  // namespace penstock::simulate
