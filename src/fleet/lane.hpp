#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "call.hpp"

namespace penstock::fleet {

class Link;

// One worker's traffic to one group of keys. It has one call under way at a time, so its orders are
// carried out in order, and those that come meanwhile travel together in the next.
class Lane {
 public:
  Lane(Link& link, std::size_t group, std::size_t most_arrears);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  redis::Slot slot() const { return slot_; }
  // Only then may it be asked questions.
  bool is_up() const { return health_ == Health::up; }
  bool is_quiet() const {
    return !calling_ && sent_.empty() && backlog().empty() && arrears_.empty();
  }

  // What is not a question is kept through an outage, up to a bound.
  void push(const Order& order);
  // Counts a charge that was made without the store, to be written back.
  void owe(const Fingerprint& print, const limit::Claim& claim, base::Instant now);
  // Changes such a charge. False if it has been written back.
  bool amend_debt(const Fingerprint& print, std::int64_t change, base::Instant charged_at,
                  base::Instant now);

  void flush();
  // Notices an outage while it is idle, and tries the store again during one.
  void tend();
  void fail(std::string_view cause);

 private:
  enum class Health : std::uint8_t { up, down, catching_up };

  struct Debt {
    limit::Quota quota;
    limit::Tally tally;
  };

  struct Sighting {
    base::Instant store_time;
    // When the call that told of it was sent.
    base::Duration uptime;
  };

  std::span<const Order> backlog() const { return std::span(pending_).subspan(first_pending_); }
  void write_back();
  void take_batch();
  void send();
  base::Instant too_late() const;
  void on_result(const redis::Result& result);
  void deliver_answers();
  void give_back(std::span<const Order> question, std::span<const Answer> answers);
  static void drop_questions(std::vector<Order>& orders, std::size_t from,
                             base::Duration asked_before = base::Duration::max());

  Link& link_;
  redis::Slot slot_;
  Health health_ = Health::up;

  std::vector<Order> pending_;
  std::size_t first_pending_ = 0;
  // The batch that is under way, or what must be sent again of one that failed.
  std::vector<Order> sent_;
  std::uint64_t batch_number_ = 0;
  bool calling_ = false;
  // The store found the last call too late to run.
  bool was_late_ = false;
  base::Duration sent_at_{0};
  std::optional<Sighting> sighting_;
  Call call_;
  Outcome outcome_;

  std::map<Fingerprint, Debt> arrears_;
  std::size_t most_arrears_;
};

}  // namespace penstock::fleet
