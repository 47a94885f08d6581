#include "penstock/limit/saved.hpp"

#include <algorithm>
#include <utility>

#include "key_table.hpp"

namespace penstock::limit {
namespace {

// Keys with logs are handed over once they have this many entries together.
constexpr std::size_t entries_per_batch = 16384;

// Copies all but the logs, which can be long. Returns where the next shard starts.
std::uint64_t copy_shard(KeyTable& table, std::uint64_t position, std::vector<SavedKey>& keys,
                         std::vector<std::uint64_t>& keys_with_logs) {
  const KeyTable::Lock shard = table.lock(position);
  shard.slots().visit_from(0, [&](const Slot& slot) {
    const Annex* annex = shard.find_annex(slot.key());
    if (annex != nullptr && annex->log.size() != 0) {
      keys_with_logs.push_back(slot.key());
    } else {
      keys.push_back(
          {slot.key(), slot.state(), annex != nullptr ? annex->banned_until : base::Instant()});
    }
    return true;
  });
  return shard.next_shard();
}

// Returns the number of its entries.
std::size_t copy_with_log(KeyTable& table, std::uint64_t key, std::vector<SavedKey>& keys) {
  const KeyTable::Lock shard = table.lock(key);
  const Slot* slot = shard.slots().find(key);
  const Annex* annex = shard.find_annex(key);
  if (slot == nullptr || annex == nullptr) {
    return 0;
  }
  SavedKey& saved = keys.emplace_back(SavedKey{key, slot->state(), annex->banned_until});
  saved.log.reserve(annex->log.size());
  annex->log.visit([&](base::Instant time, std::int64_t cost) {
    saved.log.push_back({time, cost});
  });
  return saved.log.size();
}

void save_keys(KeyTable& table, const Quota& quota, base::Instant now, Archive& archive) {
  std::vector<SavedKey> keys;
  std::vector<std::uint64_t> keys_with_logs;
  std::size_t entries = 0;
  const auto hand_over = [&] {
    if (quota.strategy == Strategy::concurrency) {
      std::erase_if(keys, [&](const SavedKey& key) { return key.banned_until <= now; });
      std::ranges::for_each(keys, [](SavedKey& key) { key.state.used = 0; });
    }
    if (!keys.empty()) {
      archive.add_keys(keys);
    }
    keys.clear();
    entries = 0;
  };
  std::uint64_t position = 0;
  do {
    keys_with_logs.clear();
    position = copy_shard(table, position, keys, keys_with_logs);
    // See Restorer::add_keys, which can sort only within a batch.
    std::ranges::sort(keys_with_logs);
    for (const std::uint64_t key : keys_with_logs) {
      entries += copy_with_log(table, key, keys);
      if (entries >= entries_per_batch) {
        hand_over();
      }
    }
    hand_over();
  } while (position != 0);
}

Log log_from(const Quota& quota, const SavedKey& key) {
  Log log;
  if (quota.has_log()) {
    for (const SavedKey::Charge& charge : key.log) {
      log.add(charge.time, charge.cost);
    }
  }
  return log;
}

}  // namespace

bool KeyStore::take_changes() {
  const std::lock_guard eviction(eviction_mutex_);
  bool changed = lost_a_rule_.exchange(false);
  for (const Member& member : members_) {
    changed = member.table->take_change() || changed;
  }
  return changed;
}

void KeyStore::save(Archive& archive, base::Instant now) {
  std::unique_lock upkeep(upkeep_mutex_);
  const std::vector<Member> members = members_;
  upkeep.unlock();
  for (const Member& member : members) {
    if (!member.expired(now) && member.table->size() != 0) {
      archive.add_table({member.spec, member.expires});
      save_keys(*member.table, member.spec.quota, now, archive);
    }
  }
}

void Restorer::add_table(const SavedTable& table) {
  const base::Instant longest = now_ + KeyStore::removed_table_life;
  const base::Instant expires =
      table.expires ? std::min(*table.expires + shift_, longest) : longest;
  saved_quota_ = table.spec.quota;
  table_ = expires > now_ ? store_.table_for(table.spec, expires, now_) : nullptr;
  if (!table_ && !table.expires) {
    restarted_.push_back(table.spec.name);
  }
}

void Restorer::add_keys(std::span<SavedKey> keys) {
  if (!table_) {
    return;
  }
  // They were saved in the order of their slots, in which they would pile up in a growing table.
  std::ranges::sort(keys, {}, &SavedKey::key);
  const std::shared_ptr<const Quota> quota = table_->quota();
  for (SavedKey& key : keys) {
    if (shift_ != base::Duration::zero()) {
      shift(key);
    }
    restore(*quota, key);
  }
}

void Restorer::shift(SavedKey& key) const {
  // Or the count of a window that had ended might land in the present one.
  if (!saved_quota_.has_log()) {
    key.state = advance(saved_quota_, key.state, saved_at_);
  }
  key.state.time = std::clamp(key.state.time + shift_, base::Instant(), now_);
  key.banned_until = key.banned_until > saved_at_ ? key.banned_until + shift_ : base::Instant();
  for (SavedKey::Charge& charge : key.log) {
    charge.time += shift_;
  }
}

void Restorer::restore(const Quota& quota, const SavedKey& key) {
  const auto load_of = [&](const State& state, const Log* log) {
    return load(quota, advance(quota, state, now_, log));
  };
  Log log = log_from(quota, key);
  const std::int64_t saved_load = load_of(key.state, &log);
  const bool is_banned = key.banned_until > now_;
  if (saved_load == 0 && !is_banned) {
    return;
  }
  ++keys_restored_;

  KeyTable::Lock shard = table_->lock(key.key);
  Slot* const slot = shard.slots().find(key.key);
  const bool prevails =
      slot == nullptr || saved_load > load_of(slot->state(), log_of(shard.find_annex(key.key)));
  std::ptrdiff_t growth = 0;
  if (is_banned || (prevails && log.size() != 0)) {
    Annex& annex = shard.add_annex();
    const std::size_t places = annex.places();
    annex.banned_until = std::max(annex.banned_until, key.banned_until);
    if (prevails) {
      annex.log = std::move(log);
    }
    growth = static_cast<std::ptrdiff_t>(annex.places() - places);
    shard.note_growth(growth);
  }
  if (slot == nullptr) {
    growth += 1 - static_cast<std::ptrdiff_t>(shard.insert(quota, key.state));
  } else if (prevails) {
    slot->set_state(key.state);
  }
  store_.add_places(growth);
}

}  // namespace penstock::limit
