#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "penstock/engine/settings.hpp"
#include "penstock/http/head.hpp"

// The text of Penstock's own replies, escaped ahead of time.
namespace penstock::engine {

// What replies say of one rule.
struct RuleWording {
  RuleWording(const rules::Rule& rule, QuotaHeaders headers);

  // Its name for each place.
  std::string field;
  std::string json;
  std::string html;

  // The value of X-RateLimit-Limit.
  std::string capacity;
  // The name as a structured field's string, and the value of RateLimit-Policy.
  std::string ietf_name;
  std::string ietf_policy;
};

// The two bodies that tell of one problem.
class ProblemWording {
 public:
  enum class Format : std::uint8_t { json, html };

  // Costs nothing if the problem is the same as before.
  void set(const http::Problem& problem);

  std::string_view reason() const { return reason_; }

  // `rule` may be null, and `retry_after`, a number of seconds, empty. The text lasts until the
  // next call. In a flood it is nearly always the same as the last, and then costs nothing.
  std::string_view body(Format format, const RuleWording* rule, std::string_view retry_after);

 private:
  void write_json(const RuleWording* rule, std::string_view retry_after);
  void write_html(const RuleWording* rule, std::string_view retry_after);

  int status_ = 0;
  std::string detail_;
  std::string_view reason_;
  std::string json_opening_;
  std::string html_opening_;

  // Empty if it is out of date, and what it was made of.
  std::string body_;
  Format format_ = Format::json;
  std::string rule_;
  std::string retry_after_;
};

}  // namespace penstock::engine
