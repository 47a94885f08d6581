#pragma once

#include <memory>

#include "penstock/identity/api_keys.hpp"
#include "value.hpp"

namespace penstock::config {

// Reads the file that the value names. Each line is `DIGEST USER NAME=VALUE...`, with comments
// after `#`. It is not YAML, whose parser would take seconds over a large one at every reload.
std::shared_ptr<const identity::ApiKeys> read_api_key_file(const Value& name);

}  // namespace penstock::config
