#pragma once

#include <vector>

#include "penstock/http/fields.hpp"
#include "value.hpp"

namespace penstock::config {

// A map of header names to values. A list stands for a field that is repeated.
std::vector<http::OwnedField> read_header_map(const Value& map);

}  // namespace penstock::config
