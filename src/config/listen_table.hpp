#pragma once

#include "draft.hpp"

namespace penstock::config {

Shape listen_shape();
void read_listen(const Value& value, Draft& draft);
// Once the whole `map` of settings has been read.
void refuse_unreachable_listeners(const Value& map, const Settings& settings);
void refuse_taken(const Value& value, const http::HostPort& endpoint, const Settings& settings);

}  // namespace penstock::config
