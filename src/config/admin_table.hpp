#pragma once

#include "draft.hpp"

namespace penstock::config {

Shape admin_shape();
void read_admin(const Value& value, Draft& draft);
// Takes what the file has left out from the environment, or else from the defaults.
void complete_admin(Load& load, Draft& draft);

}  // namespace penstock::config
