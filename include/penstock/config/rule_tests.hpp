#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/config/loader.hpp"
#include "penstock/http/address.hpp"
#include "penstock/identity/authenticator.hpp"

// The files that `penstock test` runs.
namespace penstock::config {

// A request that is described, not sent.
struct SampleRequest {
  std::string method = "GET";
  std::string target = "/";
  // Used unless `headers` has a Host.
  std::string host = "localhost";
  bool secure = false;
  // 192.0.2.1, which is reserved for examples.
  http::Address peer{.low = 0xffff'c000'0201};
  std::vector<http::OwnedField> headers;
  // If set, this user counts as verified.
  std::shared_ptr<const identity::User> user;
  // If set, it stands in for the databases.
  std::shared_ptr<profile::Locator> location;
  std::string body;

  // Also adds its length, and its type as JSON or a form, unless `headers` has them.
  void set_body(std::string text);
};

// What the upstream does with a request that reaches it.
struct SampleResponse {
  int status = 200;
  base::Duration takes{0};
  std::vector<http::OwnedField> headers;
  std::string body;
};

// The parts of a verdict, and the keys of `expect` that name them.
enum class Aspect : std::uint8_t {
  outcome,
  rule,
  status,
  retry_after,
  remaining,
  delay,
  upstream,
  location
};
inline constexpr std::array<std::string_view, 8> aspect_words{
    "outcome", "rule", "status", "retry_after", "remaining", "delay", "upstream", "location"};

struct Finding {
  Aspect aspect = Aspect::outcome;
  // In its one plain spelling, so that equal values are equal text. Absent for `null`.
  std::optional<std::string> value;

  friend bool operator==(const Finding&, const Finding&) = default;
};

struct TestStep {
  // Since the test's start. Never less than the step before.
  base::Duration at{0};
  std::int64_t repeat = 1;
  SampleRequest request;
  SampleResponse response;
  std::vector<Finding> expected;
  // That of `expect`, if there is one.
  int line = 0;
};

struct RuleTest {
  std::string name;
  // A UTC midnight.
  base::Instant start{std::chrono::seconds(1'700'006'400)};
  std::vector<TestStep> steps;
};

struct RuleTests {
  engine::Settings settings;
  std::vector<RuleTest> tests;
};

struct LoadedTests {
  // Absent if any diagnostic is an error.
  std::optional<RuleTests> file;
  std::vector<Diagnostic> diagnostics;
};

LoadedTests load_rule_tests(const std::filesystem::path& path, Environment& environment);

}  // namespace penstock::config
