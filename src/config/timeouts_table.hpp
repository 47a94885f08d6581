#pragma once

#include "penstock/config/timeouts.hpp"
#include "table.hpp"

namespace penstock::config {

Shape timeout();

template <base::Duration Timeouts::*member>
void read_timeout(const Value& value, Timeouts& timeouts) {
  timeouts.*member = value.duration();
}

const Table<Timeouts>& timeouts_table();

}  // namespace penstock::config
