#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "penstock/admission/gate.hpp"
#include "penstock/base/text_store.hpp"
#include "penstock/base/waker.hpp"
#include "penstock/engine/figure_scanner.hpp"
#include "penstock/engine/record.hpp"
#include "penstock/engine/refusal.hpp"
#include "penstock/http/head.hpp"
#include "penstock/identity/authenticator.hpp"
#include "penstock/limit/stack.hpp"
#include "penstock/profile/location.hpp"
#include "penstock/rules/body.hpp"

namespace penstock::engine {

class Policy;
struct DestinationPlan;

// One request's state in the engine. Reused from request to request, so that it does not allocate.
class Transaction {
 public:
  Transaction() = default;
  ~Transaction() { end(since_); }

  Record& record() { return record_; }
  const Record& record() const { return record_; }
  // The one that judges the request. Null before a request and after `release`.
  const Policy* policy() const { return policy_.get(); }
  // The limits that matched, each with its position in the rule set as its id.
  std::span<const limit::Claim> claims() const { return stack_.claims(); }

  // Call it once: it outlasts `release`. The waker may be called on any thread while the request
  // waits, and never after `on_finish` has returned.
  void set_waker(base::Waker& waker);
  // For simulations: this user counts as verified, whatever the credentials. It outlasts `release`.
  void assume_user(std::shared_ptr<const identity::User> user) { assumed_user_ = std::move(user); }
  // Unless null, it stands in for the databases. It must last until the request is decided.
  void assume_location(const profile::Locator* location) { assumed_location_ = location; }

  // Empties the record, and lets go of the policy, the user and the request's text.
  void release();

 private:
  friend class Engine;
  friend class Evaluator;
  friend class Ledger;
  friend class Replier;

  enum class Phase : std::uint8_t {
    // It holds nothing that others wait for.
    over,
    // The rules wait for its body, or to hear who its user is.
    evaluating,
    // Its limits wait for the answer of a shared store.
    asking,
    // In the queue of a limit, with nothing charged.
    queued,
    // Charged, and waiting for a place at the upstream.
    at_gate,
    forwarded,
    answered,
  };

  // What is known of the request's body, which is read only if a rule asks.
  struct Body {
    std::optional<rules::BodyFields> fields;
    std::optional<http::Problem> problem;
  };

  // Reads the cost of one claim from the answer's body.
  struct Meter {
    const limit::Claim* claim;
    FigureScanner scanner;
  };

  bool is_waiting() const { return phase_ == Phase::queued || phase_ == Phase::at_gate; }
  // Forgets what the rules have found so far.
  void suspend_evaluation();
  void note_delay(base::Instant now);
  // Gives up all its places. A request that was never forwarded gets its quota back.
  void end(base::Instant now, admission::Ending ending = admission::Ending::abandoned);

  Record record_;
  http::RequestHead* head_ = nullptr;
  std::shared_ptr<const Policy> policy_;
  Phase phase_ = Phase::over;
  // The limiter time at which the rules last ran.
  base::Instant since_;
  bool asked_for_user_ = false;
  identity::Authentication authentication_;
  identity::Inquiry inquiry_;
  std::shared_ptr<const identity::User> assumed_user_;
  const profile::Locator* assumed_location_ = nullptr;
  Body body_;

  // The id of each claim is its rule's position in the plan.
  limit::Stack stack_;
  // That of a later rule, kept while the limits before it are asked.
  std::optional<Refusal> refusal_;
  // The limit with the least left, if any applied.
  const limit::Claim* tightest_ = nullptr;
  std::vector<Meter> meters_;
  std::optional<admission::Importance> importance_;
  // Null for `upstream`.
  const DestinationPlan* destination_ = nullptr;
  admission::Gate* gate_ = nullptr;
  admission::Ticket ticket_;
  base::Waker* waker_ = nullptr;

  http::ResponseHead reply_head_;
  std::string reply_body_;
  base::TextStore store_;
};

}  // namespace penstock::engine
