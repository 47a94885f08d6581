#pragma once

#include <array>
#include <bitset>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/admission/settings.hpp"
#include "penstock/challenge/terms.hpp"
#include "penstock/http/fields.hpp"
#include "penstock/limit/quota.hpp"
#include "penstock/rules/condition.hpp"

namespace penstock::rules {

enum class Action : std::uint8_t { rate_limit, deny, bypass, redirect, challenge };

// In the order of limit::Strategy.
inline constexpr std::array<std::string_view, 7> strategy_words{
    "fixed_window",     "sliding_window", "token_bucket", "sliding_log",
    "segmented_window", "leaky_bucket",   "concurrency"};

// Whether a limit is counted in the `store`, if there is one.
enum class Scope : std::uint8_t { shared, local };

struct Cost {
  static constexpr std::size_t longest_json_path = 255;

  // What is charged on entry.
  std::int64_t amount = 1;
  // Unless empty, the answer's header or trailer that names the cost. `amount` is then a reserve.
  std::string response_header;

  // The same for a member of a JSON answer, as the steps of its path.
  std::vector<std::string> response_json;

  bool is_named_by_upstream() const { return !response_header.empty() || !response_json.empty(); }
};

// What a rule changes in the reply that it causes.
struct Response {
  std::optional<int> status;
  std::vector<http::OwnedField> headers;
  std::optional<std::string> body;
};

struct Redirect {
  // A URI. To keep the path, it has no final slash, query or fragment, and is not empty.
  std::string location;
  bool keeps_path = false;
};

// A bit for each status of three digits.
using StatusSet = std::bitset<1000>;

struct Rule {
  std::string name;
  std::int64_t priority = 0;
  Condition conditions;
  Action action = Action::rate_limit;
  bool enabled = true;
  bool dry_run = false;
  // Of the rules that let a request through, the first that has one gives it.
  std::optional<admission::Importance> importance;

  Response response;
  Redirect redirect;
  challenge::Terms challenge;

  // The rest is for `rate_limit` only.
  bool continues = false;
  // The parts of the key. None means one counter for everyone: `global`.
  std::vector<Attribute> limit_by{Attribute{AttributeKind::ip, {}}};
  limit::Quota quota;
  Scope scope = Scope::shared;
  Cost cost;
  // Unless unset, an answer with any other status gives the charge back.
  std::optional<StatusSet> count_status;
  std::chrono::seconds retry_jitter{0};

  bool is_charged_by_answer() const { return count_status || cost.is_named_by_upstream(); }
};

}  // namespace penstock::rules
