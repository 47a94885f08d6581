#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "penstock/config/rule_tests.hpp"
#include "penstock/limit/shared.hpp"
#include "penstock/simulate/verdict.hpp"

namespace penstock::simulate {

// A step that did not go as expected.
struct Failure {
  const config::TestStep* step = nullptr;
  // The first of the step's requests to go wrong, from 1.
  std::int64_t repeat = 0;
  // The expectations that it did not meet.
  std::vector<config::Finding> unmet;
  Verdict verdict;
};

struct TestResult {
  const config::RuleTest* test = nullptr;
  // In the order of the steps. The test passed if there are none.
  std::vector<Failure> failures;
};

// Runs each test with empty counters. The results point into `file`. Throws base::Error if the
// rules do not compile, or a test keeps too many requests under way. Shared limits are counted in
// `store`, if there is one, which is not emptied.
std::vector<TestResult> run_tests(const config::RuleTests& file,
                                  limit::SharedStore* store = nullptr);

}  // namespace penstock::simulate
