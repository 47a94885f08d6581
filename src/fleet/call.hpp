#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/limit/mirror.hpp"
#include "penstock/redis/client.hpp"

// The names of keys, and the arguments and replies of call.lua.
namespace penstock::fleet {

class Asker;

// A cluster's keys fall in this many groups, each with one slot. The slots are evenly spread.
inline constexpr std::size_t cluster_groups = 16;

// How every key of a group begins.
std::string group_prefix(std::string_view store_prefix, std::size_t group);

// A digest of a rule and a key, which is the same in every instance and needs no secret.
using Fingerprint = std::array<char, 16>;
Fingerprint fingerprint(std::string_view name, std::string_view key);

// One thing for the store to do to one key.
struct Order {
  // The first four are questions.
  enum class Kind : std::uint8_t { charge, inspect, show, reset, settle, hold, leave };

  Kind kind = Kind::settle;
  // The orders of a question are judged together, up to the last.
  bool last = true;
  bool binding = true;
  // A charge takes a lease, or a settlement ends one.
  bool held = false;
  // The request stands in this key's queue.
  bool queued = false;
  limit::Quota quota;
  std::uint64_t digest = 0;
  // For a settlement, the change in the cost.
  std::int64_t cost = 0;
  // The request's number in its worker.
  std::uint64_t ticket = 0;
  // In the store's time: when the charge was made, or when the request came to this queue.
  base::Instant since;
  // Its place in the order of arrival, and how long it may wait. Zero for none.
  std::int64_t number = 0;
  base::Duration patience{0};

  // Of a question: who asks, and since when.
  Asker* asker = nullptr;
  base::Duration asked{0};

  bool is_question() const { return kind < Kind::settle; }
};

// What the store says to one order of a question. Times are the store's.
struct Answer {
  enum class Standing : std::uint8_t { fits, waits, refuses, charged };

  Standing standing = Standing::fits;
  // Until a retry would pass, or until a waiter must look again.
  base::Duration wait{0};
  std::int64_t remaining = 0;
  limit::Reading reading;
  // The waiters of the key; for one of them, those ahead of it.
  std::int64_t waiters = 0;
  std::int64_t number = 0;

  // With its times on this instance's clock.
  Answer localised(base::Instant store_time, base::Instant now) const;
  limit::Verdict verdict() const {
    return {standing == Standing::refuses ? wait : base::Duration::zero(), remaining,
            reading.reset};
  }
};

// Outlives its questions.
class Asker {
 public:
  // A question ends in one of the other two, if it is still awaited.
  virtual bool awaits(std::uint64_t ticket) const = 0;
  virtual void on_answers(std::span<const Answer> answers, base::Instant store_time,
                          base::Instant now) = 0;
  virtual void on_silence() = 0;

 protected:
  ~Asker() = default;
};

// The words of one call. Reused, so that it does not allocate.
class Call {
 public:
  // Zero stands for none of each.
  struct Header {
    base::Instant given_time;
    base::Instant too_late;
    std::uint64_t receipt = 0;
    base::Duration lease{0};
  };

  static const redis::Script& script();

  // `caller` is a worker's random number.
  Call(std::string group_prefix, std::uint64_t caller);

  void write(const Header& header, std::span<const Order> orders);
  redis::Client::Words keys() const { return keys_; }
  std::array<std::string_view, 3> arguments() const { return {header_, quota_rows_, order_rows_}; }

 private:
  void add_order(const Order& order);
  void add_key(std::uint64_t digest, std::string_view suffix);
  std::uint32_t number_of(const limit::Quota& quota);

  std::string prefix_;
  std::uint64_t caller_;
  std::string clock_key_;
  std::string receipt_key_;

  std::string header_;
  std::vector<const limit::Quota*> quotas_;
  std::string quota_rows_;
  std::string order_rows_;
  std::string names_;
  std::vector<std::size_t> name_sizes_;
  std::vector<std::string_view> keys_;
};

// The reply to a call.
struct Outcome {
  base::Instant time;
  // One for each order of a question.
  std::vector<Answer> answers;
  // The tickets of waiters that should look again.
  std::vector<std::uint64_t> woken;

  // False unless it holds just the answers to these orders.
  bool read(const redis::Reply& reply, std::span<const Order> orders);
};

}  // namespace penstock::fleet
