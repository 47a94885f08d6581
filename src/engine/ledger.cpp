#include "ledger.hpp"

#include <algorithm>
#include <tuple>

#include "penstock/base/text.hpp"

namespace penstock::engine {
namespace {

using limit::Claim;
using Price = std::optional<std::int64_t>;

constexpr http::Problem over_limit{429, "The rate limit is used up."};

// Of two with as much left, the one that holds the client back for longer.
bool is_tighter(const limit::Verdict& a, const limit::Verdict& b) {
  return std::tie(a.remaining, b.wait, b.reset) < std::tie(b.remaining, a.wait, a.reset);
}

Price named_cost(const rules::Cost& cost, const http::Fields& fields) {
  return parse_figure(fields.find(cost.response_header).value_or(""));
}

}  // namespace

const RulePlan& Ledger::plan_of(const Claim& claim) const {
  return transaction_.policy_->plan().rules[claim.id];
}

limit::KeyStore& Ledger::store() const {
  return transaction_.policy_->counters().store();
}

std::optional<Refusal> Ledger::charge(base::Instant now) {
  using Phase = Transaction::Phase;
  using Result = limit::Stack::Result;
  const Result result =
      claims().empty() ? Result::charged : transaction_.stack_.charge(store(), now);
  if (result == Result::waiting || result == Result::asking) {
    transaction_.phase_ = result == Result::waiting ? Phase::queued : Phase::asking;
    return std::nullopt;
  }
  transaction_.phase_ = result == Result::charged ? Phase::at_gate : Phase::over;
  note_tightest_limit();
  return find_refusal();
}

std::optional<Refusal> Ledger::inspect(base::Instant now) {
  if (transaction_.stack_.inspect(store(), now) == limit::Ruling::asking) {
    transaction_.phase_ = Transaction::Phase::asking;
    return std::nullopt;
  }
  transaction_.phase_ = Transaction::Phase::over;
  const std::optional<Refusal> refusal = find_refusal();
  if (refusal) {
    note_tightest_limit();
  }
  return refusal;
}

void Ledger::reopen_for_gate(base::Instant now) {
  for (const Claim& claim : claims()) {
    if (claim.charge == Claim::Charge::final && claim.quota->ban != base::Duration::zero()) {
      transaction_.stack_.reopen(store(), claim, now);
    }
  }
}

// `price` gives the final cost of a pending charge, if it can tell yet.
template <typename Pricing>
void Ledger::settle_pending(Pricing price, base::Instant now) {
  for (const Claim& claim : claims()) {
    if (claim.charge != Claim::Charge::pending) {
      continue;
    }
    if (const Price cost = price(*plan_of(claim).rule)) {
      transaction_.stack_.settle(store(), claim, *cost, now);
      note_tightest_limit();
    }
  }
}

void Ledger::confirm_after_gate(base::Instant now) {
  settle_pending(
      [](const rules::Rule& rule) {
        return rule.is_charged_by_answer() ? std::nullopt : Price(rule.cost.amount);
      },
      now);
}

bool Ledger::is_metered(const Claim& claim) const {
  return claim.charge == Claim::Charge::pending && !plan_of(claim).rule->cost.response_json.empty();
}

bool Ledger::will_read_answer() const {
  return std::ranges::any_of(claims(), [this](const Claim& claim) { return is_metered(claim); });
}

void Ledger::settle_by_head(const http::ResponseHead& head, base::Instant now) {
  settle_pending(
      [&](const rules::Rule& rule) {
        const auto status = static_cast<std::size_t>(head.status);
        if (const auto& counted = rule.count_status;
            counted && (status >= counted->size() || !counted->test(status))) {
          return Price(0);
        }
        return rule.cost.is_named_by_upstream() ? named_cost(rule.cost, head.fields)
                                                : Price(rule.cost.amount);
      },
      now);
  for (const Claim& claim : claims()) {
    if (is_metered(claim) && !head.websocket) {
      const std::string_view type = head.fields.find("Content-Type").value_or("");
      transaction_.meters_.push_back({&claim,
                                      {plan_of(claim).rule->cost.response_json,
                                       base::istarts_with(type, "text/event-stream")}});
    }
  }
}

void Ledger::settle_by_body(base::Instant now) {
  for (const auto& [claim, scanner] : transaction_.meters_) {
    if (const Price cost = scanner.figure()) {
      transaction_.stack_.settle(store(), *claim, *cost, now);
    }
  }
  transaction_.meters_.clear();
  note_tightest_limit();
}

void Ledger::settle_by_trailers(const http::Fields& trailers, base::Instant now) {
  settle_pending([&](const rules::Rule& rule) { return named_cost(rule.cost, trailers); }, now);
}

// Names the first and waits for the slowest. A dry run's refusal goes only into the record.
std::optional<Refusal> Ledger::find_refusal() {
  const RulePlan* first = nullptr;
  base::Duration wait{0};
  for (const Claim& claim : claims()) {
    if (!claim.verdict.refuses()) {
      continue;
    }
    if (claim.binding) {
      first = first != nullptr ? first : &plan_of(claim);
      wait = std::max(wait, claim.verdict.wait);
    } else {
      const std::string_view name = plan_of(claim).rule->name;
      std::ranges::find(transaction_.record_.dry_runs, name, &DryRun::rule)->outcome =
          Outcome::limited;
    }
  }
  if (first == nullptr) {
    return std::nullopt;
  }
  return Refusal{Outcome::limited, over_limit, first,
                 std::chrono::ceil<std::chrono::seconds>(wait)};
}

void Ledger::note_tightest_limit() {
  const Claim* tightest = nullptr;
  for (const Claim& claim : claims()) {
    if (claim.binding && (tightest == nullptr || is_tighter(claim.verdict, tightest->verdict))) {
      tightest = &claim;
      transaction_.record_.remaining = claim.verdict.remaining;
    }
  }
  transaction_.tightest_ = tightest;
}

}  // namespace penstock::engine
