#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "penstock/config/diagnostic.hpp"
#include "penstock/engine/settings.hpp"

namespace penstock::config {

inline constexpr std::size_t max_draft_size = std::size_t{64} << 10;

struct DraftRules {
  // With the draft in them. Absent if any diagnostic is an error.
  std::optional<engine::Settings> settings;
  // Of the draft's rules.
  std::vector<std::string> names;
  // Their file is `draft`. A warning says if an earlier rule hides one of the draft's.
  std::vector<Diagnostic> diagnostics;
};

// Reads one rule, a list of rules or a map of `rules`, and no file or variable. Each replaces the
// rule of its name, or else goes last, as if it were added to the end of the config.
DraftRules add_draft_rules(engine::Settings settings, std::string text);

}  // namespace penstock::config
