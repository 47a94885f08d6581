#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <boost/intrusive/list_hook.hpp>
#include <boost/intrusive/set_hook.hpp>

#include "call.hpp"
#include "penstock/limit/stack.hpp"

namespace penstock::fleet {

class Lane;
class Link;

using SelfUnlinking = boost::intrusive::link_mode<boost::intrusive::auto_unlink>;
using SleeperHook = boost::intrusive::set_base_hook<SelfUnlinking>;
using HolderHook = boost::intrusive::list_base_hook<SelfUnlinking>;

// The limits of one request, of which some are shared. They fall in parts that can each be judged
// at one moment: those in memory, and those of each group of keys in the store. A round hears the
// parts in turn. Once one does not charge, the rest are only inspected, and what the earlier ones
// charged is given back.
class Docket final : public limit::SharedStack,
                     public Asker,
                     public SleeperHook,
                     public HolderHook {
 public:
  explicit Docket(Link& link) : link_(link) {}

  void open(std::uint64_t ticket, base::Waker* waker);
  std::uint64_t ticket() const { return ticket_; }

  void share(std::size_t index, std::string_view name, std::string_view key) override;
  limit::Ruling charge(std::span<limit::Claim> claims, limit::KeyStore& store,
                       base::Instant now) override;
  limit::Ruling inspect(std::span<limit::Claim> claims, limit::KeyStore& store,
                        base::Instant now) override;
  base::Instant wake_at() const override;
  const limit::Claim* awaited() const override;
  void reopen(std::size_t index, base::Instant now) override;
  void settle(std::size_t index, std::int64_t cost, base::Instant now) override;
  void withdraw(base::Instant now) override;

  bool awaits(std::uint64_t ticket) const override { return state_.asking && ticket == ticket_; }
  void on_answers(std::span<const Answer> answers, base::Instant store_time,
                  base::Instant now) override;
  void on_silence() override;

  // Has a waiter look again.
  void rouse();
  // Those of one lane, or of all. False if it has none.
  bool renew_leases(const Lane* only);

  base::Instant renew_at;

 private:
  using Ruling = limit::Ruling;

  // Who judged a part last.
  enum class Venue : std::uint8_t { store, memory, nobody };

  struct Part {
    // Null for the limits that are not shared.
    Lane* lane = nullptr;
    Venue venue = Venue::nobody;
    // In memory, a shared limit is charged for all the instances. That leaves each its share.
    std::int64_t weight = 1;
    limit::Stack stand_in;
  };

  // One for each claim.
  struct Entry {
    bool shared = false;
    Fingerprint print{};
    std::uint64_t digest = 0;
    limit::Claim* claim = nullptr;
    Part* part = nullptr;
    // The claim's double in its part's stand-in.
    std::size_t twin = 0;
    // In the store's time.
    base::Instant charged_at;
    // The store may have a lease for it.
    bool leased = false;
  };

  // Its place in a queue of the store. Times are the store's, but for `look_at`.
  struct Place {
    Entry* entry = nullptr;
    base::Instant joined;
    std::int64_t first_rank = 0;
    base::Duration patience{0};
    base::Instant look_at;
  };

  struct State {
    bool in_round = false;
    bool asking = false;
    // The store has failed to answer for the part whose turn it is.
    bool unanswered = false;
    // The request is refused by what the store has lately said.
    bool recalled = false;
    Ruling ruling = Ruling::charged;
    std::size_t part_count = 0;
    std::size_t first_part = 0;
    std::size_t turn = 0;
    Place place;
    // It goes with the request from one queue to the next.
    std::int64_t number = 0;
  };

  void close() override;

  // docket.cpp: rounds.
  Ruling decide(std::span<limit::Claim> claims, limit::KeyStore& store, Ruling best,
                base::Instant now);
  void divide(std::span<limit::Claim> claims);
  Part& part_for(Lane* lane);
  void begin_round(Ruling best, base::Instant now);
  bool is_known_refused(base::Instant now);
  Part& current_part() const;
  bool charges() const { return state_.ruling == Ruling::charged; }
  bool is_provisional(const Entry& entry) const;
  void hear(Part& part, base::Instant now);
  void hear_in_memory(Part& part, base::Instant now);
  void hear_by_default(Part& part, base::Instant now);
  void end_turn(const Part& part, bool waits, bool stays);
  void end_round(base::Instant now);
  void leave_queues(base::Instant now);

  // docket_store.cpp: dealings with the store.
  bool recall(Part& part, base::Instant now);
  void ask(Part& part);
  void take_answer(Entry& entry, const Answer& answer, base::Instant store_time, base::Instant now);
  bool take_place(Entry& entry, const Answer& answer, base::Instant store_time, base::Instant now);
  void forget_place();
  void leave_place();
  void note_charge(Entry& entry, base::Instant now);
  void settle_mirror(Entry& entry, std::int64_t cost, base::Instant now);
  void tell_settlement(Entry& entry, std::int64_t change, base::Instant now);
  void keep_leases();

  Link& link_;
  std::uint64_t ticket_ = 0;
  base::Waker* waker_ = nullptr;
  limit::KeyStore* store_ = nullptr;
  std::vector<Entry> entries_;
  // Kept from request to request. The first `part_count` are in use.
  std::vector<std::unique_ptr<Part>> parts_;
  State state_;
};

}  // namespace penstock::fleet
