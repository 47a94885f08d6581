#pragma once

#include <array>
#include <ctime>
#include <string_view>

namespace penstock::wire {

// The value of a `Date` field. Valid until this thread's next call.
inline std::string_view date_now() {
  thread_local std::time_t formatted_at = 0;
  thread_local std::array<char, sizeof("Sun, 06 Nov 1994 08:49:37 GMT")> text{};
  if (const std::time_t now = std::time(nullptr); now != formatted_at) {
    formatted_at = now;
    std::tm parts{};
    std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &parts));
  }
  return {text.data(), text.size() - 1};
}

}  // namespace penstock::wire
