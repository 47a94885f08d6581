#include <array>
#include <ctime>

#include <fmt/format.h>

#include "penstock/base/text.hpp"
#include "penstock/telemetry/access_log.hpp"

namespace penstock::telemetry {
namespace {

void append_number(std::string& out, std::string_view key, std::uint64_t number) {
  const fmt::format_int text(number);
  out.append(key).append(text.data(), text.size());
}

void append_text(std::string& out, std::string_view key, std::string_view text) {
  out += key;
  base::append_json_string(out, text.substr(0, longest_value));
}

void append_text_if_any(std::string& out, std::string_view key, std::string_view text) {
  if (!text.empty()) {
    append_text(out, key, text);
  }
}

void append_thousandths(std::string& out, std::int64_t number) {
  const auto digit = [number](int place) { return static_cast<char>('0' + number / place % 10); };
  out += {'.', digit(100), digit(10), digit(1)};
}

void append_time(std::string& out, base::Instant time) {
  thread_local std::time_t formatted_second = -1;
  thread_local std::array<char, sizeof("2000-01-01T00:00:00")> text{};
  const std::int64_t milliseconds = time.time_since_epoch().count();
  if (const std::time_t second = milliseconds / 1000; second != formatted_second) {
    formatted_second = second;
    std::tm parts{};
    std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", gmtime_r(&second, &parts));
  }
  out.append(text.data(), text.size() - 1);
  append_thousandths(out, milliseconds);
}

void append_request(std::string& out, const http::Request& request) {
  http::Address::Text address;
  append_text(out, R"(,"client":)", request.client.format(address));
  if (request.peer != request.client) {
    append_text(out, R"(,"peer":)", request.peer.format(address));
  }
  append_text(out, R"(,"method":)", request.head->method);
  append_text(out, R"(,"host":)", request.host);
  append_text(out, R"(,"path":)", request.sent_path);
  append_text_if_any(out, R"(,"user_agent":)",
                     request.head->fields.find(http::FieldId::user_agent).value_or(""));
  append_text(out, R"(,"request_id":)", request.id);
}

void append_verdict(std::string& out, const engine::Record& record) {
  append_text_if_any(out, R"(,"user_id":)", record.user_id);
  append_text_if_any(out, R"(,"auth_failure":)", record.auth_failure);
  append_text(out, R"(,"outcome":)", to_string(record.outcome));
  if (record.rule.empty()) {
    out += R"(,"rule":null)";
  } else {
    append_text(out, R"(,"rule":)", record.rule);
  }
  append_text_if_any(out, R"(,"upstream":)", record.upstream);
  if (record.retry_after.count() > 0) {
    append_number(out, R"(,"retry_after":)", record.retry_after.count());
  }
  if (record.delay.count() > 0) {
    append_number(out, R"(,"delay_ms":)", record.delay.count());
  }
  for (const engine::DryRun& dry_run : record.dry_runs) {
    const bool first = &dry_run == &record.dry_runs.front();
    append_text(out, first ? R"(,"dry_run":[{"rule":)" : R"(,{"rule":)", dry_run.rule);
    append_text(out, R"(,"outcome":)", to_string(dry_run.outcome));
    out += &dry_run == &record.dry_runs.back() ? "}]" : "}";
  }
}

}  // namespace

void append_access_line(std::string& out, const engine::Record& record) {
  out += R"({"time":")";
  append_time(out, record.time);
  out += "Z\"";
  append_request(out, record.request);
  append_verdict(out, record);
  append_number(out, R"(,"status":)", record.status);
  append_text_if_any(out, R"(,"error":)", record.error);
  append_number(out, R"(,"request_bytes":)", record.request_body_bytes);
  append_number(out, R"(,"response_bytes":)", record.response_body_bytes);
  append_number(out, R"(,"duration_ms":)", record.duration.count() / 1000);
  append_thousandths(out, record.duration.count());
  out += "}\n";
}

}  // namespace penstock::telemetry
