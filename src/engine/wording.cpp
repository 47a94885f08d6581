#include "wording.hpp"

#include <iterator>

#include <fmt/format.h>

#include "penstock/base/html.hpp"
#include "penstock/base/text.hpp"
#include "penstock/challenge/look.hpp"
#include "penstock/limit/strategy.hpp"

namespace penstock::engine {
namespace {

// Rounds up, in the largest unit that the wait holds twice.
void append_wait(std::string& out, std::int64_t seconds) {
  struct Unit {
    std::int64_t seconds;
    std::string_view ending;
  };
  Unit unit{1, seconds == 1 ? " second." : " seconds."};
  for (const Unit larger : {Unit{60, " minutes."}, {3600, " hours."}, {86'400, " days."}}) {
    unit = seconds >= 2 * larger.seconds ? larger : unit;
  }
  const fmt::format_int count((seconds + unit.seconds - 1) / unit.seconds);
  out.append(count.data(), count.size()).append(unit.ending);
}

// A string of RFC 9651 holds printable ASCII only, so other bytes are percent-encoded.
std::string structured_string(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte > 0x7e) {
      out += fmt::format("%{:02X}", byte);
    } else if (c == '"' || c == '\\') {
      out += {'\\', c};
    } else {
      out += c;
    }
  }
  return out + '"';
}

}  // namespace

RuleWording::RuleWording(const rules::Rule& rule, QuotaHeaders headers)
    : field(base::printable(rule.name)), capacity(std::to_string(limit::capacity(rule.quota))) {
  base::append_json_string(json, rule.name);
  base::append_html(html, field);
  if (headers.ietf) {
    ietf_name = structured_string(rule.name);
    ietf_policy = fmt::format("{};q={}", ietf_name, rule.quota.limit);
    // The window is optional, and can only be whole seconds.
    const auto window = std::chrono::floor<std::chrono::seconds>(rule.quota.interval);
    if (rule.quota.strategy == limit::Strategy::concurrency) {
      ietf_policy += R"(;qu="concurrent-requests")";
    } else if (window == rule.quota.interval && !rule.quota.monthly) {
      ietf_policy += fmt::format(";w={}", window.count());
    }
  }
}

void ProblemWording::set(const http::Problem& problem) {
  if (problem.status == status_ && problem.detail == detail_) {
    return;
  }
  body_.clear();
  status_ = problem.status;
  detail_ = problem.detail;
  reason_ = http::reason_phrase(status_);

  json_opening_.clear();
  fmt::format_to(std::back_inserter(json_opening_),
                 R"({{"type":"about:blank","title":"{}","status":{},"detail":)", reason_, status_);
  base::append_json_string(json_opening_, detail_);

  html_opening_ = challenge::page_opening(reason_).append("<p>");
  base::append_html(html_opening_, detail_);
}

std::string_view ProblemWording::body(Format format, const RuleWording* rule,
                                      std::string_view retry_after) {
  const std::string_view name = rule != nullptr ? rule->json : std::string_view();
  if (body_.empty() || format != format_ || retry_after != retry_after_ || name != rule_) {
    format_ = format;
    rule_ = name;
    retry_after_ = retry_after;
    format == Format::html ? write_html(rule, retry_after) : write_json(rule, retry_after);
  }
  return body_;
}

void ProblemWording::write_json(const RuleWording* rule, std::string_view retry_after) {
  body_ = json_opening_;
  if (rule != nullptr) {
    body_.append(R"(,"rule":)").append(rule->json);
  }
  if (!retry_after.empty()) {
    body_.append(R"(,"retry_after":)").append(retry_after);
  }
  body_.append("}\n");
}

void ProblemWording::write_html(const RuleWording* rule, std::string_view retry_after) {
  body_ = html_opening_;
  if (!retry_after.empty()) {
    body_.append(" Try again in ");
    append_wait(body_, base::parse_number<std::int64_t>(retry_after).value_or(0));
  }
  if (rule != nullptr) {
    body_.append("<p><small>Rule: ").append(rule->html).append("</small>");
  }
  body_ += '\n';
}

}  // namespace penstock::engine
