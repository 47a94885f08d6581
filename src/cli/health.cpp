#include <cstdio>

#include <fmt/core.h>

#include "admin_client.hpp"
#include "commands.hpp"
#include "findings.hpp"
#include "penstock/base/text.hpp"

namespace penstock::cli {

int health_command(const Options& options) {
  const wire::Fetched answer = AdminClient(options).fetch("/readyz", {}, std::chrono::seconds(3));
  std::string_view body = answer.body;
  const std::string_view state = base::take_until(body, '\n');
  const bool ready = answer.status == 200 && state == "ready";
  if (options.json) {
    print_json(admin::Json::object({{"ready", ready}, {"state", state}}));
  } else {
    fmt::print("{}\n", base::printable(state));
  }
  return ready ? success : failure;
}

}  // namespace penstock::cli
