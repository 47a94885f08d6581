#include <algorithm>
#include <utility>

#include "docket.hpp"
#include "link.hpp"

namespace penstock::fleet {
namespace {

using namespace std::chrono_literals;
using base::Duration;
using base::Instant;
using limit::Claim;
using Standing = Answer::Standing;

// How long a verdict is believed: if only time can change it, and if the end of a request can.
constexpr Duration steady_life = 1s;
constexpr Duration unsteady_life = 20ms;
// Each look renews a waiter's lease, and tells it what happened in other workers.
constexpr int looks_per_lease = 6;
constexpr Duration shortest_pause = 5ms;
constexpr Duration longest_pause_at_front = 100ms;

bool is_place(const Claim& claim) {
  return claim.quota->strategy == limit::Strategy::concurrency;
}

// A place, or a pending charge that holds off a ban, must not outlast an instance that dies.
bool needs_lease(const Claim& claim, bool pending) {
  return is_place(claim) || (pending && claim.quota->ban != 0ms);
}

bool holds_lease(const Claim& claim) {
  return claim.charge != Claim::Charge::none &&
         needs_lease(claim, claim.charge == Claim::Charge::pending);
}

Duration life_of(const Claim& claim, const Answer& answer, Instant store_time) {
  if (!claim.verdict.refuses()) {
    return steady_life;
  }
  if (const Duration ban = answer.reading.banned_until - store_time; ban > 0ms) {
    return std::min(ban, steady_life);
  }
  const bool is_steady =
      answer.waiters == 0 && !is_place(claim) && !claim.provisional && claim.quota->ban == 0ms;
  return std::min(answer.wait, is_steady ? steady_life : unsteady_life);
}

// No clock tells when a place will be free. This is half of what the queue's pace so far suggests.
Duration pause_for_place(Duration waited, std::int64_t rank, std::int64_t first_rank) {
  const std::int64_t gained = std::max<std::int64_t>(first_rank - rank, 0);
  return std::max(std::min(waited * rank / (2 * (gained + 1)), waited),
                  std::clamp(waited / 16, shortest_pause, longest_pause_at_front));
}

}  // namespace

bool Docket::recall(Part& part, Instant now) {
  for (const Entry& entry : entries_) {
    if (entry.part != &part) {
      continue;
    }
    Claim& claim = *entry.claim;
    const auto* const known = link_.verdicts().find(entry.digest, claim.cost, now);
    if (known == nullptr && !state_.recalled) {
      return false;
    }
    claim.verdict =
        known != nullptr ? known->at(now) : limit::Verdict{0ms, capacity(*claim.quota), now};
  }
  return true;
}

void Docket::ask(Part& part) {
  const Entry* const last = &*std::find_if(entries_.rbegin(), entries_.rend(),
                                           [&](const Entry& entry) { return entry.part == &part; });
  const Duration asked = link_.uptime();
  for (const Entry& entry : entries_) {
    if (entry.part != &part) {
      continue;
    }
    Claim& claim = *entry.claim;
    const limit::Quota& quota = claim.follow_reload();
    part.lane->push({.kind = charges() ? Order::Kind::charge : Order::Kind::inspect,
                     .last = &entry == last,
                     .binding = claim.binding,
                     .held = needs_lease(claim, is_provisional(entry)),
                     .queued = &entry == state_.place.entry,
                     .quota = quota,
                     .digest = entry.digest,
                     .cost = claim.cost,
                     .ticket = ticket_,
                     .since = state_.place.joined,
                     .number = state_.number,
                     .patience = state_.place.patience,
                     .asker = this,
                     .asked = asked});
  }
  state_.asking = true;
}

void Docket::on_silence() {
  state_.asking = false;
  state_.unanswered = true;
  waker_->wake();
}

void Docket::on_answers(std::span<const Answer> answers, Instant store_time, Instant now) {
  Part& part = current_part();
  part.venue = Venue::store;
  part.weight = link_.instances();
  const Entry* const queue = state_.place.entry;
  const bool charged = std::ranges::count(answers, Standing::charged, &Answer::standing) != 0;
  const bool queues = std::ranges::count(answers, Standing::waits, &Answer::standing) != 0;
  bool waits = false;
  for (Entry& entry : entries_) {
    if (entry.part != &part) {
      continue;
    }
    const Answer& answer = answers.front();
    answers = answers.subspan(1);
    take_answer(entry, answer, store_time, now);
    waits =
        waits || (answer.standing == Standing::waits && take_place(entry, answer, store_time, now));
    // What a waiter is told says nothing of a newcomer.
    if (charged || queues || queue != nullptr) {
      link_.verdicts().forget(entry.digest);
    } else {
      link_.verdicts().keep(entry.digest, *entry.claim, life_of(*entry.claim, answer, store_time),
                            now);
    }
  }
  if (!waits && queue != nullptr && queue->part == &part) {
    forget_place();
  }
  state_.asking = false;
  end_turn(part, waits, waits && queue == state_.place.entry);
  waker_->wake();
}

void Docket::take_answer(Entry& entry, const Answer& answer, Instant store_time, Instant now) {
  Claim& claim = *entry.claim;
  const Answer local = answer.localised(store_time, now);
  claim.verdict = local.verdict();
  if (!is_place(claim)) {
    mirror(*store_, claim, local.reading, now);
  }
  if (answer.standing != Standing::charged) {
    return;
  }
  note_charge(entry, now);
  entry.charged_at = store_time;
  entry.leased = holds_lease(claim);
  if (is_place(claim)) {
    // Nobody here will see the places of others freed, so memory counts only those of this process.
    Claim place(claim);
    place.cost = 0;
    amend_mirror(*store_, place, entry.part->weight, now);
  }
}

// False if too many wait in this process already.
bool Docket::take_place(Entry& entry, const Answer& answer, Instant store_time, Instant now) {
  Claim& claim = *entry.claim;
  Place& place = state_.place;
  if (place.entry == nullptr) {
    if (limit::Waiter unused; !store_->try_add_waiter(unused, now)) {
      link_.tell(entry.print,
                 {.kind = Order::Kind::leave, .quota = *claim.quota, .ticket = ticket_});
      claim.verdict.wait = is_place(claim) ? 1s : answer.wait;
      return false;
    }
    link_.add_sleeper(*this);
  }
  if (place.entry != &entry) {
    const auto& queue = claim.quota->queue;
    place = {&entry, store_time, answer.waiters, queue ? queue->timeout : 0ms};
  }
  state_.number = answer.number;
  Duration pause = std::min(answer.wait, link_.timing().lease / looks_per_lease);
  if (is_place(claim)) {
    pause = std::min(pause,
                     pause_for_place(store_time - place.joined, answer.waiters, place.first_rank));
  }
  place.look_at = now + pause;
  return true;
}

void Docket::forget_place() {
  state_.place = {};
  SleeperHook::unlink();
  store_->remove_waiter();
}

void Docket::leave_place() {
  if (const Entry* const entry = state_.place.entry) {
    link_.tell(entry->print, {.kind = Order::Kind::leave,
                              .queued = true,
                              .quota = *entry->claim->quota,
                              .ticket = ticket_});
    forget_place();
  }
}

void Docket::note_charge(Entry& entry, Instant now) {
  Claim& claim = *entry.claim;
  claim.charge = is_provisional(entry) ? Claim::Charge::pending : Claim::Charge::final;
  claim.charged_at = entry.charged_at = now;
  // A place reaches the store with the next renewal of its lease.
  if (entry.shared && entry.part->venue != Venue::store && !is_place(claim)) {
    entry.part->lane->owe(entry.print, claim, now);
  }
}

// Nobody waits for the store to settle, so the verdict comes from what it said last.
void Docket::settle_mirror(Entry& entry, std::int64_t cost, Instant now) {
  Claim& claim = *entry.claim;
  claim.follow_reload();
  if (is_place(claim)) {
    Claim place(claim);
    place.cost = entry.part->weight;
    amend_mirror(*store_, place, 0, now);
    ++claim.verdict.remaining;
  } else {
    claim.verdict = amend_mirror(*store_, claim, cost, now);
  }
}

void Docket::tell_settlement(Entry& entry, std::int64_t change, Instant now) {
  const Claim& claim = *entry.claim;
  const bool is_counted =
      change == 0 || is_place(claim) ||
      (entry.part->venue != Venue::store &&
       entry.part->lane->amend_debt(entry.print, change, claim.charged_at, now));
  const bool releases = entry.leased && !holds_lease(claim);
  entry.leased = entry.leased && !releases;
  if (!is_counted || releases) {
    link_.tell(entry.print, {.held = releases,
                             .quota = *claim.quota,
                             .cost = is_counted ? 0 : change,
                             .ticket = ticket_,
                             .since = entry.charged_at});
  }
}

void Docket::keep_leases() {
  const auto holds = [](const Entry& entry) { return entry.shared && holds_lease(*entry.claim); };
  if (!HolderHook::is_linked() && std::ranges::any_of(entries_, holds)) {
    link_.add_holder(*this);
  }
}

bool Docket::renew_leases(const Lane* only) {
  bool holds = false;
  for (Entry& entry : entries_) {
    if (!entry.shared || !holds_lease(*entry.claim)) {
      continue;
    }
    holds = true;
    const Lane& lane = link_.lane_of(link_.digest(entry.print));
    if (lane.is_up() && (only == nullptr || only == &lane)) {
      entry.leased = true;
      link_.tell(entry.print, {.kind = Order::Kind::hold,
                               .held = true,
                               .quota = *entry.claim->quota,
                               .ticket = ticket_});
    }
  }
  return holds;
}

}  // namespace penstock::fleet
