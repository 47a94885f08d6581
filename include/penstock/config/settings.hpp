#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "penstock/base/time.hpp"
#include "penstock/config/listen.hpp"
#include "penstock/config/store.hpp"
#include "penstock/config/timeouts.hpp"
#include "penstock/config/upstream.hpp"
#include "penstock/engine/settings.hpp"
#include "penstock/http/authority.hpp"

namespace penstock::config {

struct Limits {
  std::uint64_t header_size = std::uint64_t{64} * 1024;
  std::uint64_t target_size = std::uint64_t{16} * 1024;
  std::optional<std::uint64_t> body_size;
  // By default, what the descriptor and memory limits allow.
  std::optional<std::uint64_t> connections;
};

enum class LogLevel : std::uint8_t { debug, info, warn, error };

struct AccessLog {
  enum class Kind : std::uint8_t { standard_output, file, off };

  Kind kind = Kind::standard_output;
  std::filesystem::path file;

  friend bool operator==(const AccessLog&, const AccessLog&) = default;
};

struct Log {
  LogLevel level = LogLevel::info;
  AccessLog access;
};

struct AdminAccess {
  // If empty, one is made and kept in the state folder.
  std::string token;
  // In lower case.
  std::vector<std::string> hosts;

  friend bool operator==(const AdminAccess&, const AdminAccess&) = default;
};

struct Settings {
  std::vector<Listen> listen;
  // Absent if it is `off`.
  std::optional<http::HostPort> admin;
  // Neither the file nor $PENSTOCK_ADMIN chose the address.
  bool admin_is_default = true;
  AdminAccess admin_access;
  std::optional<std::filesystem::path> state_dir;
  // Whether counts are saved there. Only the demo, which must start afresh, turns that off.
  bool keeps_counts = true;
  // Without one, each instance counts by itself.
  std::optional<Store> store;
  // By default, one is made and kept in the state folder.
  std::optional<std::string> challenge_secret;
  // Gets the requests that none of `upstreams` does.
  std::optional<Upstream> upstream;
  // Their conditions and bounds are in `engine.destinations`.
  std::vector<Upstream> upstreams;
  // By default, the CPUs that the cgroup and affinity allow.
  std::optional<unsigned> workers;
  Log log;
  Timeouts timeouts;
  Limits limits;
  engine::Settings engine;
};

}  // namespace penstock::config
