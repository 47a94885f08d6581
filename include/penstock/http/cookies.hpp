#pragma once

#include <string_view>

#include "penstock/base/text.hpp"
#include "penstock/http/fields.hpp"

namespace penstock::http {

// Calls `visit(name, value)` for each cookie of each `Cookie` line.
template <typename Visitor>
void for_each_cookie_as_sent(const Fields& fields, Visitor visit) {
  for (const Field& field : fields) {
    std::string_view line = field.id == FieldId::cookie ? field.value : "";
    while (!line.empty()) {
      std::string_view value = base::take_until(line, ';');
      const std::string_view name = base::trim(base::take_until(value, '='));
      visit(name, base::trim(value));
    }
  }
}

inline std::string_view unquoted_cookie(std::string_view value) {
  const bool is_quoted = value.size() >= 2 && value.front() == '"' && value.back() == '"';
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

// The same, but a value loses its quotes.
template <typename Visitor>
void for_each_cookie(const Fields& fields, Visitor visit) {
  for_each_cookie_as_sent(fields, [&](std::string_view name, std::string_view value) {
    visit(name, unquoted_cookie(value));
  });
}

}  // namespace penstock::http
