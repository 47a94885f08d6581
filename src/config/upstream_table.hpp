#pragma once

#include "draft.hpp"

namespace penstock::config {

Shape upstream_shape();
void read_upstream(const Value& value, Draft& draft);

}  // namespace penstock::config
