#include "penstock/engine/transaction.hpp"

#include <algorithm>

#include "penstock/engine/policy.hpp"
#include "plan.hpp"

namespace penstock::engine {

void Transaction::set_waker(base::Waker& waker) {
  waker_ = &waker;
  stack_.set_waker(&waker);
}

void Transaction::release() {
  end(since_);
  // A copy keeps the capacity of the record's list.
  static const Record blank;
  record_ = blank;
  stack_.clear();
  policy_.reset();
  asked_for_user_ = false;
  authentication_ = {};
  body_.fields.reset();
  body_.problem.reset();
  tightest_ = nullptr;
  meters_.clear();
  importance_.reset();
  store_.clear();
}

void Transaction::suspend_evaluation() {
  phase_ = Phase::evaluating;
  stack_.clear();
  record_.rule = {};
  record_.dry_runs.clear();
  importance_.reset();
}

void Transaction::note_delay(base::Instant now) {
  record_.delay = std::max(record_.delay, now - since_);
}

void Transaction::end(base::Instant now, admission::Ending ending) {
  if (phase_ == Phase::over) {
    return;
  }
  if (phase_ == Phase::evaluating) {
    inquiry_.reset();
    phase_ = Phase::over;
    return;
  }
  Counters& counters = policy_->counters();
  if (phase_ == Phase::asking) {
    refusal_.reset();
    record_.rule = {};
    stack_.cancel(counters.store(), now);
    phase_ = Phase::over;
    return;
  }
  if (phase_ != Phase::answered) {
    gate_->leave(ticket_, ending, now);
  }
  if (is_waiting()) {
    // The limit that held it up decided, and those that let it through did not.
    const limit::Claim* const holder = stack_.awaited();
    record_.rule = holder != nullptr
                       ? std::string_view(policy_->plan().rules[holder->id].rule->name)
                       : std::string_view();
    record_.remaining.reset();
    tightest_ = nullptr;
    note_delay(now);
    stack_.cancel(counters.store(), now);
  } else {
    stack_.finish(counters.store(), now);
  }
  phase_ = Phase::over;
}

}  // namespace penstock::engine
