#include "account.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace penstock::limit {
namespace {

using namespace std::chrono_literals;
using base::Instant;

// Nobody can tell when a request in flight will end.
constexpr base::Duration concurrency_retry = 1s;
// A leaky bucket makes up for a waiter that is woken up to this late, so that it keeps its rate.
constexpr base::Duration longest_catch_up = 100ms;

}  // namespace

// A key must not be read by a quota that a reload has replaced. An account asks under the key's
// lock, so a waiter either sees the new quota or is woken by the reload.
const Quota& Claim::follow_reload() {
  if (!table->has_quota(quota)) {
    reloaded_quota = table->quota();
    quota = reloaded_quota.get();
    // A cost from the old rule that can never fit would hold up its whole queue.
    if (charge == Charge::none && quota->strategy != Strategy::leaky_bucket) {
      cost = std::min(cost, capacity(*quota));
    }
  }
  return *quota;
}

Account::Account(Claim& claim, Instant now)
    : claim_(&claim),
      // Zero marks an empty slot.
      shard_(claim.table->lock(std::max<std::uint64_t>(claim.key, 1))),
      slot_(shard_.slots().find(shard_.key())),
      annex_(shard_.find_annex(shard_.key())),
      annex_places_(annex_ != nullptr ? annex_->places() : 0),
      state_(advance(claim.follow_reload(), slot_ != nullptr ? slot_->state() : shard_.new_state(),
                     now, log_of(annex_))),
      load_(load(quota(), state_)) {}

// The greatest load at which the cost fits.
std::int64_t Account::room() const {
  if (quota().strategy != Strategy::leaky_bucket) {
    return capacity(quota()) - claim_->cost;
  }
  // A dry run holds nobody, so its load stands for those that would be waiting.
  return claim_->binding ? 0 : quota().bucket_size * claim_->cost;
}

Instant Account::time_at_load(std::int64_t target) const {
  if (load_ <= target) {
    return now();
  }
  return target < 0 ? end_of_time : falls_to(quota(), state_, target, log_of(annex_));
}

// A request that joins the queue from then on has its turn before its timeout. Any turn up to the
// last deadline counts as taken, which errs on the late side and needs no walk through the queue.
Instant Account::first_safe_retry() const {
  const std::optional<Queueing>& queueing = quota().queue;
  const std::int64_t waiters = annex_->queue.behind_bucket(quota());
  if (!queueing || waiters < 0 || room() < 0) {
    return now();
  }
  const auto turn = [&](std::int64_t ahead) {
    return turn_after(quota(), state_, claim_->cost, ahead, log_of(annex_));
  };
  const Instant last_deadline = waiters != 0 ? annex_->queue.last_deadline(quota()) : now();
  std::int64_t served = 0;
  for (std::int64_t most = waiters; served < most;) {
    const std::int64_t middle = std::midpoint(served, most);
    if (turn(middle) <= last_deadline) {
      served = middle + 1;
    } else {
      most = middle;
    }
  }
  return turn(served) - queueing->timeout;
}

Account::Standing Account::judge_arrival(const Waiter& waiter) const {
  if (is_banned(annex_, now())) {
    return Standing::refuses;
  }
  if (!claim_->binding || !Queue::is_offered(quota())) {
    return fits() ? Standing::fits : Standing::refuses;
  }
  if (fits() && (annex_ == nullptr || annex_->queue.is_next(quota(), waiter))) {
    return Standing::fits;
  }
  return annex_ == nullptr || annex_->queue.accepts(quota()) ? Standing::waits : Standing::refuses;
}

Account::Standing Account::judge_waiter(Waiter& waiter) const {
  if (!waiter.is_linked()) {
    return Standing::refuses;
  }
  if (fits() && annex_->queue.is_first(waiter)) {
    return is_banned(annex_, now()) ? Standing::refuses : Standing::fits;
  }
  if (now() >= waiter.deadline && annex_->queue.is_in_bucket(quota(), waiter)) {
    waiter.deadline = end_of_time;
  }
  // Quota that returns at the deadline is in time, although those ahead have yet to take theirs.
  if (now() >= waiter.deadline && fits() && !std::exchange(waiter.had_grace, true)) {
    waiter.deadline = now() + 1ms;
  }
  return now() < waiter.deadline ? Standing::waits : Standing::refuses;
}

Instant Account::next_look(const Waiter& waiter) const {
  return std::min(waiter.deadline,
                  annex_->queue.is_first(waiter) ? time_at_load(room()) : end_of_time);
}

std::size_t Account::places_needed() const {
  const std::size_t for_log = annex_places_ == 0 ? Annex::places_per_log + 1 : 1;
  return (slot_ == nullptr ? 1 : 0) + (quota().has_log() ? for_log : 0);
}

Annex& Account::annex() {
  if (annex_ == nullptr) {
    annex_ = &shard_.add_annex();
  }
  // A change to the annex alone leaves the slot as it is: its time is that of its last charge.
  if (!changed_) {
    changed_ = slot_ != nullptr ? slot_->state() : state_;
  }
  return *annex_;
}

void Account::join_queue(Waiter& waiter) {
  waiter.joined = now();
  waiter.cost = claim_->cost;
  waiter.had_grace = false;
  waiter.deadline = quota().queue ? waiter.arrived + quota().queue->timeout : end_of_time;
  annex().queue.join(quota(), waiter);
}

void Account::leave_queue(Waiter& waiter) {
  if (waiter.is_linked()) {
    annex().queue.leave(waiter);
  }
}

