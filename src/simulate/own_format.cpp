#include <algorithm>

#include "log_formats.hpp"
#include "penstock/base/text.hpp"

// Penstock's access log. A line is scanned for the few members that matter, since building a JSON
// document of it would take longer than all the rest of its replay.
namespace penstock::simulate {
namespace {

using engine::Outcome;

struct Members {
  std::string_view time;
  std::string_view client;
  std::string_view outcome;
  std::string_view status;
  std::string_view error;
  std::string_view duration;
  std::string_view delay;
};

void skip_spaces(LineCursor& cursor) {
  while (cursor.skip(' ')) {
  }
}

bool skip_token(LineCursor& cursor, char token) {
  skip_spaces(cursor);
  const bool is_next = cursor.skip(token);
  skip_spaces(cursor);
  return is_next;
}

// A string's text, or any other value as it is written. `null` is empty.
std::optional<std::string_view> take_value(LineCursor& cursor) {
  std::string_view& rest = cursor.rest();
  if (rest.starts_with('"')) {
    return cursor.take_quoted();
  }
  const char* const start = rest.data();
  for (std::size_t depth = 0; !rest.empty();) {
    const char c = rest.front();
    if (depth == 0 && (c == ',' || c == '}' || c == ' ')) {
      const std::string_view value(start, rest.data());
      return value == "null" ? "" : value;
    }
    if (c != '"') {
      depth += c == '[' || c == '{' ? 1 : 0;
      depth -= c == ']' || c == '}' ? 1 : 0;
      rest.remove_prefix(1);
    } else if (!cursor.take_quoted()) {
      break;
    }
  }
  return std::nullopt;
}

void keep(std::string_view name, std::string_view value, Members& members, PastRequest& request) {
  const auto keep_as = [&](std::string_view wanted, std::string_view& place) {
    if (name == wanted) {
      place = value;
    }
  };
  keep_as("time", members.time);
  keep_as("client", members.client);
  keep_as("method", request.method);
  keep_as("host", request.host);
  keep_as("path", request.path);
  keep_as("user_agent", request.user_agent);
  keep_as("user_id", request.user_id);
  keep_as("outcome", members.outcome);
  keep_as("rule", request.rule);
  keep_as("delay_ms", members.delay);
  keep_as("status", members.status);
  keep_as("error", members.error);
  keep_as("duration_ms", members.duration);
}

bool read_members(std::string& line, Members& members, PastRequest& request) {
  LineCursor cursor(line);
  skip_token(cursor, '{');
  do {
    const auto name = cursor.take_quoted();
    const auto value = skip_token(cursor, ':') ? take_value(cursor) : std::nullopt;
    if (!name || !value) {
      return false;
    }
    keep(*name, *value, members, request);
  } while (skip_token(cursor, ','));
  return cursor.rest() == "}";
}

// Penstock writes UTC, but a log collector may have put the time in its own zone.
std::optional<base::Instant> parse_time(std::string_view text) {
  constexpr std::size_t zone_start = std::string_view("2000-10-10T13:55:36.000").size();
  if (text.size() <= zone_start) {
    return std::nullopt;
  }
  auto time =
      make_time(text.substr(0, 4), base::parse_number<unsigned>(text.substr(5, 2)).value_or(0),
                text.substr(8, 2), text.substr(11, 8));
  if (const std::string_view zone = text.substr(zone_start); zone != "Z") {
    time = to_utc(time, zone);
  }
  const auto fraction = base::parse_number<unsigned>(text.substr(20, 3));
  return time && fraction ? std::optional(*time + base::Duration(*fraction)) : std::nullopt;
}

// Rounded down, as the time of arrival is, so that no request outlasts the start of the next.
base::Duration parse_milliseconds(std::string_view text) {
  return base::Duration(base::parse_number<std::uint32_t>(base::take_until(text, '.')).value_or(0));
}

}  // namespace

Flaw read_own_line(std::string& line, PastRequest& request) {
  Members members;
  if (!read_members(line, members, request)) {
    return "it is not one whole JSON object";
  }
  const auto* const word = std::ranges::find(engine::outcome_words, members.outcome);
  if (word == engine::outcome_words.end()) {
    return "it is JSON, but not from Penstock's access log";
  }
  const auto time = parse_time(members.time);
  const auto client = http::Address::parse(members.client);
  if (!time || !client) {
    return time ? bad_client : bad_time;
  }
  request.time = *time;
  request.client = *client;
  request.outcome = static_cast<Outcome>(word - engine::outcome_words.begin());
  request.duration = parse_milliseconds(members.duration);
  request.delay = parse_milliseconds(members.delay);
  const int status = base::parse_number<int>(members.status).value_or(0);
  const bool is_failure = !members.error.empty() && status >= 502 && status <= 504;
  request.upstream_status = request.outcome == Outcome::passed && !is_failure ? status : 0;
  request.gave_up = request.outcome == Outcome::limited && status == 0;
  return std::nullopt;
}

}  // namespace penstock::simulate
