#pragma once

#include "draft.hpp"

namespace penstock::config {

// Both readers rely on `timeouts` having been read.
Shape upstream_shape();
void read_upstream(const Value& value, Draft& draft);
Shape upstreams_shape();
void read_upstreams(const Value& value, Draft& draft);

}  // namespace penstock::config
