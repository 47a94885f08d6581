#include <cstdio>

#include <fmt/core.h>

#include "commands.hpp"
#include "config_file.hpp"
#include "findings.hpp"
#include "penstock/base/text.hpp"
#include "penstock/base/units.hpp"
#include "penstock/daemon/system_environment.hpp"
#include "penstock/simulate/test_runner.hpp"

namespace penstock::cli {
namespace {

using admin::Json;
using admin::to_json;

void print_failures(const std::string& file, const simulate::TestResult& result) {
  for (const simulate::Failure& each : result.failures) {
    const config::TestStep& step = *each.step;
    const std::string which =
        step.repeat == 1 ? "" : fmt::format(", request {} of {}", each.repeat, step.repeat);
    fmt::print("{}:{}: failed: {} (at {}{})\n  expected {}\n  got      {}\n", base::printable(file),
               step.line, base::printable(result.test->name), base::format_duration(step.at), which,
               simulate::to_string(each.unmet), describe(each.verdict));
  }
}

Json result_json(const std::string& file, const simulate::TestResult& result) {
  const auto failure_json = [](const simulate::Failure& each) {
    return Json::object({{"line", each.step->line},
                         {"at_ms", each.step->at},
                         {"repeat", each.repeat},
                         {"expected", to_json(each.unmet)},
                         {"got", to_json(each.verdict)}});
  };
  return Json::object({{"file", file},
                       {"name", result.test->name},
                       {"ok", result.failures.empty()},
                       {"failures", Json::array(result.failures, failure_json)}});
}

class TestRun {
 public:
  explicit TestRun(bool json) : json_(json) {}

  // A file that cannot be run counts as one failure.
  void run_file(const std::string& path) {
    daemon::SystemEnvironment environment;
    const config::LoadedTests loaded = config::load_rule_tests(path, environment);
    note(loaded.diagnostics);
    if (!loaded.file) {
      ++failed_;
      return;
    }
    try {
      for (const simulate::TestResult& result : simulate::run_tests(*loaded.file)) {
        note(path, result);
      }
    } catch (const base::Error& error) {
      note({{.file = path, .message = error.what()}});
      ++failed_;
    }
  }

  int finish() const {
    if (json_) {
      print_json(Json::object({{"ok", failed_ == 0},
                               {"passed", passed_},
                               {"failed", failed_},
                               {"tests", tests_},
                               {"diagnostics", to_json(diagnostics_)}}));
    } else {
      fmt::print("{} passed, {} failed\n", passed_, failed_);
    }
    return failed_ == 0 ? success : failure;
  }

 private:
  void note(const std::vector<config::Diagnostic>& diagnostics) {
    if (json_) {
      diagnostics_.insert(diagnostics_.end(), diagnostics.begin(), diagnostics.end());
    } else {
      print_diagnostics(diagnostics);
    }
  }

  void note(const std::string& path, const simulate::TestResult& result) {
    ++(result.failures.empty() ? passed_ : failed_);
    if (json_) {
      tests_.push(result_json(path, result));
    } else {
      print_failures(path, result);
    }
  }

  bool json_;
  std::size_t passed_ = 0;
  std::size_t failed_ = 0;
  Json tests_ = Json::array();
  std::vector<config::Diagnostic> diagnostics_;
};

}  // namespace

int test_command(const Options& options) {
  TestRun run(options.json);
  for (const std::string& path : options.files) {
    run.run_file(path);
  }
  return run.finish();
}

}  // namespace penstock::cli
