#pragma once

#include "draft.hpp"

namespace penstock::config {

Shape listen_shape();
void read_listen(const Value& value, Draft& draft);
// Once the whole `map` of settings has been read.
void refuse_unreachable_listeners(const Value& map, const Settings& settings);
void read_admin(const Value& value, Draft& draft);

}  // namespace penstock::config
