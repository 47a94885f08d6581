#include <algorithm>
#include <chrono>
#include <cstdio>

#include <fmt/core.h>

#include "commands.hpp"
#include "config_file.hpp"
#include "findings.hpp"
#include "penstock/admin/sample_request.hpp"
#include "penstock/base/text.hpp"
#include "penstock/daemon/jwks_download.hpp"
#include "penstock/daemon/system_environment.hpp"
#include "penstock/simulate/explanation.hpp"

namespace penstock::cli {
namespace {

using base::printable;

constexpr std::size_t widest_name_column = 32;

config::SampleRequest sample_request(const Options& options) {
  try {
    return admin::sample_request({options.method, options.url, options.headers, options.data,
                                  options.ip, options.user, options.claims});
  } catch (const base::Error& error) {
    throw Misuse(error.what());
  }
}

std::shared_ptr<const identity::KeySet> fetch_keys(const http::Url& url) {
  try {
    return identity::keys_from_published_jwks(daemon::download_jwks(url));
  } catch (const base::Error& error) {
    throw base::Error(fmt::format(
        "cannot fetch the keys of jwks_url from {}: {}. To go on without them, use --user ID",
        url.authority(), error.what()));
  }
}

void print_fact(std::string_view label, const simulate::Fact& fact) {
  fmt::print("{:<8} {}{}\n", label, printable(fact.value.value_or("none")),
             fact.why.empty() ? "" : fmt::format(" ({})", printable(fact.why)));
}

void print_explanation(const simulate::Explanation& explanation) {
  print_fact("client", explanation.client);
  print_fact("user", explanation.user);
  print_fact("path", explanation.path);
  std::size_t width = 0;
  for (const simulate::RuleStanding& rule : explanation.rules) {
    width = std::max(width, std::min(rule.name.size(), widest_name_column));
  }
  fmt::print("rules{}\n", explanation.rules.empty() ? "    none" : "");
  for (const simulate::RuleStanding& rule : explanation.rules) {
    std::string standing(to_string(rule.standing));
    std::ranges::replace(standing, '_', ' ');
    fmt::print("  {:<{}}  {}{}{}\n", rule.name, width, standing, rule.why.empty() ? "" : ": ",
               printable(rule.why));
  }
  fmt::print("verdict  {}\n", describe(explanation.verdict));
}

}  // namespace

int explain_command(const Options& options) {
  const config::SampleRequest request = sample_request(options);
  daemon::SystemEnvironment environment;
  config::Loaded loaded =
      config::load_file(require_config(options.config), environment, config::Purpose::rules_only);
  if (!options.json) {
    print_diagnostics(loaded.diagnostics);
  } else if (!loaded.settings) {
    print_json(
        admin::Json::object({{"ok", false}, {"diagnostics", admin::to_json(loaded.diagnostics)}}));
  }
  if (!loaded.settings) {
    return failure;
  }

  engine::Settings& settings = loaded.settings->engine;
  auto& jwt = settings.identity.jwt;
  if (jwt && jwt->jwks_url && simulate::needs_keys(settings.identity, request)) {
    jwt->keys = fetch_keys(*jwt->jwks_url);
  }
  const auto now = std::chrono::floor<base::Duration>(std::chrono::system_clock::now());
  const simulate::Explanation explanation =
      simulate::explain(std::move(settings), request, now, environment.values_given());
  if (options.json) {
    admin::Json report = admin::to_json(explanation);
    report.add("ok", true);
    report.add("diagnostics", admin::to_json(loaded.diagnostics));
    print_json(report);
  } else {
    print_explanation(explanation);
  }
  return success;
}

}  // namespace penstock::cli
