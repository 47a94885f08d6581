#pragma once

#include "draft.hpp"

namespace penstock::config {

Shape listen_shape();
void read_listen(const Value& value, Draft& draft);
void read_admin(const Value& value, Draft& draft);

}  // namespace penstock::config
