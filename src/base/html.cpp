#include "penstock/base/html.hpp"

#include <iterator>

#include <fmt/format.h>

namespace penstock::base {

void append_html(std::string& out, std::string_view text) {
  for (const char c : text) {
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos) {
      fmt::format_to(std::back_inserter(out), "&#{};", static_cast<int>(c));
    } else {
      out += c;
    }
  }
}

}  // namespace penstock::base
