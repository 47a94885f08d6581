#include "docket.hpp"

#include <algorithm>
#include <utility>

#include "link.hpp"

namespace penstock::fleet {
namespace {

using namespace std::chrono_literals;
using base::Instant;
using limit::Claim;
using limit::Ruling;
using OnFailure = config::Store::OnFailure;

// Beyond this many requests on one refusal, it is a flood, and their other limits go unheard.
constexpr int most_doubts = 8;
constexpr base::Duration retry_while_denying = 1s;

// A share is never so small that nothing fits.
std::int64_t weighted_cost(const Claim& claim, std::int64_t weight) {
  const std::int64_t cost = claim.cost * weight;
  return claim.quota->strategy == limit::Strategy::leaky_bucket
             ? cost
             : std::min(cost, capacity(*claim.quota));
}

limit::Verdict share_of(limit::Verdict verdict, std::int64_t weight) {
  verdict.remaining /= weight;
  return verdict;
}

}  // namespace

void Docket::open(std::uint64_t ticket, base::Waker* waker) {
  ticket_ = ticket;
  waker_ = waker;
}

void Docket::close() {
  leave_place();
  SleeperHook::unlink();
  HolderHook::unlink();
  for (const auto& part : std::span(parts_).first(state_.part_count)) {
    part->stand_in.clear();
  }
  entries_.clear();
  state_ = {};
  link_.close(*this);
}

void Docket::share(std::size_t index, std::string_view name, std::string_view key) {
  entries_.resize(index);
  entries_.push_back({.shared = true, .print = fingerprint(name, key)});
}

Ruling Docket::charge(std::span<Claim> claims, limit::KeyStore& store, Instant now) {
  return decide(claims, store, Ruling::charged, now);
}

Ruling Docket::inspect(std::span<Claim> claims, limit::KeyStore& store, Instant now) {
  return decide(claims, store, Ruling::refused, now);
}

Ruling Docket::decide(std::span<Claim> claims, limit::KeyStore& store, Ruling best, Instant now) {
  if (link_.is_starting()) {
    if (!SleeperHook::is_linked()) {
      link_.add_sleeper(*this);
    }
    return Ruling::asking;
  }
  if (state_.part_count == 0) {
    SleeperHook::unlink();
    store_ = &store;
    divide(claims);
  }
  if (!state_.in_round) {
    if (state_.place.entry != nullptr && now < state_.place.look_at) {
      return Ruling::waiting;
    }
    begin_round(best, now);
  }
  while (!state_.asking && state_.turn < state_.part_count) {
    hear(current_part(), now);
  }
  if (state_.asking) {
    return awaited() != nullptr ? Ruling::waiting : Ruling::asking;
  }
  end_round(now);
  return state_.ruling;
}

// The limits in memory come first, since what they refuse costs the store no charge to undo.
void Docket::divide(std::span<Claim> claims) {
  entries_.resize(claims.size());
  if (!std::ranges::all_of(entries_, &Entry::shared)) {
    part_for(nullptr);
  }
  for (std::size_t index = 0; index < claims.size(); ++index) {
    Entry& entry = entries_[index];
    entry.claim = &claims[index];
    entry.digest = entry.shared ? link_.digest(entry.print) : 0;
    entry.part = &part_for(entry.shared ? &link_.lane_of(entry.digest) : nullptr);
  }
}

Docket::Part& Docket::part_for(Lane* lane) {
  for (const auto& part : std::span(parts_).first(state_.part_count)) {
    if (part->lane == lane) {
      return *part;
    }
  }
  if (state_.part_count == parts_.size()) {
    parts_.push_back(std::make_unique<Part>());
  }
  Part& part = *parts_[state_.part_count++];
  part.lane = lane;
  part.venue = Venue::nobody;
  part.stand_in.set_waker(waker_);
  return part;
}

Docket::Part& Docket::current_part() const {
  return *parts_[(state_.first_part + state_.turn) % state_.part_count];
}

const Claim* Docket::awaited() const {
  for (const Entry& entry : entries_) {
    const limit::Stack* const stand_in = entry.part != nullptr ? &entry.part->stand_in : nullptr;
    if (&entry == state_.place.entry || (stand_in != nullptr && stand_in->awaited() != nullptr &&
                                         stand_in->awaited() == &stand_in->claims()[entry.twin])) {
      return entry.claim;
    }
  }
  return nullptr;
}

Instant Docket::wake_at() const {
  if (state_.asking || state_.part_count == 0) {
    return limit::end_of_time;
  }
  return state_.place.entry != nullptr ? state_.place.look_at
                                       : parts_[state_.first_part]->stand_in.wake_at();
}

void Docket::rouse() {
  state_.place.look_at = link_.now();
  waker_->wake();
}

void Docket::begin_round(Ruling best, Instant now) {
  state_.in_round = true;
  state_.turn = 0;
  state_.recalled = awaited() == nullptr && is_known_refused(now);
  state_.ruling = state_.recalled ? Ruling::refused : best;
}

bool Docket::is_known_refused(Instant now) {
  RecentVerdicts::Entry* refusal = nullptr;
  bool knows_all = true;
  for (const Entry& entry : entries_) {
    if (entry.shared) {
      auto* const known = link_.verdicts().find(entry.digest, entry.claim->cost, now);
      knows_all = knows_all && known != nullptr;
      if (known != nullptr && known->verdict.refuses() && entry.claim->binding) {
        refusal = refusal != nullptr ? refusal : known;
      }
    }
  }
  return refusal != nullptr && (knows_all || ++refusal->doubts > most_doubts);
}

// A charge that another part may yet undo must start no ban.
bool Docket::is_provisional(const Entry& entry) const {
  return entry.claim->provisional || (state_.part_count > 1 && entry.claim->quota->ban != 0ms);
}

void Docket::hear(Part& part, Instant now) {
  if (part.lane == nullptr || part.stand_in.awaited() != nullptr) {
    hear_in_memory(part, now);
    return;
  }
  const bool unanswered = std::exchange(state_.unanswered, false);
  if (!charges() && recall(part, now)) {
    end_turn(part, false, false);
    return;
  }
  if (part.lane->is_up() && !unanswered) {
    ask(part);
    return;
  }
  if (state_.place.entry != nullptr && state_.place.entry->part == &part) {
    leave_place();
  }
  if (link_.settings().on_failure == OnFailure::local) {
    hear_in_memory(part, now);
  } else {
    hear_by_default(part, now);
  }
}

void Docket::hear_in_memory(Part& part, Instant now) {
  limit::Stack& stack = part.stand_in;
  const Claim* const queue = stack.awaited();
  if (queue == nullptr) {
    part.venue = Venue::memory;
    part.weight = part.lane != nullptr ? link_.instances() : 1;
    stack.clear();
    for (Entry& entry : entries_) {
      if (entry.part == &part) {
        entry.claim->follow_reload();
        limit::Demand demand = *entry.claim;
        demand.cost = weighted_cost(*entry.claim, part.weight);
        demand.provisional = is_provisional(entry);
        entry.twin = stack.claims().size();
        stack.add(demand);
      }
    }
  }
  const Ruling ruling = charges() ? stack.charge(*store_, now) : stack.inspect(*store_, now);
  for (Entry& entry : entries_) {
    if (entry.part == &part) {
      const Claim& twin = stack.claims()[entry.twin];
      entry.claim->verdict = share_of(twin.verdict, part.weight);
      if (twin.charge != Claim::Charge::none) {
        note_charge(entry, now);
      }
    }
  }
  end_turn(part, ruling == Ruling::waiting, queue != nullptr && queue == stack.awaited());
}

void Docket::hear_by_default(Part& part, Instant now) {
  const bool denies = link_.settings().on_failure == OnFailure::deny;
  part.venue = Venue::nobody;
  for (Entry& entry : entries_) {
    if (entry.part != &part) {
      continue;
    }
    Claim& claim = *entry.claim;
    claim.verdict = denies && claim.binding
                        ? limit::Verdict{retry_while_denying, 0, now + retry_while_denying}
                        : limit::Verdict{0ms, capacity(*claim.quota), now};
    if (charges() && !denies) {
      note_charge(entry, now);
    }
  }
  end_turn(part, false, false);
}

// `stays` if it waits where it did before. Until its turn has come there, no other part has a say.
void Docket::end_turn(const Part& part, bool waits, bool stays) {
  const auto refuses = [&](const Entry& entry) {
    return entry.part == &part && entry.claim->binding && entry.claim->verdict.refuses();
  };
  if (waits) {
    state_.ruling = Ruling::waiting;
  } else if (std::ranges::any_of(entries_, refuses)) {
    state_.ruling = Ruling::refused;
  }
  state_.turn = stays ? state_.part_count : state_.turn + 1;
}

void Docket::end_round(Instant now) {
  state_.in_round = false;
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    Claim& claim = *entries_[index].claim;
    const std::int64_t cost = claim.cost;
    if (claim.charge != Claim::Charge::none && !charges()) {
      settle(index, 0, now);
      claim.cost = cost;
    } else if (claim.charge == Claim::Charge::pending && !claim.provisional) {
      settle(index, cost, now);
    }
  }
  if (charges()) {
    keep_leases();
  } else if (state_.ruling == Ruling::refused) {
    leave_queues(now);
  } else {
    // The next round begins where it waits.
    const Part* const part = std::ranges::find(entries_, awaited(), &Entry::claim)->part;
    const auto is_it = [&](const auto& each) { return each.get() == part; };
    state_.first_part = std::ranges::find_if(parts_, is_it) - parts_.begin();
  }
}

