#include <cstdio>

#include <fmt/core.h>

#include "commands.hpp"
#include "config_file.hpp"
#include "penstock/base/error.hpp"
#include "penstock/base/text.hpp"
#include "penstock/daemon/system_environment.hpp"
#include "penstock/wire/fetch.hpp"

namespace penstock::cli {
namespace {

constexpr std::chrono::seconds timeout{3};
constexpr std::size_t largest_answer = 4096;

http::HostPort admin_place(const Options& options) {
  if (options.admin.empty()) {
    daemon::SystemEnvironment environment;
    if (auto place = config::find_admin(find_config(options.config), environment).admin) {
      return *place;
    }
    throw base::Error("the admin listener is off, so there is nothing to ask");
  }
  const auto authority = http::parse_authority(options.admin);
  if (!authority || !authority->port) {
    throw Misuse("--admin needs an address, as in 127.0.0.1:9180");
  }
  return {std::string(authority->host), *authority->port};
}

}  // namespace

int health_command(const Options& options) {
  const http::Url url{.server = admin_place(options).reachable(), .target = "/readyz"};
  wire::Fetched answer;
  try {
    answer = wire::fetch(url, timeout, largest_answer);
  } catch (const base::Error& error) {
    throw base::Error(
        fmt::format("no daemon answers at {}: {}", url.server.to_string(), error.what()));
  }
  std::string_view body = answer.body;
  const std::string_view state = base::take_until(body, '\n');
  const bool ready = answer.status == 200 && state == "ready";
  if (options.json) {
    std::string quoted;
    base::append_json_string(quoted, state);
    fmt::print("{{\"ready\":{},\"state\":{}}}\n", ready, quoted);
  } else {
    fmt::print("{}\n", base::printable(state));
  }
  return ready ? success : failure;
}

}  // namespace penstock::cli
