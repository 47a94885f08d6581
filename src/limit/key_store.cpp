#include "penstock/limit/key_store.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_map>

#include <boost/container/static_vector.hpp>
#include <fmt/core.h>

#include "eviction.hpp"
#include "key_table.hpp"
#include "penstock/base/error.hpp"

namespace penstock::limit {
namespace {

// A sweep looks at about this many slots, and counts each shard as a few more.
constexpr std::size_t slots_per_sweep = 65536;
constexpr std::size_t slots_per_shard_visit = 16;
// How fast the store shrinks to a `max_keys` that a reload has lowered.
constexpr std::uint64_t evictions_per_sweep = 2048;
// Tables are ranked anew so often that each eviction pays for looking at this many.
constexpr std::size_t tables_ranked_per_eviction = 16;
// A table with under an eighth of all places loses none for the sake of a larger one.
constexpr std::size_t least_share_divisor = 8;
// An eviction gives up after this many tables whose keys are all in flight.
constexpr std::size_t most_tables_tried = 8;

bool try_add(std::atomic<std::size_t>& counter, std::size_t count, std::size_t bound) {
  for (std::size_t value = counter; value + count <= bound;) {
    if (counter.compare_exchange_weak(value, value + count)) {
      return true;
    }
  }
  return false;
}

std::unordered_map<std::string_view, std::size_t> index_by_name(
    const std::vector<TableSpec>& specs) {
  std::unordered_map<std::string_view, std::size_t> index(specs.size());
  for (const TableSpec& spec : specs) {
    if (!index.emplace(spec.name, index.size()).second) {
      throw base::Error(fmt::format("two rules are named '{}'", spec.name));
    }
  }
  return index;
}

bool counts_alike(const TableSpec& a, const TableSpec& b) {
  return a.quota.strategy == b.quota.strategy && a.key_shape == b.key_shape;
}

}  // namespace

std::size_t most_places(const Quota& quota) {
  const std::int64_t entries =
      quota.strategy == Strategy::sliding_log ? quota.limit : std::min(quota.limit, quota.segments);
  return 1 + (quota.has_log() ? Annex::places_per_log + entries : 0);
}

KeyStore::Adoption KeyStore::adopt(std::vector<TableSpec> specs, Bounds bounds, base::Instant now) {
  const auto index = index_by_name(specs);
  Adoption adoption;
  adoption.tables.resize(specs.size());
  std::vector<Member> members;
  members.reserve(specs.size());

  const std::lock_guard upkeep(upkeep_mutex_);
  for (const Member& old : members_) {
    const auto heir = index.find(old.spec.name);
    if (heir == index.end() || old.expired(now)) {
      members.push_back({old.spec, old.table, old.expires.value_or(now + removed_table_life)});
      lost_a_rule_ = true;
    } else if (counts_alike(old.spec, specs[heir->second])) {
      adoption.tables[heir->second] = old.table;
    } else {
      members.push_back({old.spec, old.table, base::Instant::min()});
      adoption.restarted.push_back(old.spec.name);
      lost_a_rule_ = true;
    }
  }
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (!adoption.tables[i]) {
      adoption.tables[i] = std::make_shared<KeyTable>();
    }
    auto quota = adoption.tables[i]->quota();
    adoption.quotas.push_back(quota && *quota == specs[i].quota
                                  ? std::move(quota)
                                  : std::make_shared<const Quota>(specs[i].quota));
    members.push_back({std::move(specs[i]), adoption.tables[i], std::nullopt});
  }

  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (KeyTable& table = *adoption.tables[i]; !table.has_quota(adoption.quotas[i].get())) {
      const std::shared_ptr<const Quota> old = table.quota();
      table.set_quota(adoption.quotas[i]);
      if (waiters_ != 0 || (old && Queue::is_offered(*old))) {
        table.wake_queues();
      }
    }
  }
  const std::lock_guard eviction(eviction_mutex_);
  members_.swap(members);
  ranking_.clear();
  max_keys_ = bounds.max_keys;
  max_waiters_ = bounds.max_waiters;
  return adoption;
}

std::shared_ptr<KeyTable> KeyStore::table_for(const TableSpec& spec, base::Instant expires,
                                              base::Instant now) {
  const std::lock_guard upkeep(upkeep_mutex_);
  const auto heir = std::ranges::find_if(members_, [&](const Member& member) {
    return !member.expired(now) && member.spec.name == spec.name;
  });
  if (heir != members_.end() && counts_alike(heir->spec, spec)) {
    return heir->table;
  }
  lost_a_rule_ = true;
  if (heir != members_.end()) {
    return nullptr;
  }
  auto table = std::make_shared<KeyTable>();
  table->set_quota(std::make_shared<const Quota>(spec.quota));
  const std::lock_guard eviction(eviction_mutex_);
  members_.push_back({spec, table, expires});
  return table;
}

