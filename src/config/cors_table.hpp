#pragma once

#include "penstock/engine/settings.hpp"
#include "table.hpp"

namespace penstock::config {

Shape cors_shape();
engine::Cors read_cors(const Value& value);

}  // namespace penstock::config
