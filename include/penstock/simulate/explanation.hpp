#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/config/rule_tests.hpp"
#include "penstock/simulate/verdict.hpp"

namespace penstock::simulate {

// Something that the rules see, and how it came about.
struct Fact {
  std::optional<std::string> value;
  std::string why;
};

enum class Standing : std::uint8_t { matched, no_match, skipped, not_reached, disabled };

std::string_view to_string(Standing standing);

struct RuleStanding {
  std::string name;
  std::int64_t priority = 0;
  Standing standing = Standing::not_reached;
  std::string why;
};

// It holds no value of a header, cookie or query parameter, since any of them may be a credential.
struct Explanation {
  Fact client;
  Fact user;
  Fact path;
  // In evaluation order, and then the disabled ones.
  std::vector<RuleStanding> rules;
  // The engine's, with empty counters and an upstream that answers 200.
  Verdict verdict;
};

// Its values are hidden if they may be credentials, or if one has any of the `secrets` in it.
std::string describe_test(const rules::Test& test, std::span<const std::string> secrets);

// Whether the request has a token, and the keys to verify it are still to come from `jwks_url`.
bool needs_keys(const identity::Settings& settings, const config::SampleRequest& request);

// A condition's values are hidden if one has any of the `secrets` in it. Throws base::Error if the
// rules do not compile.
Explanation explain(engine::Settings settings, const config::SampleRequest& request,
                    base::Instant now, std::span<const std::string> secrets);

}  // namespace penstock::simulate
