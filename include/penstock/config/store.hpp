#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "penstock/base/time.hpp"
#include "penstock/http/authority.hpp"

namespace penstock::config {

// The Redis or Valkey through which instances share their limits.
struct Store {
  enum class Kind : std::uint8_t { single, sentinel, cluster };
  enum class OnFailure : std::uint8_t { local, allow, deny };

  // How to get into a server.
  struct Access {
    // Empty for the default user.
    std::string user;
    // Never to be printed.
    std::string password;

    friend bool operator==(const Access&, const Access&) = default;
  };

  Kind kind = Kind::single;
  // The server, the sentinels, or some of the cluster's nodes. Never empty.
  std::vector<http::HostPort> addresses;
  // The name by which the sentinels know the master.
  std::string master;
  Access access;
  Access sentinel_access;
  unsigned database = 0;
  bool tls = false;
  // PEM certificates that are trusted in place of the system's.
  std::string authorities;

  // Begins every key. It has no braces.
  std::string prefix = "penstock:";
  base::Duration timeout{50};
  OnFailure on_failure = OnFailure::local;

  friend bool operator==(const Store&, const Store&) = default;
};

}  // namespace penstock::config
