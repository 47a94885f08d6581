#pragma once

#include <chrono>

#include "penstock/engine/record.hpp"
#include "penstock/http/gateway.hpp"

namespace penstock::engine {

struct RulePlan;

// Why a request is not forwarded, or got no answer.
struct Refusal {
  Outcome outcome = Outcome::invalid;
  http::Problem problem;
  // The rule that refused, if one did.
  const RulePlan* rule = nullptr;
  // Zero if waiting would not help.
  std::chrono::seconds retry_after{0};
};

}  // namespace penstock::engine
