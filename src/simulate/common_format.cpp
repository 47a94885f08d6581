#include <algorithm>
#include <array>

#include "log_formats.hpp"
#include "penstock/base/text.hpp"
#include "penstock/http/authority.hpp"

// [HOST[:PORT]] CLIENT IDENT USER [TIME] "REQUEST" STATUS BYTES ["REFERER" "AGENT"] [MORE...]
namespace penstock::simulate {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t time_length = std::string_view("10/Oct/2000:13:55:36 -0700").size();

std::optional<base::Instant> parse_time(std::string_view text) {
  constexpr std::array<std::string_view, 12> months{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                                    "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  const auto month = std::ranges::find(months, text.substr(3, 3)) - months.begin() + 1;
  const auto local = make_time(text.substr(7, 4), static_cast<unsigned>(month), text.substr(0, 2),
                               text.substr(12, 8));
  return to_utc(local, text.substr(21));
}

// USER is whatever a client claimed in Basic authentication, so it is never taken as verified.
Flaw read_parties(std::string_view text, PastRequest& request, Evidence& evidence) {
  const std::string_view first = base::take_until(text, ' ');
  const std::string_view second = base::take_until(text, ' ');
  auto client = second == "-" ? std::nullopt : http::Address::parse(second);
  if (client) {
    const auto authority = first.ends_with(',') ? std::nullopt : http::parse_authority(first);
    if (!authority) {
      return "what stands before its client is not a host";
    }
    request.host = authority->host;
    evidence.host = true;
  } else {
    client = http::Address::parse(first);
  }
  request.client = client.value_or(http::Address());
  return client ? Flaw() : bad_client;
}

// A server logs whatever it got. What is no request is left without a path, and so is invalid.
void read_request_line(std::string_view text, PastRequest& request) {
  if (const std::size_t last = text.rfind(' ');
      last != npos && text.substr(last).starts_with(" HTTP/")) {
    text = text.substr(0, last);
  }
  request.method = base::take_until(text, ' ');
  request.path = text;
}

Flaw read_status(std::string_view text, PastRequest& request) {
  const auto status = text == "-" ? 0U : base::parse_number<unsigned>(text).value_or(1000);
  // With these nginx notes that it sent nothing.
  request.upstream_status = status == 444 || status == 499 ? 0 : static_cast<int>(status);
  return status < 1000 ? Flaw() : "its status is not a status";
}

// A single quoted field after the common format's own is not the combined format's pair.
Flaw read_referer_and_agent(LineCursor& cursor, PastRequest& request, Evidence& evidence) {
  if (!cursor.rest().starts_with('"')) {
    return std::nullopt;
  }
  const auto referer = cursor.take_quoted();
  if (referer && !(cursor.skip(' ') && cursor.rest().starts_with('"'))) {
    return std::nullopt;
  }
  const auto agent = cursor.take_quoted();
  if (!referer || !agent) {
    return cut_short;
  }
  request.referer = *referer == "-" ? "" : *referer;
  request.user_agent = *agent == "-" ? "" : *agent;
  evidence.referer = evidence.user_agent = true;
  return std::nullopt;
}

}  // namespace

Flaw read_common_line(std::string& line, PastRequest& request, Evidence& evidence) {
  evidence = {.host = false,
              .query = true,
              .user_agent = false,
              .referer = false,
              .user_id = false,
              .duration = false,
              .milliseconds = false};
  LineCursor cursor(line);
  std::string_view& rest = cursor.rest();
  // A user's name may hold spaces and brackets, but its quotes are escaped.
  const std::size_t time_end = rest.find("] \"");
  if (time_end == npos) {
    return "it is in no known format";
  }
  const auto time = time_end > time_length && rest[time_end - time_length - 1] == '['
                        ? parse_time(rest.substr(time_end - time_length, time_length))
                        : std::nullopt;
  if (!time) {
    return bad_time;
  }
  request.time = *time;
  if (const Flaw flaw = read_parties(rest, request, evidence)) {
    return flaw;
  }
  rest.remove_prefix(time_end + 2);
  const auto request_line = cursor.take_quoted();
  const std::string_view status = cursor.skip(' ') ? base::take_until(rest, ' ') : "";
  if (!request_line || base::take_until(rest, ' ').empty()) {
    return cut_short;
  }
  read_request_line(*request_line, request);
  if (const Flaw flaw = read_status(status, request)) {
    return flaw;
  }
  if (const Flaw flaw = read_referer_and_agent(cursor, request, evidence)) {
    return flaw;
  }
  // Or else a whole file of such lines would pass for one, with many more fields.
  return rest.find('\r') == npos ? Flaw() : "it has a carriage return without a line feed";
}

}  // namespace penstock::simulate
