#include "penstock/limit/mirror.hpp"

#include <algorithm>

#include "account.hpp"

namespace penstock::limit {
namespace {

// Keeps a tally's log small.
constexpr std::int64_t tally_segments = 10;

}  // namespace

void mirror(KeyStore& store, Claim& claim, const Reading& reading, base::Instant now) {
  Account account(claim, now);
  if (const std::size_t needed = account.places_needed();
      needed == 0 || store.try_take_places(needed)) {
    store.add_places(account.overwrite(reading) - static_cast<std::ptrdiff_t>(needed));
  }
}

Verdict amend_mirror(KeyStore& store, Claim claim, std::int64_t cost, base::Instant now) {
  // The store keeps what is pending.
  claim.charge = Claim::Charge::final;
  Account account(claim, now);
  account.settle(cost);
  store.add_places(account.close(false));
  return claim.verdict;
}

Tally::Tally(const Quota& quota, std::int64_t instances, base::Instant now)
    : quota_(quota), state_{now} {
  if (quota.has_bucket()) {
    // Only its share of the refill pays for this instance's charges.
    quota_.interval = std::min(quota.interval * instances, max_interval);
  } else if (quota.has_log()) {
    quota_.strategy = Strategy::segmented_window;
    quota_.segments = tally_segments;
    log_ = std::make_unique<Log>();
  }
}

Tally::Tally(Tally&&) noexcept = default;
Tally& Tally::operator=(Tally&&) noexcept = default;
Tally::~Tally() = default;

void Tally::add(std::int64_t cost, base::Instant charged_at, base::Instant now) {
  state_ = advance(quota_, state_, now, log_.get());
  if (cost < 0) {
    refund(quota_, state_, -cost, charged_at, log_.get());
  } else {
    spend(quota_, state_, cost, log_.get());
  }
}

std::int64_t Tally::total(base::Instant now) const {
  return load(quota_, advance(quota_, state_, now, log_.get()));
}

}  // namespace penstock::limit
