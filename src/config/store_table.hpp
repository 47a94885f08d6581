#pragma once

#include "penstock/config/store.hpp"
#include "value.hpp"

namespace penstock::config {

Shape store_shape();
Store read_store(const Value& value);

}  // namespace penstock::config
