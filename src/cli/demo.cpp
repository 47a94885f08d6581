#include <cstdio>

#include <fmt/core.h>

#include "commands.hpp"
#include "config_file.hpp"
#include "demo_traffic.hpp"
#include "penstock/base/text.hpp"
#include "penstock/daemon/daemon.hpp"
#include "penstock/daemon/system_environment.hpp"
#include "penstock/http/loopback.hpp"
#include "penstock/server/responder.hpp"

namespace penstock::cli {
namespace {

constexpr const char* demo_rules =
#include "embedded/demo.yaml.inc"
    ;

constexpr const char* what_to_try = R"(Penstock is running on {0} in front of a sample API,
with the rules of config/demo.yaml. In another terminal:

  Five requests pass, then 429 says how long to wait:
    for i in 1 2 3 4 5 6; do curl -s -o /dev/null -w '%{{http_code}}\n' {0}/; done
    curl -i {0}/

  A signed-in user has a quota of their own:
    curl -i -H 'X-User-Id: alice' {0}/api/orders

  One path is never limited, and one is denied however it is spelled:
    curl -i {0}/health
    curl -i {0}//%41dmin/users

)";

server::Response sample_api(const http::RequestHead& request) {
  std::string body = R"({"message":"Hello from the sample API","method":)";
  base::append_json_string(body, request.method);
  body += R"(,"target":)";
  base::append_json_string(body, request.target);
  return {200, "application/json", body + "}\n"};
}

}  // namespace

int demo_command(const Options& options) {
  net::Loop control;
  const server::Responder api(control, {"127.0.0.1", 0}, sample_api);

  daemon::SystemEnvironment environment;
  config::Flags flags{.upstream = "http://" + api.place().to_string()};
  if (!options.listen.empty()) {
    flags.listen = options.listen;
  }
  config::Loaded loaded = config::load_flags(flags, environment);
  if (!loaded.settings) {
    print_diagnostics(loaded.diagnostics);
    return misuse;
  }
  loaded.settings->engine =
      config::load_text(demo_rules, "demo.yaml", environment, config::Purpose::rules_only)
          .settings.value()
          .engine;

  loaded.settings->keeps_counts = false;
  if (options.traffic) {
    if (!http::is_loopback(loaded.settings->listen.front().address.reachable().host)) {
      throw Misuse("--traffic needs --listen to be on loopback, as in 127.0.0.1:8080");
    }
    loaded.settings->log.access.kind = config::AccessLog::Kind::off;
  }
  const daemon::Daemon daemon(control, std::move(*loaded.settings));
  const http::HostPort place = daemon.places().front().reachable();
  const std::jthread traffic = options.traffic ? send_sample_traffic(place) : std::jthread();

  fmt::print(fmt::runtime(what_to_try), "http://" + place.to_string());
  if (const std::optional<std::string> link = daemon.login_link()) {
    fmt::print("See it all in the dashboard:\n    {}\n\n", *link);
  }
  fmt::print("{} Ctrl-C stops it.\n\n",
             options.traffic ? "Made-up clients are sending requests. One of them is noisy."
                             : "Each request is logged below. --traffic adds made-up clients.");
  std::fflush(stdout);
  control.run();
  return success;
}

}  // namespace penstock::cli
