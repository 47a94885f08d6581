#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

#include "commands.hpp"
#include "config_file.hpp"
#include "findings.hpp"
#include "penstock/base/text.hpp"
#include "penstock/daemon/system_environment.hpp"
#include "penstock/engine/policy.hpp"

namespace penstock::cli {
namespace {

using base::counted;
using Severity = config::Diagnostic::Severity;

}  // namespace

int check_command(const Options& options) {
  const std::filesystem::path path = require_config(options.config);
  daemon::SystemEnvironment environment;
  config::Loaded loaded = config::load_file(path, environment, config::Purpose::serve);
  const std::size_t warnings =
      std::ranges::count(loaded.diagnostics, Severity::warning, &config::Diagnostic::severity);
  const bool ok = loaded.settings && !(options.strict && warnings > 0);
  const std::size_t rules = loaded.settings ? loaded.settings->engine.rules.size() : 0;
  if (loaded.settings) {
    // Compiling can fail too, and `run` would.
    engine::Counters counters;
    const engine::Policy policy(std::move(loaded.settings->engine), counters, {});
  }

  if (options.json) {
    print_json(admin::Json::object(
        {{"ok", ok}, {"rules", rules}, {"diagnostics", admin::to_json(loaded.diagnostics)}}));
  } else {
    print_diagnostics(loaded.diagnostics);
    const std::string and_warnings = warnings > 0 ? ", " + counted(warnings, "warning") : "";
    if (ok) {
      fmt::print("{} is valid: {}{}\n", path.string(), counted(rules, "rule"), and_warnings);
    } else {
      fmt::print(stderr, "{} is refused: {}{}\n", path.string(),
                 counted(loaded.diagnostics.size() - warnings, "error"), and_warnings);
    }
  }
  return ok ? success : failure;
}

}  // namespace penstock::cli
