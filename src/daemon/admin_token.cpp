#include "penstock/daemon/admin_token.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/core.h>

#include "penstock/base/error.hpp"
#include "penstock/base/keyed_hash.hpp"
#include "penstock/base/text.hpp"
#include "penstock/daemon/system_environment.hpp"
#include "penstock/net/descriptor.hpp"
#include "penstock/snapshot/draft_file.hpp"
#include "penstock/telemetry/log.hpp"
#include "state_folder.hpp"

namespace penstock::daemon {
namespace {

constexpr std::size_t largest_file = 4096;

bool is_private(const std::filesystem::path& file) {
  struct stat status {};
  return lstat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

}  // namespace

std::filesystem::path admin_token_file(const config::Settings& settings) {
  return state_folder(settings) / "admin-token";
}

std::string read_admin_token(const std::filesystem::path& file) {
  const std::string text = SystemEnvironment().read_file(file, largest_file);
  return text.substr(0, text.find_first_of("\r\n"));
}

std::string kept_admin_token(const config::Settings& settings) {
  const std::filesystem::path file = admin_token_file(settings);
  try {
    snapshot::make_folder(file.parent_path());
    // Two instances that start together must not each make one.
    const net::Descriptor folder(open(file.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    flock(folder.get(), LOCK_EX);
    std::string fresh = base::random_token();
    // One that others could read or have written is no secret.
    if (std::string kept = is_private(file) ? read_admin_token(file) : "";
        kept.size() >= fresh.size()) {
      return kept;
    }
    write_atomically(file, fresh + '\n');
    return fresh;
  } catch (const base::Error& error) {
    telemetry::error(fmt::format(
        "the admin API and the dashboard are closed, since no token can be kept in {}: {}. Set "
        "PENSTOCK_ADMIN_TOKEN or state_dir",
        base::printable(file.string()), error.what()));
    return {};
  }
}

}  // namespace penstock::daemon