void Account::charge(const Waiter* waiter) {
  if (waiter != nullptr && quota().strategy == Strategy::leaky_bucket) {
    // The next turn is counted from when this one came, which may be a fraction of a millisecond.
    changed_ = advance(quota(), slot_->state(), std::max(waiter->joined, now() - longest_catch_up));
    spend(quota(), *changed_, claim_->cost);
    state_ = advance(quota(), *changed_, now());
    load_ = load(quota(), state_);
  } else {
    spend(quota(), state_, claim_->cost, log_to_write());
    load_ += claim_->cost;
    changed_ = state_;
  }
  claim_->charged_at = now();
  claim_->charge = Claim::Charge::final;
  if (claim_->provisional) {
    reopen();
  }
}

void Account::reopen() {
  claim_->charge = Claim::Charge::pending;
  annex().pending += claim_->cost;
}

void Account::settle(std::int64_t cost) {
  if (claim_->charge == Claim::Charge::pending) {
    annex().pending -= claim_->cost;
  }
  if (cost > claim_->cost) {
    spend(quota(), state_, cost - claim_->cost, log_to_write());
    changed_ = state_;
  } else if (cost < claim_->cost && slot_ != nullptr) {
    refund(quota(), state_, claim_->cost - cost, claim_->charged_at, log_to_write());
    changed_ = state_;
    if (annex_ != nullptr) {
      annex_->queue.wake_first();
    }
  }
  load_ = load(quota(), state_);
  claim_->cost = cost;
  claim_->charge = cost == 0 ? Claim::Charge::none : Claim::Charge::final;
}

void Account::penalise() {
  if (quota().ban == 0ms || is_banned(annex_, now())) {
    return;
  }
  const std::int64_t pending = annex_ != nullptr ? annex_->pending : 0;
  if (pending == 0 || load_ - pending > room()) {
    annex().banned_until = now() + quota().ban;
  }
}

std::ptrdiff_t Account::overwrite(const Reading& reading) {
  if (reading.banned_until > now() || is_banned(annex_, now())) {
    annex().banned_until = reading.banned_until;
  }
  if (quota().has_log()) {
    annex().log.forget_through(end_of_time);
    if (reading.used != 0) {
      annex().log.add(std::min(reading.reset - quota().interval, now()), reading.used);
    }
  }
  changed_ = State{now(), reading.used, reading.carried};
  return save();
}

std::ptrdiff_t Account::reset() {
  if (annex_ != nullptr) {
    annex_->queue.wake_first();
  }
  const bool counts_places = quota().strategy == Strategy::concurrency;
  return slot_ != nullptr ? overwrite({.used = counts_places ? state_.used : 0}) : 0;
}

KeyReport Account::examine() const {
  report(judge_arrival({}) == Standing::refuses);
  if (annex_ == nullptr) {
    return {claim_->verdict};
  }
  return {claim_->verdict, std::max<base::Duration>(annex_->banned_until - now(), 0ms),
          static_cast<std::int64_t>(annex_->queue.size())};
}

KeyReport examine(KeyStore& store, const Demand& demand, Examination what, Instant now) {
  Claim claim(demand);
  if (what == Examination::reset) {
    store.add_places(Account(claim, now).reset());
  }
  return Account(claim, now).examine();
}

std::ptrdiff_t Account::close(bool refuses) {
  report(refuses);
  return changed_ ? save() : 0;
}

void Account::report(bool refuses) const {
  const bool can_tell = quota().strategy != Strategy::concurrency;
  const auto when = [&](std::int64_t target) {
    return can_tell || load_ <= target ? time_at_load(target) : now() + concurrency_retry;
  };
  const auto waiters = static_cast<std::int64_t>(annex_ != nullptr ? annex_->queue.size() : 0);
  const std::int64_t held = annex_ != nullptr ? annex_->queue.cost() : 0;
  const std::int64_t taken = quota().strategy == Strategy::leaky_bucket ? waiters : load_ + held;

  Verdict& verdict = claim_->verdict;
  verdict.wait = refuses ? std::max<base::Duration>(when(room()) - now(), 1ms) : 0ms;
  verdict.remaining = std::max<std::int64_t>(capacity(quota()) - taken, 0);
  verdict.reset = when(0);
  if (waiters != 0 && can_tell) {
    report_waiters(refuses);
  }
  if (is_banned(annex_, now())) {
    verdict.wait = refuses ? std::max(verdict.wait, annex_->banned_until - now()) : 0ms;
    verdict.remaining = 0;
    verdict.reset = std::max(verdict.reset, annex_->banned_until);
  }
}

void Account::report_waiters(bool refuses) const {
  Verdict& verdict = claim_->verdict;
  if (refuses) {
    verdict.wait = std::max(verdict.wait, first_safe_retry() - now());
  }
  if (quota().has_bucket()) {
    State owing = state_;
    spend(quota(), owing, annex_->queue.cost());
    verdict.reset = falls_to(quota(), owing, 0);
  }
}

std::ptrdiff_t Account::save() {
  shard_.note_change();
  std::ptrdiff_t growth = 0;
  if (annex_ != nullptr) {
    growth = static_cast<std::ptrdiff_t>(annex_->places() - annex_places_);
    shard_.note_growth(growth);
    if (annex_->is_empty(now())) {
      shard_.erase_annex(shard_.key());
    }
  }
  const State state = changed_.value_or(state_);
  if (slot_ != nullptr) {
    slot_->set_state(state);
    return growth;
  }
  return growth + 1 - static_cast<std::ptrdiff_t>(shard_.insert(quota(), state));
}

}  // namespace penstock::limit
