#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "penstock/base/time.hpp"
#include "penstock/base/waker.hpp"
#include "penstock/limit/claim.hpp"
#include "penstock/limit/key_store.hpp"

// Limits that are counted outside the process, so that several instances share them.
namespace penstock::limit {

enum class Ruling : std::uint8_t {
  charged,
  // In the queue of a limit.
  waiting,
  // For the answer of a shared store, which ends in a wake.
  asking,
  refused,
};

// Takes over a Stack that has a shared limit, with all its other limits too. See Stack for the
// calls.
class SharedStack {
 public:
  struct Closer {
    void operator()(SharedStack* stack) const { stack->close(); }
  };
  using Handle = std::unique_ptr<SharedStack, Closer>;

  // The claim with this index is shared. Those that are never named stay in memory.
  virtual void share(std::size_t index, std::string_view name, std::string_view key) = 0;

  // The claims stay where they are from the first of these calls on.
  virtual Ruling charge(std::span<Claim> claims, KeyStore& store, base::Instant now) = 0;
  virtual Ruling inspect(std::span<Claim> claims, KeyStore& store, base::Instant now) = 0;
  virtual base::Instant wake_at() const = 0;
  virtual const Claim* awaited() const = 0;

  virtual void reopen(std::size_t index, base::Instant now) = 0;
  virtual void settle(std::size_t index, std::int64_t cost, base::Instant now) = 0;
  // Leaves any queue, and disowns an answer that is awaited. Charges that were made stand.
  virtual void withdraw(base::Instant now) = 0;

 protected:
  ~SharedStack() = default;

 private:
  virtual void close() = 0;
};

// One thread's way to a shared store. It outlives the stacks that it opens.
class SharedStore {
 public:
  virtual SharedStack::Handle open(base::Waker* waker) = 0;

 protected:
  ~SharedStore() = default;
};

// Equal in all instances for the tables that count alike, and for no others.
std::string shared_name(const TableSpec& spec);

}  // namespace penstock::limit
