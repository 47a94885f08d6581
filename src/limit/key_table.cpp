#include "key_table.hpp"

#include <algorithm>
#include <utility>

namespace penstock::limit {
namespace {

constexpr int bits_per_level = 4;
// The root splits early, to spread threads over several locks. The others split late, so that the
// shards themselves stay in the processor's cache.
constexpr std::size_t most_keys_in_root = 256;
constexpr std::size_t most_keys_in_shard = 8192;
// A map of annexes that is no longer than this is not worth shrinking.
constexpr std::size_t small_annex_map = 64;

template <typename Value>
Value& made(std::unique_ptr<Value>& pointer) {
  if (!pointer) {
    pointer = std::make_unique<Value>();
  }
  return *pointer;
}

}  // namespace

KeyTable::Lock::Lock(KeyTable& table, std::uint64_t key)
    : table_(&table), key_(key), shard_(&table.root_) {
  for (;; prefix_bits_ += bits_per_level) {
    if (!shard_->has_children) {
      std::unique_lock lock(shard_->mutex);
      // It may have split while this thread waited.
      if (!shard_->has_children) {
        lock_ = std::move(lock);
        return;
      }
    }
    shard_ = &child_for(*shard_->children, key);
  }
}

KeyTable::Shard& KeyTable::Lock::child_for(std::array<Shard, 16>& children,
                                           std::uint64_t key) const {
  return children[key << prefix_bits_ >> (64 - bits_per_level)];
}

std::size_t KeyTable::Lock::insert(const Quota& quota, const State& state) {
  std::size_t dropped = 0;
  if (slots().full()) {
    dropped = drop_idle(quota, state.time);
    if (slots().nearly_full()) {
      slots().resize_for(slots().size() + 1);
    }
  }
  slots().insert({key_, state});
  ++table_->size_;
  if (slots().size() > (prefix_bits_ == 0 ? most_keys_in_root : most_keys_in_shard)) {
    split();
  }
  return dropped;
}

void KeyTable::Lock::split() {
  auto children = std::make_unique<std::array<Shard, 16>>();
  for (Shard& child : *children) {
    child.cleaned_at = shard_->cleaned_at;
    child.slots.resize_for(slots().size() / children->size());
  }
  slots().visit_from(0, [&](const Slot& slot) {
    Slots& target = child_for(*children, slot.key()).slots;
    if (target.full()) {
      target.resize_for(target.size() + 1);
    }
    target.insert(slot);
    return true;
  });
  slots() = {};
  if (const auto annexes = std::move(shard_->annexes)) {
    for (auto& [key, annex] : *annexes) {
      made(child_for(*children, key).annexes).emplace(key, std::move(annex));
    }
  }
  shard_->children = std::move(children);
  shard_->has_children = true;
}

Annex* KeyTable::Lock::find_in(Annexes& annexes, std::uint64_t key) {
  const auto found = annexes.find(key);
  return found != annexes.end() ? &found->second : nullptr;
}

Annex& KeyTable::Lock::add_annex() {
  return made(shard_->annexes)[key_];
}

void KeyTable::Lock::note_growth(std::ptrdiff_t places) {
  if (places != 0) {
    table_->size_ += places;
  }
}

std::size_t KeyTable::Lock::drop_annex(std::uint64_t key) {
  const Annex* const annex = find_annex(key);
  if (annex == nullptr) {
    return 0;
  }
  const std::size_t places = annex->places();
  erase_annex(key);
  return places;
}

std::size_t KeyTable::Lock::erase(Slot& slot) {
  const std::size_t freed = 1 + drop_annex(slot.key());
  slots().erase(slot);
  table_->size_ -= freed;
  note_change();
  return freed;
}

template <typename Predicate>
std::size_t KeyTable::Lock::drop_if(Predicate unwanted) {
  std::size_t freed = 0;
  slots().erase_if([&](const Slot& slot) {
    const bool drops = unwanted(slot.state(), find_annex(slot.key()));
    freed += drops ? 1 + drop_annex(slot.key()) : 0;
    return drops;
  });
  note_growth(-static_cast<std::ptrdiff_t>(freed));
  return freed;
}

std::size_t KeyTable::Lock::drop_idle(const Quota& quota, base::Instant now) {
  const std::size_t freed = drop_if([&](const State& state, const Annex* annex) {
    return load(quota, advance(quota, state, now, log_of(annex))) == 0 && !is_banned(annex, now) &&
           !is_in_flight(quota, state, annex);
  });
  if (freed != 0) {
    shard_->cleaned_at = std::max(shard_->cleaned_at, now);
  }
  return freed;
}

std::size_t KeyTable::Lock::drop_all_but_those_in_flight(const Quota& quota) {
  return drop_if(
      [&](const State& state, const Annex* annex) { return !is_in_flight(quota, state, annex); });
}

void KeyTable::Lock::shrink() {
  if (slots().sparse()) {
    slots().resize_for(slots().size());
  }
  const auto& annexes = shard_->annexes;
  if (annexes && annexes->bucket_count() > std::max(annexes->size() * 4, small_annex_map)) {
    annexes->rehash(0);
  }
}

void KeyTable::Lock::wake_queues() const {
  if (shard_->annexes) {
    for (const auto& [key, annex] : *shard_->annexes) {
      annex.queue.wake_first();
    }
  }
}

std::shared_ptr<const Quota> KeyTable::quota() const {
  const std::lock_guard guard(quota_mutex_);
  return quota_;
}

void KeyTable::set_quota(std::shared_ptr<const Quota> quota) {
  const std::lock_guard guard(quota_mutex_);
  quota_ = std::move(quota);
  quota_address_ = quota_.get();
}

void KeyTable::wake_queues() {
  std::uint64_t position = 0;
  do {
    const Lock shard = lock(position);
    shard.wake_queues();
    position = shard.next_shard();
  } while (position != 0);
}

}  // namespace penstock::limit
