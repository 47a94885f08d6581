#include "dashboard.hpp"

#include <algorithm>
#include <array>

namespace penstock::admin {
namespace {

using namespace std::string_view_literals;

struct Entry {
  std::string_view path;
  std::string_view bytes;
};

constexpr std::array entries{
#include "embedded/dashboard.inc"
};

std::string_view content_type_of(std::string_view path) {
  if (path.ends_with(".js")) {
    return "text/javascript; charset=utf-8";
  }
  if (path.ends_with(".css")) {
    return "text/css; charset=utf-8";
  }
  return path.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

}  // namespace

std::optional<File> dashboard_file(std::string_view path) {
  const auto* const entry =
      std::ranges::find(entries, path == "/" ? "/index.html"sv : path, &Entry::path);
  if (entry == entries.end()) {
    return std::nullopt;
  }
  return File{content_type_of(entry->path), entry->bytes};
}

}  // namespace penstock::admin
