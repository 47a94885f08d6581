#pragma once

#include <string>

#include "redis/servers.hpp"

namespace penstock::support {

// How often the server has run this command, for a script too.
inline int calls_of(const RedisServer& server, const std::string& command) {
  const std::string stats = server.command({"INFO", "commandstats"}).text;
  const std::string label = "cmdstat_" + command + ":calls=";
  const std::size_t at = stats.find(label);
  return at == std::string::npos ? 0 : std::stoi(stats.substr(at + label.size()));
}

}  // namespace penstock::support
