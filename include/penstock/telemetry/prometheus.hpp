#pragma once

#include <string>
#include <string_view>

#include "penstock/telemetry/monitor.hpp"

namespace penstock::telemetry {

inline constexpr std::string_view prometheus_media_type =
    "text/plain; version=0.0.4; charset=utf-8";

// All metrics, in Prometheus's text format. Nothing in it comes from a request.
std::string to_prometheus(const Monitor& monitor, const rules::RuleSet& rules,
                          const Vitals& vitals);

}  // namespace penstock::telemetry
