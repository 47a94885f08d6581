#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "penstock/base/time.hpp"
#include "penstock/http/authority.hpp"
#include "penstock/http/fields.hpp"

namespace penstock::wire {

struct Fetched {
  int status = 0;
  std::string body;
};

struct Sent {
  std::string method = "GET";
  std::vector<http::OwnedField> fields;
  std::string body;
};

// A request that blocks its thread. HTTPS is verified, and redirects are not followed. `timeout` is
// for each of the host's addresses. Only a GET goes to another once one has
// been reached. Throws base::Error with the cause.
Fetched fetch(const http::Url& url, base::Duration timeout, std::uint64_t largest_body,
              const Sent& sent = {});

}  // namespace penstock::wire
