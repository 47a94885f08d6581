#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "key_table.hpp"
#include "penstock/limit/claim.hpp"
#include "penstock/limit/examination.hpp"
#include "penstock/limit/mirror.hpp"

namespace penstock::limit {

// The key of one claim, locked and brought up to date.
class Account {
 public:
  enum class Standing : std::uint8_t { fits, waits, refuses };

  Account(Claim& claim, base::Instant now);

  Claim& claim() const { return *claim_; }

  // For a request that is not in this key's queue, and for one that is.
  Standing judge_arrival(const Waiter& waiter) const;
  Standing judge_waiter(Waiter& waiter) const;
  // When a waiter in this key's queue must look again, unless it is woken.
  base::Instant next_look(const Waiter& waiter) const;
  // At most how many more places the key takes once it is charged.
  std::size_t places_needed() const;

  void join_queue(Waiter& waiter);
  void leave_queue(Waiter& waiter);
  // `waiter` is set if the request has waited in this key's queue.
  void charge(const Waiter* waiter);
  void reopen();
  void settle(std::int64_t cost);
  // Starts the ban, if there is to be one.
  void penalise();

  // Writes the claim's verdict, and any change to the key, after which the account is good for
  // nothing more. Returns how many more places the table takes.
  std::ptrdiff_t close(bool refuses);
  // Closes it with another state, and with no verdict.
  std::ptrdiff_t overwrite(const Reading& reading);
  // Closes it with no count and no ban.
  std::ptrdiff_t reset();
  // Changes nothing.
  KeyReport examine() const;

 private:
  const Quota& quota() const { return *claim_->quota; }
  base::Instant now() const { return state_.time; }
  std::int64_t room() const;
  bool fits() const { return load_ <= room(); }
  base::Instant time_at_load(std::int64_t target) const;
  base::Instant first_safe_retry() const;
  Annex& annex();
  Log* log_to_write() { return quota().has_log() ? &annex().log : nullptr; }
  void report(bool refuses) const;
  void report_waiters(bool refuses) const;
  std::ptrdiff_t save();

  Claim* claim_;
  KeyTable::Lock shard_;
  // Null for a new key.
  Slot* slot_;
  Annex* annex_;
  std::size_t annex_places_;
  State state_;
  std::int64_t load_;
  // The state to be saved, if it or the annex has changed.
  std::optional<State> changed_;
};

}  // namespace penstock::limit
