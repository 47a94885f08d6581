#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <future>
#include <system_error>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "commands.hpp"
#include "config_file.hpp"
#include "penstock/base/text.hpp"
#include "penstock/config/display.hpp"
#include "penstock/daemon/system_environment.hpp"
#include "replay_summary.hpp"

namespace penstock::cli {
namespace {

std::optional<engine::Settings> load_rules(const std::string& path) {
  daemon::SystemEnvironment environment;
  config::Loaded loaded = config::load_file(path, environment, config::Purpose::rules_only);
  print_diagnostics(loaded.diagnostics);
  return loaded.settings ? std::optional(std::move(loaded.settings->engine)) : std::nullopt;
}

void check_arguments(const Options& options) {
  if (std::ranges::count(options.files, "-") > 1) {
    throw Misuse("standard input can be read only once");
  }
  // As in `--html *.log`, where the shell has made the first log the page's name.
  if (!options.html.ends_with(".html") && !options.html.ends_with(".htm") &&
      std::filesystem::is_regular_file(options.html)) {
    throw Misuse(fmt::format("--html would overwrite {}, which is not named as a page",
                             base::printable(options.html)));
  }
}

// One thread replays a batch of lines while this one reads the next.
std::vector<LogAccount> feed(Logs& logs, simulate::Replay& replay, std::size_t window_lines) {
  constexpr std::size_t worth_a_thread = 1000;
  simulate::LogLines batch;
  const auto replay_batch = [&] {
    // On that thread's own stack, away from the cache lines that this one writes.
    simulate::LogLines lines = std::move(batch);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      prefetch_after(lines, i);
      replay.add(lines[i]->request());
    }
    batch = std::move(lines);
  };
  std::future<void> replayed = std::async(std::launch::deferred, replay_batch);
  simulate::LogWindow window(window_lines, [&](simulate::LogLines& lines) {
    replayed.get();
    batch.swap(lines);
    replayed = std::async(
        batch.size() < worth_a_thread ? std::launch::deferred : std::launch::async, replay_batch);
  });
  std::vector<LogAccount> accounts = logs.read_into(window);
  replayed.get();
  return accounts;
}

void write_page(const std::string& path, const std::string& html) {
  std::ofstream file(path, std::ios::binary);
  file << html;
  file.close();
  if (!file) {
    throw base::Error(fmt::format("cannot write {}: {}", base::printable(path),
                                  std::generic_category().message(errno)));
  }
}

boost::json::value log_json(const LogAccount& log) {
  boost::json::array named;
  for (const LogAccount::Unreadable& each : log.first_unreadable) {
    named.push_back({{"line", each.line}, {"reason", each.reason}});
  }
  return {
      {"name", config::displayable(log.name)},
      {"lines", log.lines},
      {"unreadable", log.unreadable},
      {"first_unreadable", std::move(named)},
      {"with_fewer_fields", log.poorer},
      {"failure", log.failure.empty() ? boost::json::value() : boost::json::value(log.failure)}};
}

std::string to_json(const Findings& findings) {
  boost::json::array configs;
  for (const std::string& path : findings.configs) {
    configs.emplace_back(config::displayable(path));
  }
  boost::json::array logs;
  for (const LogAccount& log : findings.logs) {
    logs.push_back(log_json(log));
  }
  return fmt::format("{{\"configs\":{},\"logs\":{},\"report\":{}}}\n", serialize(configs),
                     serialize(logs), simulate::to_json(findings.report));
}

// A few unreadable lines are in any real log. One with nothing else is not a log.
int judge_logs(const std::vector<LogAccount>& logs) {
  int status = success;
  for (const LogAccount& log : logs) {
    if (!log.failure.empty() || (log.lines > 0 && log.unreadable == log.lines)) {
      fmt::print(stderr, "penstock: cannot read {}: {}\n", config::displayable(log.name),
                 log.failure.empty() ? "no line is in Penstock's, the common or the combined format"
                                     : log.failure);
      status = failure;
    }
  }
  return status;
}

}  // namespace

int replay_command(const Options& options) {
  Findings findings{{require_config(options.config).string()}};
  if (!options.against.empty()) {
    findings.configs.push_back(options.against);
  }
  check_arguments(options);
  auto settings = load_rules(findings.configs.front());
  auto against = options.against.empty() ? std::nullopt : load_rules(options.against);
  if (!settings || (!against && !options.against.empty())) {
    return failure;
  }

  Logs logs(options.files);
  simulate::Replay replay(std::move(*settings), std::move(against), logs.evidence());
  findings.logs = feed(logs, replay, options.window);
  findings.report = replay.finish();

  fmt::print("{}", options.json ? to_json(findings) : to_text(findings));
  if (std::fflush(stdout) != 0) {
    throw base::Error("cannot write the report: " + std::generic_category().message(errno));
  }
  if (!options.html.empty()) {
    write_page(options.html, to_html(findings));
  }
  return judge_logs(findings.logs);
}

}  // namespace penstock::cli
