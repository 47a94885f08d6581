#pragma once

#include <optional>
#include <string_view>

namespace penstock::admin {

struct File {
  std::string_view content_type;
  std::string_view bytes;
};

// One of the dashboard's files, which are built into the program. `/` is the page.
std::optional<File> dashboard_file(std::string_view path);

}  // namespace penstock::admin
