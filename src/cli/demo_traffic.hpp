#pragma once

#include <thread>

#include "penstock/http/authority.hpp"

namespace penstock::cli {

// Sends requests to the demo until the thread is destroyed, as a trusted proxy would on behalf of
// made-up clients, one of them noisy.
std::jthread send_sample_traffic(const http::HostPort& place);

}  // namespace penstock::cli
