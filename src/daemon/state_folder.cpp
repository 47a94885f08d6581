#include "state_folder.hpp"

#include <cstdlib>

#include "penstock/base/text.hpp"
#include "penstock/snapshot/draft_file.hpp"

namespace penstock::daemon {
namespace {

namespace fs = std::filesystem;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

fs::path state_folder(const config::Settings& settings) {
  if (settings.state_dir) {
    return *settings.state_dir;
  }
  if (std::string_view folders = variable("STATE_DIRECTORY"); !folders.empty()) {
    return base::take_until(folders, ':');
  }
  if (const fs::path xdg = variable("XDG_STATE_HOME"); xdg.is_absolute()) {
    return xdg / "penstock";
  }
  const fs::path home = variable("HOME");
  return home.empty() ? "/var/lib/penstock" : home / ".local/state/penstock";
}

void write_atomically(const fs::path& path, std::string_view bytes) {
  snapshot::DraftFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace penstock::daemon
