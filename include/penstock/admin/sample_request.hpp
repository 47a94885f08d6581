#pragma once

#include <optional>
#include <string>
#include <vector>

#include "penstock/config/rule_tests.hpp"

namespace penstock::admin {

// A request to explain, as someone has typed it. What is not given is empty.
struct TypedRequest {
  std::string method;
  std::string url;
  std::vector<std::string> headers;
  std::optional<std::string> body;
  std::string ip;
  std::string user;
  std::vector<std::string> claims;
};

// Throws base::Error, which never quotes a URL or a header's value, since either may hold a
// credential.
config::SampleRequest sample_request(const TypedRequest& typed);

}  // namespace penstock::admin
