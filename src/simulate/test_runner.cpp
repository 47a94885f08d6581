#include "penstock/simulate/test_runner.hpp"

#include <map>
#include <utility>

#include <fmt/core.h>

#include "penstock/base/error.hpp"
#include "simulation.hpp"

namespace penstock::simulate {
namespace {

std::vector<config::Finding> unmet_expectations(const config::TestStep& step, std::int64_t repeat,
                                                const engine::Record& record) {
  std::vector<config::Finding> unmet;
  for (const config::Finding& expected : step.expected) {
    const bool applies = expected.aspect != config::Aspect::remaining || repeat == step.repeat;
    if (applies && find(expected.aspect, record) != expected) {
      unmet.push_back(expected);
    }
  }
  return unmet;
}

// False if the simulation has no room for them.
bool send_repeats(Simulation& simulation, const config::TestStep& step, std::size_t index) {
  for (std::int64_t repeat = 1; repeat <= step.repeat; ++repeat) {
    if (!simulation.send(step.request, step.response, {index, repeat})) {
      return false;
    }
  }
  return true;
}

TestResult run_test(const config::RuleTest& test, const engine::Policy& compiled,
                    limit::SharedStore* store) {
  // By step. Requests that wait finish out of order.
  std::map<std::size_t, Failure> failures;
  const auto judge = [&](Simulation::Label label, const engine::Transaction& transaction) {
    const engine::Record& record = transaction.record();
    const auto known = failures.find(label.step);
    if (known != failures.end() && known->second.repeat < label.repeat) {
      return;
    }
    const config::TestStep& step = test.steps[label.step];
    if (auto unmet = unmet_expectations(step, label.repeat, record); !unmet.empty()) {
      failures[label.step] = {&step, label.repeat, std::move(unmet), Verdict(record)};
    }
  };

  // A fixed secret, so that evictions and jitter are the same on every run.
  engine::Counters counters(base::KeyedHash({}));
  Simulation simulation(std::make_shared<const engine::Policy>(compiled, counters, test.start),
                        test.start, judge);
  simulation.set_shared_store(store);
  for (std::size_t index = 0; index < test.steps.size(); ++index) {
    const config::TestStep& step = test.steps[index];
    simulation.advance_to(test.start + step.at);
    if (!send_repeats(simulation, step, index)) {
      simulation.drain();
      throw base::Error(fmt::format("the step at line {} has over {} requests under way at once",
                                    step.line, Simulation::max_in_flight));
    }
  }
  simulation.drain();

  TestResult result{&test};
  for (auto& [index, failure] : failures) {
    result.failures.push_back(std::move(failure));
  }
  return result;
}

}  // namespace

std::vector<TestResult> run_tests(const config::RuleTests& file, limit::SharedStore* store) {
  engine::Counters unused;
  const engine::Policy compiled(file.settings, unused, {});
  std::vector<TestResult> results;
  results.reserve(file.tests.size());
  for (const config::RuleTest& test : file.tests) {
    results.push_back(run_test(test, compiled, store));
  }
  return results;
}

}  // namespace penstock::simulate
