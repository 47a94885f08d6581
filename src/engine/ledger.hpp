#pragma once

#include <optional>

#include "penstock/engine/transaction.hpp"
#include "plan.hpp"
#include "replier.hpp"

namespace penstock::engine {

// A view of one transaction's limits, which joins each claim to the rule that made it.
class Ledger {
 public:
  explicit Ledger(Transaction& transaction) : transaction_(transaction) {}

  // Asks the limits. Unless they refuse, the transaction is then asking, queued or at the gate.
  std::optional<Refusal> charge(base::Instant now);
  // For a request that a later rule refuses. The transaction is then asking or over.
  std::optional<Refusal> inspect(base::Instant now);

  // While a request may yet be shed, its charges must start no ban.
  void reopen_for_gate(base::Instant now);
  void confirm_after_gate(base::Instant now);

  bool will_read_answer() const;
  // Also sets a meter on the body for each cost that is to be read there.
  void settle_by_head(const http::ResponseHead& head, base::Instant now);
  void settle_by_body(base::Instant now);
  void settle_by_trailers(const http::Fields& trailers, base::Instant now);

 private:
  std::span<const limit::Claim> claims() const { return transaction_.stack_.claims(); }
  const RulePlan& plan_of(const limit::Claim& claim) const;
  limit::KeyStore& store() const;
  template <typename Pricing>
  void settle_pending(Pricing price, base::Instant now);
  bool is_metered(const limit::Claim& claim) const;
  std::optional<Refusal> find_refusal();
  void note_tightest_limit();

  Transaction& transaction_;
};

}  // namespace penstock::engine