void KeyStore::sweep(base::Instant now) {
  const std::lock_guard upkeep(upkeep_mutex_);
  std::size_t members_left = members_.size();
  for (std::size_t work = 0; work < slots_per_sweep && members_left != 0;) {
    sweep_member_ %= members_.size();
    const Member& member = members_[sweep_member_];
    {
      KeyTable::Lock shard = member.table->lock(sweep_position_);
      const Quota& quota = member.spec.quota;
      work += shard.slots().length() + slots_per_shard_visit;
      size_ -= member.expired(now) ? shard.drop_all_but_those_in_flight(quota)
                                   : shard.drop_idle(quota, now);
      shard.shrink();
      sweep_position_ = shard.next_shard();
    }
    if (sweep_position_ == 0) {
      leave_swept_member(now);
      --members_left;
    }
  }

  // Multiples of the golden ratio spread evenly over the keys.
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  for (std::uint64_t i = 0; i < evictions_per_sweep && size_ > max_keys_; ++i) {
    const std::size_t freed = evict(size_ * golden_ratio, now);
    if (freed == 0) {
      break;
    }
    size_ -= freed;
  }
}

// A table that an old policy still holds may yet get keys, so it stays a member until that is gone.
void KeyStore::leave_swept_member(base::Instant now) {
  Member& member = members_[sweep_member_];
  if (!member.expired(now) || member.table.use_count() != 1 || member.table->size() != 0) {
    ++sweep_member_;
    return;
  }
  const std::lock_guard eviction(eviction_mutex_);
  std::swap(member, members_.back());
  members_.pop_back();
  ranking_.clear();
}

bool KeyStore::try_take_places(std::size_t count) {
  return try_add(size_, count, max_keys_);
}

bool KeyStore::try_add_waiter(Waiter& waiter, base::Instant now) {
  if (!try_add(waiters_, 1, max_waiters_)) {
    return false;
  }
  waiter.number = next_waiter_number_++;
  waiter.arrived = now;
  return true;
}

void KeyStore::take_place_by_eviction(std::uint64_t key, base::Instant now) {
  // With no key to evict, `max_keys` is less than the requests under way need at once. They get
  // their places, and a later sweep restores the bound.
  if (!try_take_places(1)) {
    add_places(1 - static_cast<std::ptrdiff_t>(evict(key, now)));
  }
}

// Returns how many places the evicted key had, and leaves them taken. Zero if no key may go.
std::size_t KeyStore::evict(std::uint64_t near, base::Instant now) {
  boost::container::static_vector<const KeyTable*, most_tables_tried> tried;
  while (tried.size() < most_tables_tried) {
    const auto table =
        tried.empty() ? fullest_table() : fullest_table_except({tried.data(), tried.size()});
    if (!table) {
      break;
    }
    Eviction eviction = evict_one(*table, near, now, Exhausted::stay);
    if (eviction.kind == Eviction::Kind::spared) {
      // A flood on another rule must not free this one's limited clients. Nor may they squeeze
      // that rule down to where it forgets everyone.
      const auto rival = fullest_table_except(std::array<const KeyTable*, 1>{table.get()});
      if (rival && rival->size() > max_keys_ / least_share_divisor) {
        eviction = evict_one(*rival, near, now, Exhausted::stay);
      }
      if (eviction.places == 0 && eviction.kind != Eviction::Kind::missed) {
        eviction = evict_one(*table, near, now, Exhausted::may_go);
      }
    }
    if (eviction.kind == Eviction::Kind::impossible) {
      tried.push_back(table.get());
    } else if (eviction.kind != Eviction::Kind::missed) {
      if (eviction.kind == Eviction::Kind::exhausted_key) {
        ++exhausted_evictions_;
      }
      return eviction.places;
    }
  }
  return 0;
}

std::shared_ptr<KeyTable> KeyStore::fullest_table_except(std::span<const KeyTable* const> tables) {
  const std::lock_guard eviction(eviction_mutex_);
  std::shared_ptr<KeyTable> fullest;
  for (const Member& member : members_) {
    if (member.table->size() > (fullest ? fullest->size() : 0) &&
        std::ranges::find(tables, member.table.get()) == tables.end()) {
      fullest = member.table;
    }
  }
  return fullest;
}

std::shared_ptr<KeyTable> KeyStore::fullest_table() {
  const std::lock_guard eviction(eviction_mutex_);
  if (ranking_.empty() ||
      ++evictions_since_ranking_ * tables_ranked_per_eviction >= members_.size()) {
    rank_tables();
  }
  if (ranking_.empty()) {
    return {};
  }
  std::pop_heap(ranking_.begin(), ranking_.end());
  auto& [size, index] = ranking_.back();
  const Member& member = members_[index];
  size = member.table->size();
  if (size > 1) {
    --size;
    std::push_heap(ranking_.begin(), ranking_.end());
  } else {
    ranking_.pop_back();
  }
  return member.table;
}

void KeyStore::rank_tables() {
  ranking_.clear();
  for (std::size_t index = 0; index < members_.size(); ++index) {
    if (const std::size_t size = members_[index].table->size(); size != 0) {
      ranking_.emplace_back(size, index);
    }
  }
  std::make_heap(ranking_.begin(), ranking_.end());
  evictions_since_ranking_ = 0;
}

}  // namespace penstock::limit
