#include "peak_meter.hpp"

#include <algorithm>
#include <span>

#include "penstock/base/units.hpp"

namespace penstock::simulate {
namespace {

using limit::Strategy;

// A moving interval is followed in so many slices. That bounds a key's memory, and overstates a
// steady rate by one slice at most.
constexpr std::int64_t slices = 100;
constexpr std::size_t batch_size = 128;

std::string unit_of(const limit::Quota& quota) {
  if (quota.strategy == Strategy::concurrency) {
    return "at once";
  }
  return "per " + (quota.monthly ? "month" : base::format_duration(quota.interval));
}

std::vector<Peaks::Band> bands_of(std::span<const std::int64_t> sorted) {
  std::vector<Peaks::Band> bands;
  for (std::int64_t from = 1, to = 1; !sorted.empty();) {
    const auto keys =
        static_cast<std::size_t>(std::ranges::upper_bound(sorted, to) - sorted.begin());
    sorted = sorted.subspan(keys);
    bands.push_back({from, to, keys});
    from = to + 1;
    to = bands.size() % 3 == 2 ? to / 2 * 5 : to * 2;
  }
  return bands;
}

}  // namespace

void PeakMeter::add(std::uint64_t key, base::Instant now, const config::SampleResponse& response) {
  samples_.push_back({key, now, response.status, response.takes});
  if (samples_.size() == batch_size) {
    take_samples();
  }
}

void PeakMeter::take_samples() {
  // An insertion may move all keys, so the pointers are taken afterwards.
  for (const Sample& sample : samples_) {
    keys_.try_emplace(sample.digest);
  }
  for (Sample& sample : samples_) {
    sample.key = &keys_[sample.digest];
    __builtin_prefetch(sample.key->shares.data());
  }
  for (const Sample& sample : samples_) {
    measure(sample);
  }
  samples_.clear();
}

void PeakMeter::measure(const Sample& sample) const {
  const limit::Quota& quota = rule_->quota;
  const base::Instant now = sample.time;
  const auto status = static_cast<std::size_t>(sample.status);
  const auto& counted = rule_->count_status;
  const bool is_given_back =
      counted && status != 0 && (status >= counted->size() || !counted->test(status));
  // A charge that is given back still has to fit on entry.
  const std::int64_t kept = is_given_back ? 0 : rule_->cost.amount;
  Key& known = *sample.key;
  std::int64_t load = 0;
  if (quota.strategy == Strategy::fixed_window || quota.strategy == Strategy::sliding_window) {
    known.state = limit::advance(quota, known.state, now);
    load = limit::load(quota, known.state);
    limit::spend(quota, known.state, kept);
  } else {
    load = add_share(known, now, {lasts_until(sample), kept});
  }
  known.peak = std::max(known.peak, load + rule_->cost.amount);
}

// A bucket that holds what a key spends in any one interval never runs dry.
base::Instant PeakMeter::lasts_until(const Sample& sample) const {
  const limit::Quota& quota = rule_->quota;
  const base::Instant now = sample.time;
  if (quota.strategy == Strategy::concurrency) {
    return now + sample.takes;
  }
  if (quota.strategy == Strategy::segmented_window &&
      quota.interval % quota.segments == base::Duration::zero()) {
    return now - now.time_since_epoch() % (quota.interval / quota.segments) + quota.interval;
  }
  const base::Duration slice = std::max(quota.interval / slices, base::Duration(1));
  const base::Duration to_slice_end = (slice - now.time_since_epoch() % slice) % slice;
  return now + to_slice_end + quota.interval;
}

// Returns the load before it.
std::int64_t PeakMeter::add_share(Key& key, base::Instant now, Share share) {
  std::vector<Share>& shares = key.shares;
  auto live = shares.begin();
  for (; live != shares.end() && live->until <= now; ++live) {
    key.state.used -= live->cost;
  }
  shares.erase(shares.begin(), live);
  const auto place = std::ranges::lower_bound(shares, share.until, {}, &Share::until);
  if (place != shares.end() && place->until == share.until) {
    place->cost += share.cost;
  } else {
    shares.insert(place, share);
  }
  key.state.used += share.cost;
  return key.state.used - share.cost;
}

std::optional<Peaks> PeakMeter::peaks() {
  take_samples();
  if (keys_.empty()) {
    return std::nullopt;
  }
  std::vector<std::int64_t> sorted;
  sorted.reserve(keys_.size());
  for (const auto& [digest, key] : keys_) {
    sorted.push_back(key.peak);
  }
  std::ranges::sort(sorted);
  const auto sparing = [&](std::size_t thousandths) {
    return sorted[(sorted.size() * thousandths + 999) / 1000 - 1];
  };
  const auto over = sorted.end() - std::ranges::upper_bound(sorted, rule_->quota.limit);
  return Peaks{.limit = rule_->quota.limit,
               .unit = unit_of(rule_->quota),
               .keys = sorted.size(),
               .keys_over_limit = static_cast<std::uint64_t>(over),
               .p50 = sparing(500),
               .p90 = sparing(900),
               .p99 = sparing(990),
               .p999 = sparing(999),
               .max = sorted.back(),
               .bands = bands_of(sorted)};
}

}  // namespace penstock::simulate
