#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "penstock/base/time.hpp"
#include "penstock/config/diagnostic.hpp"
#include "penstock/simulate/explanation.hpp"

namespace penstock::admin {

// The text of a JSON value. Unlike Boost.JSON's, it is valid whatever bytes a client has sent.
class Json {
 public:
  using Member = std::pair<std::string_view, Json>;

  Json() = default;
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(std::integral auto number) : text_(std::to_string(number)) {}
  // Both in milliseconds.
  Json(base::Duration duration) : Json(duration.count()) {}
  Json(base::Instant time) : Json(time.time_since_epoch()) {}
  template <typename Value>
  Json(const std::optional<Value>& value) : Json(value ? Json(*value) : Json()) {}

  static Json or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }
  static Json verbatim(std::string text);
  static Json object(std::initializer_list<Member> members);
  static Json array() { return verbatim("[]"); }
  template <typename Items, typename Convert>
  static Json array(const Items& items, const Convert& convert) {
    Json list = array();
    for (const auto& item : items) {
      list.push(convert(item));
    }
    return list;
  }
  template <typename Items>
  static Json array(const Items& items) {
    return array(items, [](const auto& item) { return Json(item); });
  }

  // To an array, and to an object.
  void push(const Json& item) { append(item.text_); }
  void add(std::string_view name, const Json& value) {
    append(Json(name).text_ + ':' + value.text_);
  }

  const std::string& text() const { return text_; }

 private:
  void append(std::string_view text);

  std::string text_ = "null";
};

// The API and the commands report these alike.
Json to_json(std::span<const config::Diagnostic> diagnostics);
// Numbers are numbers, and `delay` becomes `delay_ms`.
Json to_json(std::span<const config::Finding> findings);
Json to_json(const simulate::Verdict& verdict);
Json to_json(const simulate::Explanation& explanation);

}  // namespace penstock::admin
