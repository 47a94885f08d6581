#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/admin/whole_rules.hpp"
#include "penstock/config/diagnostic.hpp"
#include "penstock/proxy/proxy.hpp"

namespace penstock::admin {

// A plan, with what only the admin side needs of its config.
struct Running : proxy::Plan {
  // In evaluation order, and then the disabled ones. Their long lists may be cut short.
  std::vector<const rules::Rule*> all_rules() const;
  // For a simulation: they compile again, and share no state with the daemon.
  engine::Settings detached_settings() const;

  WholeRules whole_rules;
  // What the config took from variables, any of which may be secret.
  std::vector<std::string> secrets;
};

struct RuleChanges {
  struct Changed {
    std::string name;
    std::vector<std::string_view> keys;
  };

  std::vector<std::string> added;
  std::vector<std::string> removed;
  std::vector<Changed> changed;
  bool reordered = false;
  std::vector<std::string> restarted;
};

RuleChanges compare_rules(const Running& before, const Running& after);

// What came of one attempt to reload. Its times are the wall clock's.
struct Reload {
  bool ok = false;
  base::Instant time;
  // Earlier than `time` if the files were in force already. The changes are then those of that
  // load.
  base::Instant changed_at;
  std::size_t rules_in_force = 0;
  RuleChanges changes;
  std::vector<std::string_view> needs_restart;
  std::vector<config::Diagnostic> diagnostics;
};

}  // namespace penstock::admin
