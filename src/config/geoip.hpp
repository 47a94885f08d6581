#pragma once

#include <memory>

#include "draft.hpp"
#include "penstock/profile/location.hpp"

namespace penstock::config {

// The top-level key `geoip`.
void read_geoip(const Value& value, Draft& draft);

// An error for each rule or upstream that uses a location attribute which no database has.
void refuse_unknown_locations(const Value& map, const Draft& draft);

// A key of a rule test's request that is named after a location attribute.
void read_stated_location(const Value& value, std::shared_ptr<profile::Locator>& location);

}  // namespace penstock::config
