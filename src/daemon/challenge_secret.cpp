#include "challenge_secret.hpp"

#include <fmt/core.h>

#include "penstock/base/error.hpp"
#include "penstock/base/keyed_hash.hpp"
#include "penstock/daemon/system_environment.hpp"
#include "penstock/telemetry/log.hpp"
#include "state_folder.hpp"

namespace penstock::daemon {

std::string kept_challenge_secret(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / "challenge-secret";
  std::string fresh = base::random_token();
  try {
    if (std::error_code unknown; std::filesystem::exists(file, unknown)) {
      if (std::string kept = SystemEnvironment().read_file(file, 4096);
          kept.size() >= fresh.size()) {
        return kept;
      }
    }
    write_atomically(file, fresh);
  } catch (const base::Error& error) {
    telemetry::warn(fmt::format(
        "visitors will be challenged again after a restart, since {} cannot be kept: {}",
        file.string(), error.what()));
  }
  return fresh;
}

}  // namespace penstock::daemon
