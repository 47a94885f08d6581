#include "penstock/engine/engine.hpp"

#include <algorithm>
#include <utility>

#include "evaluator.hpp"
#include "ledger.hpp"
#include "plan.hpp"
#include "replier.hpp"

namespace penstock::engine {
namespace {

using admission::Ending;

constexpr http::Problem overloaded{503, "The service is overloaded."};
// A request may have nothing to wait for but its waker, and a driver's timer needs a real time.
constexpr std::chrono::hours longest_wait{1};

}  // namespace

Engine::Engine(std::shared_ptr<const Policy> policy)
    : evaluator_(std::make_unique<Evaluator>()),
      replier_(std::make_unique<Replier>(policy->counters().next_seed())) {
  set_policy(std::move(policy));
}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

// Each transaction holds the policy. It does so through a count of this engine's own, so that
// threads do not contend for one.
void Engine::set_policy(std::shared_ptr<const Policy> policy) {
  const auto holder = std::make_shared<std::shared_ptr<const Policy>>(std::move(policy));
  policy_ = {holder, holder->get()};
}

void Engine::set_shared_store(limit::SharedStore* store) {
  evaluator_->set_shared_store(store);
}

std::optional<http::Problem> Engine::begin(Transaction& transaction, http::RequestHead& head,
                                           const http::Arrival& arrival, base::Moment now) {
  if (transaction.policy_) {
    transaction.release();
  }
  transaction.policy_ = policy_;
  transaction.record_.time = now.wall();
  return http::prepare_request(head, arrival, policy_->settings().trust, transaction.store_,
                               transaction.record_.request);
}

Step Engine::on_request(Transaction& transaction, http::RequestHead& head,
                        const http::Arrival& arrival, base::Moment now) {
  std::optional<http::Problem> problem = begin(transaction, head, arrival, now);
  if (!problem) {
    problem = identity::screen_credentials(policy_->settings().identity, head.fields, arrival.peer);
  }
  if (problem) {
    return replier_->refuse(transaction, {Outcome::invalid, *problem}, now);
  }
  transaction.head_ = &head;
  if (policy_->plan().reads_forwarding_fields) {
    http::add_forwarding_fields(head, transaction.record_.request, transaction.store_);
  }
  return ask_rules(transaction, now);
}

Step Engine::on_body(Transaction& transaction, std::string_view body, base::Moment now) {
  Evaluator::take_body(transaction, body);
  return ask_rules(transaction, now);
}

Step Engine::on_wake(Transaction& transaction, base::Moment now) {
  if (transaction.phase_ == Transaction::Phase::evaluating) {
    return ask_rules(transaction, now);
  }
  if (transaction.phase_ == Transaction::Phase::asking) {
    const std::optional<Refusal> refusal = std::exchange(transaction.refusal_, {});
    return refusal ? refuse_after_limits(transaction, *refusal, now) : ask_limits(transaction, now);
  }
  transaction.note_delay(now.time);
  if (transaction.phase_ == Transaction::Phase::queued) {
    return ask_limits(transaction, now);
  }
  return follow_gate(transaction, transaction.gate_->poll(transaction.ticket_, now.time), now);
}

Step Engine::ask_rules(Transaction& transaction, base::Moment now) {
  transaction.since_ = now.time;
  const std::optional<Refusal> refusal = evaluator_->evaluate(transaction, now);
  if (evaluator_->lack() != Evaluator::Lack::nothing) {
    transaction.suspend_evaluation();
    const auto until = transaction.authentication_.pending_until;
    return until ? Step(Ask{*until}) : Step(ReadBody{});
  }
  transaction.phase_ = Transaction::Phase::over;
  if (refusal) {
    return refuse_after_limits(transaction, *refusal, now);
  }
  return ask_limits(transaction, now);
}

// The limits that let it through did not decide. Those that refuse come before the rule that does.
Step Engine::refuse_after_limits(Transaction& transaction, const Refusal& refusal,
                                 base::Moment now) {
  transaction.record_.rule = {};
  const std::optional<Refusal> earlier = Ledger(transaction).inspect(now.time);
  if (transaction.phase_ == Transaction::Phase::asking) {
    transaction.refusal_ = refusal;
    return Ask{now.time + longest_wait};
  }
  return replier_->refuse(transaction, earlier.value_or(refusal), now);
}

Step Engine::ask_limits(Transaction& transaction, base::Moment now) {
  if (const auto refusal = Ledger(transaction).charge(now.time)) {
    return replier_->refuse(transaction, *refusal, now);
  }
  if (transaction.phase_ == Transaction::Phase::queued) {
    return Wait{std::min(transaction.stack_.wake_at(), now.time + longest_wait)};
  }
  if (transaction.phase_ == Transaction::Phase::asking) {
    return Ask{now.time + longest_wait};
  }
  return ask_gate(transaction, now);
}

Step Engine::ask_gate(Transaction& transaction, base::Moment now) {
  admission::Gate& gate = *transaction.gate_;
  if (gate.try_enter(transaction.ticket_, now.time)) {
    return forward(transaction);
  }
  const admission::Verdict verdict =
      gate.enter(transaction.ticket_, evaluator_->describe(transaction, now), now.time);
  if (verdict.kind == admission::Verdict::Kind::waiting) {
    Ledger(transaction).reopen_for_gate(now.time);
  }
  return follow_gate(transaction, verdict, now);
}

Step Engine::follow_gate(Transaction& transaction, const admission::Verdict& verdict,
                         base::Moment now) {
  if (verdict.kind == admission::Verdict::Kind::waiting) {
    return Wait{verdict.until};
  }
  if (verdict.kind == admission::Verdict::Kind::admitted) {
    Ledger(transaction).confirm_after_gate(now.time);
    return forward(transaction);
  }
  transaction.end(now.time);
  return replier_->refuse(transaction, {Outcome::shed, overloaded, nullptr, verdict.retry_after},
                          now);
}

Forward Engine::forward(Transaction& transaction) {
  if (!transaction.policy_->plan().reads_forwarding_fields) {
    http::add_forwarding_fields(*transaction.head_, transaction.record_.request,
                                transaction.store_);
  }
  http::Fields& fields = transaction.head_->fields;
  if (const identity::Settings& identity = transaction.policy_->settings().identity;
      identity.forward_as) {
    identity::forward_user(identity, transaction.authentication_.user.get(), fields,
                           transaction.store_);
  }
  if (Ledger(transaction).will_read_answer()) {
    // Or else a client could hide its cost by asking for a compressed answer.
    fields.remove_if(
        [](const http::Field& f) { return http::same_cgi_name(f.name, "Accept-Encoding"); });
    fields.add({"Accept-Encoding", "identity"});
  }
  if (transaction.destination_ != nullptr) {
    transaction.record_.upstream = transaction.destination_->name;
  }
  transaction.phase_ = Transaction::Phase::forwarded;
  return {};
}

Reply Engine::on_malformed(Transaction& transaction, http::RequestHead& head,
                           const http::Arrival& arrival, http::Problem problem, base::Moment now) {
  // Only for the record's sake: the codec's problem comes before any that this finds.
  begin(transaction, head, arrival, now);
  return replier_->refuse(transaction, {Outcome::invalid, problem}, now);
}

void Engine::on_request_trailers(Transaction& transaction, http::Fields& trailers) {
  const Settings& settings = transaction.policy_->settings();
  http::prepare_trailers(trailers);
  identity::screen_trailers(settings.identity, trailers);
  trailers.remove_if([&](const http::Field& field) {
    return http::same_cgi_name(field.name, settings.trust.client_ip_header);
  });
}

void Engine::on_client_wait(Transaction& transaction, bool waiting, base::Moment now) {
  if (transaction.phase_ != Transaction::Phase::forwarded) {
    return;
  }
  admission::Gate& gate = *transaction.gate_;
  if (waiting) {
    gate.step_aside(transaction.ticket_, now.time);
  } else {
    gate.step_back(transaction.ticket_, now.time);
  }
}

bool Engine::needs_answer(const Transaction& transaction) const {
  return transaction.phase_ == Transaction::Phase::forwarded &&
         std::ranges::any_of(transaction.stack_.claims(), [](const limit::Claim& claim) {
           return claim.binding && claim.provisional;
         });
}

void Engine::on_answer(Transaction& transaction, http::ResponseHead& head, base::Moment now) {
  transaction.record_.status = head.status;
  transaction.phase_ = Transaction::Phase::answered;
  const Ending ending = head.status == 503 ? Ending::overloaded : Ending::answered;
  transaction.gate_->leave(transaction.ticket_, ending, now.time);
  Ledger(transaction).settle_by_head(head, now.time);
  http::prepare_response(head);
  Replier::replace_quota_fields(transaction, head.fields, now);
}

void Engine::on_answer_body(Transaction& transaction, std::string_view bytes) {
  for (Transaction::Meter& meter : transaction.meters_) {
    meter.scanner.feed(bytes);
  }
}

void Engine::on_answer_end(Transaction& transaction, http::Fields& trailers, base::Moment now) {
  Ledger(transaction).settle_by_body(now.time);
  Ledger(transaction).settle_by_trailers(trailers, now.time);
  http::prepare_trailers(trailers);
}

Reply Engine::on_failure(Transaction& transaction, http::Problem problem, base::Moment now) {
  transaction.end(now.time, problem.status == 504 ? Ending::overloaded : Ending::abandoned);
  const Outcome outcome = problem.status < 500 ? Outcome::invalid : Outcome::passed;
  return replier_->refuse(transaction, {outcome, problem}, now);
}

void Engine::on_finish(Transaction& transaction, base::Moment now) {
  Record& record = transaction.record_;
  if (transaction.is_waiting()) {
    const bool queued = transaction.phase_ == Transaction::Phase::queued;
    record.outcome = queued ? Outcome::limited : Outcome::shed;
    record.error = "The exchange ended while the request waited.";
  } else if (transaction.phase_ == Transaction::Phase::evaluating ||
             transaction.phase_ == Transaction::Phase::asking) {
    record.outcome = Outcome::invalid;
    record.error = "The exchange ended before the rules had all that they asked for.";
  } else if (reads_answer(transaction)) {
    Ledger(transaction).settle_by_body(now.time);
  } else if (record.status == 0 && record.error.empty()) {
    record.error = "The exchange ended before there was an answer.";
  }
  transaction.end(now.time);
}

}  // namespace penstock::engine
