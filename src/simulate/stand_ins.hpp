#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "penstock/simulate/replay.hpp"

// Makes settings fit for past requests, which lack much of what a live one has.
namespace penstock::simulate {

// A replay adds these fields to a request, each with a rule's name, to tell the stand-ins what was
// recorded.
inline constexpr std::string_view stopped_by_field = "Replay-Stopped-By";
inline constexpr std::string_view passed_by_field = "Replay-Passed-By";
inline constexpr std::string_view cleared_by_field = "Replay-Cleared-By";

// Replaces each rule that the evidence cannot judge by stand-ins of the same name, which deny or
// bypass as it is recorded to have done. Cuts the settings off from proxies, credentials and
// upstreams. Returns a blank report for each enabled rule, in evaluation order.
std::vector<RuleReport> prepare_for_replay(engine::Settings& settings, const Evidence& evidence);

}  // namespace penstock::simulate