void Docket::leave_queues(Instant now) {
  leave_place();
  for (const auto& part : std::span(parts_).first(state_.part_count)) {
    if (part->stand_in.awaited() != nullptr) {
      part->stand_in.cancel(*store_, now);
    }
  }
}

void Docket::withdraw(Instant now) {
  state_.asking = false;
  SleeperHook::unlink();
  leave_queues(now);
}

void Docket::reopen(std::size_t index, Instant now) {
  const Entry& entry = entries_[index];
  entry.claim->charge = Claim::Charge::pending;
  if (limit::Stack& stack = entry.part->stand_in; entry.part->venue == Venue::memory) {
    stack.reopen(*store_, stack.claims()[entry.twin], now);
  }
  if (entry.shared) {
    renew_leases(entry.part->lane);
    keep_leases();
  }
}

void Docket::settle(std::size_t index, std::int64_t cost, Instant now) {
  Entry& entry = entries_[index];
  Claim& claim = *entry.claim;
  Part& part = *entry.part;
  const std::int64_t change = cost - claim.cost;
  if (part.venue == Venue::memory) {
    const Claim& twin = part.stand_in.claims()[entry.twin];
    part.stand_in.settle(*store_, twin, change == 0 ? twin.cost : cost * part.weight, now);
    claim.verdict = share_of(twin.verdict, part.weight);
  } else if (part.venue == Venue::store && change != 0) {
    settle_mirror(entry, cost, now);
  }
  claim.cost = cost;
  claim.charge = cost == 0 ? Claim::Charge::none : Claim::Charge::final;
  if (entry.shared) {
    tell_settlement(entry, change, now);
  }
}

}  // namespace penstock::fleet
