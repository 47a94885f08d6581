#pragma once

#include <span>
#include <string>
#include <string_view>

#include "penstock/engine/policy.hpp"
#include "penstock/limit/claim.hpp"

namespace penstock::engine {

// Where one key of one limit is counted. It lasts as long as its policy.
struct TypedKey {
  const rules::Rule* rule = nullptr;
  limit::Demand demand;
  // What a shared store calls the table and the key.
  std::string_view shared_name;
  std::string bytes;
};

// The key that a request would have with these values, one for each part of the rule's `limit_by`.
// A claim with several values is a JSON list. Throws base::Error, which quotes no value.
TypedKey find_key(const Policy& policy, std::string_view rule, std::span<const std::string> values);

}  // namespace penstock::engine
