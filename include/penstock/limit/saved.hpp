#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "penstock/limit/key_store.hpp"
#include "penstock/limit/strategy.hpp"

// What outlasts a process: counts, logs and bans, but nothing of the requests that are under way.
namespace penstock::limit {

struct SavedTable {
  TableSpec spec;
  // Set if its rule is gone.
  std::optional<base::Instant> expires;
};

struct SavedKey {
  struct Charge {
    base::Instant time;
    std::int64_t cost = 0;
  };

  std::uint64_t key = 0;
  State state;
  base::Instant banned_until;
  // Oldest first.
  std::vector<Charge> log;
};

// Is given each table, and then its keys in batches. No lock is held meanwhile.
class Archive {
 public:
  virtual void add_table(const SavedTable& table) = 0;
  // It may change them.
  virtual void add_keys(std::span<SavedKey> keys) = 0;

 protected:
  ~Archive() = default;
};

// Puts saved tables into a store as a reload would keep them. Of a key that the store has too, the
// greater load and the longer ban stay.
class Restorer final : public Archive {
 public:
  // What was saved at `saved_at` is taken to have been true at `resumed_at`.
  Restorer(KeyStore& store, base::Instant saved_at, base::Instant resumed_at, base::Instant now)
      : store_(store), saved_at_(saved_at), shift_(resumed_at - saved_at), now_(now) {}

  void add_table(const SavedTable& table) override;
  void add_keys(std::span<SavedKey> keys) override;

  std::size_t keys_restored() const { return keys_restored_; }
  // The names that now have another strategy or key shape.
  const std::vector<std::string>& restarted() const { return restarted_; }

 private:
  void shift(SavedKey& key) const;
  void restore(const Quota& quota, const SavedKey& key);

  KeyStore& store_;
  base::Instant saved_at_;
  base::Duration shift_;
  base::Instant now_;
  // Null while keys are passed over.
  std::shared_ptr<KeyTable> table_;
  Quota saved_quota_;
  std::size_t keys_restored_ = 0;
  std::vector<std::string> restarted_;
};

}  // namespace penstock::limit
