#pragma once

#include "penstock/base/time.hpp"

namespace penstock::config {

struct Timeouts {
  // For a whole request head.
  base::Duration header = std::chrono::seconds(10);
  // Without progress: reading a request body, sending to a client, waiting on the upstream.
  base::Duration body = std::chrono::seconds(60);
  base::Duration send = std::chrono::seconds(60);
  base::Duration upstream = std::chrono::seconds(60);
  base::Duration idle = std::chrono::seconds(75);
  base::Duration connect = std::chrono::seconds(5);
  base::Duration tunnel = std::chrono::hours(1);
  base::Duration drain = std::chrono::seconds(30);
  base::Duration drain_delay{0};
};

}  // namespace penstock::config
