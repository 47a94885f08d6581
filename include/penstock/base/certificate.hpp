#pragma once

#include <memory>
#include <string>
#include <vector>

struct evp_pkey_st;
struct x509_st;

namespace penstock::base {

// A server's certificate and the private key that matches it, as OpenSSL holds them.
struct Certificate {
  // The server's own comes first.
  std::vector<std::shared_ptr<x509_st>> chain;
  std::shared_ptr<evp_pkey_st> key;
  // In lower case. `*.` stands for one label.
  std::vector<std::string> names;
};

}  // namespace penstock::base
