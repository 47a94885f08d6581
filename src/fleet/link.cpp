#include "link.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>
#include <sodium/randombytes.h>

#include "penstock/telemetry/log.hpp"

namespace penstock::fleet {
namespace {

using namespace std::chrono_literals;

constexpr base::Duration roll_period = 1s;
// After an outage the other instances need a moment to show up again.
constexpr int rolls_to_believe_fewer = 3;
// A store that fails again within this time was not back.
constexpr base::Duration convalescence = 1500ms;
// The keys for which a worker remembers what it spent in an outage.
constexpr std::size_t most_arrears = 131072;
constexpr int renewals_per_lease = 3;

template <typename Value>
Value random_value() {
  Value value;
  randombytes_buf(&value, sizeof value);
  return value;
}

}  // namespace

Link::Link(net::Loop& loop, std::shared_ptr<Fleet> fleet, const Timing& timing,
           std::int64_t instances)
    : loop_(loop),
      fleet_(std::move(fleet)),
      timing_(timing),
      caller_(random_value<std::uint64_t>()),
      secret_(random_value<base::KeyedHash::Secret>()),
      hash_(secret_),
      instances_(instances),
      client_(loop, fleet_->deployment(), [this](const redis::Change& change) {
        if (!change.available) {
          note_failure(change.cause);
        }
      }) {
  const std::size_t groups = client_.slots_matter() ? cluster_groups : 1;
  for (std::size_t group = 0; group < groups; ++group) {
    lanes_.emplace_back(*this, group, most_arrears / groups);
  }
  call_roll();
}

limit::SharedStack::Handle Link::open(base::Waker* waker) {
  if (spare_.empty()) {
    spare_.push_back(&dockets_.emplace_back(*this));
  }
  Docket* const docket = spare_.back();
  spare_.pop_back();
  docket->open(++last_ticket_, waker);
  return limit::SharedStack::Handle(docket);
}

void Link::on_reload() {
  verdicts_.clear();
  wake_all();
}

void Link::examine(const limit::Demand& demand, const Fingerprint& print, limit::Examination what,
                   OnReport on_report) {
  Examiner& examiner = examiners_.emplace_back();
  examiner.on_report = std::move(on_report);
  if (state_ != State::joined || !lane_of(digest(print)).is_up()) {
    examiner.on_silence();
    return;
  }
  tell(print, {.kind = what == limit::Examination::reset ? Order::Kind::reset : Order::Kind::show,
               .binding = demand.binding,
               .quota = *demand.quota,
               .cost = demand.cost,
               .asker = &examiner,
               .asked = uptime()});
}

void Link::Examiner::on_answers(std::span<const Answer> answers, base::Instant store_time,
                                base::Instant now) {
  const Answer answer = answers.front().localised(store_time, now);
  report = {answer.verdict(), std::max<base::Duration>(answer.reading.banned_until - now, 0ms),
            answer.waiters};
  is_done = true;
}

void Link::deliver_reports() {
  while (!examiners_.empty() && examiners_.front().is_done) {
    examiners_.front().on_report(examiners_.front().report);
    examiners_.pop_front();
  }
}

void Link::tend() {
  deliver_reports();
  if (!calling_roll_ && uptime() >= next_roll_) {
    call_roll();
  }
  if (state_ == State::joined) {
    renew_due_leases();
    for (Lane& lane : lanes_) {
      lane.tend();
    }
  }
  report_health();
}

bool Link::is_quiet() const {
  return !is_starting() && examiners_.empty() && std::ranges::all_of(lanes_, &Lane::is_quiet);
}

bool Link::is_finished() const {
  const bool is_given_up =
      retired_at_ && uptime() - *retired_at_ > limit::KeyStore::removed_table_life;
  return spare_.size() == dockets_.size() && !flush_is_posted_ && (is_quiet() || is_given_up);
}

// The digest is made anew, since the secret may have become known since the charge.
void Link::tell(const Fingerprint& print, Order order) {
  order.digest = digest(print);
  verdicts_.forget(order.digest);
  lane_of(order.digest).push(order);
}

void Link::flush_soon() {
  if (!std::exchange(flush_is_posted_, true)) {
    loop_.post([this] {
      flush_is_posted_ = false;
      for (Lane& lane : lanes_) {
        lane.flush();
      }
    });
  }
}

void Link::note_failure(std::string_view cause) {
  troubled_at_ = uptime();
  if (!cause.empty()) {
    cause_ = cause;
  }
}

void Link::report_health() {
  if (!troubled_at_) {
    return;
  }
  if (!std::exchange(outage_is_noted_, true)) {
    fleet_->note_outage(cause_.empty() ? "it does not answer" : cause_);
  }
  if (!std::ranges::all_of(lanes_, &Lane::is_up)) {
    troubled_at_ = uptime();
  } else if (uptime() - *troubled_at_ >= convalescence) {
    troubled_at_.reset();
    cause_.clear();
    outage_is_noted_ = false;
    fleet_->note_recovery();
  }
}

void Link::call_roll() {
  static const redis::Script script(
#include "embedded/roll_call.lua.inc"
  );
  static const std::string instance = fmt::format("{:016x}", random_value<std::uint64_t>());
  const std::string prefix = group_prefix(settings().prefix, 0);
  const std::string secret_key = prefix + "secret";
  const std::string instances_key = prefix + "instances";
  const std::array<std::string_view, 2> keys{secret_key, instances_key};
  const std::array<std::string_view, 2> arguments{
      std::string_view(reinterpret_cast<const char*>(secret_.data()), secret_.size()), instance};
  calling_roll_ = client_.call(lanes_.front().slot(), script, keys, arguments,
                               [this](const redis::Result& result) { on_roll(result); });
  if (!calling_roll_) {
    on_roll_missed("");
  }
}

void Link::on_roll(const redis::Result& result) {
  calling_roll_ = false;
  const std::string_view secret = result.reply[0].text();
  const std::int64_t count = result.reply[1].integer();
  if (secret.size() != secret_.size() || count < 1) {
    on_roll_missed(result.reply.text());
    return;
  }
  if (state_ == State::joined && result.reply[2].integer() == 1) {
    telemetry::warn("the store has lost its data, so shared counts and bans start afresh");
  }
  next_roll_ = uptime() + roll_period;
  std::ranges::copy(secret, reinterpret_cast<char*>(secret_.data()));
  hash_ = base::KeyedHash(secret_);
  rolls_with_fewer_ = count < instances_ ? rolls_with_fewer_ + 1 : 0;
  if (rolls_with_fewer_ == 0 || rolls_with_fewer_ >= rolls_to_believe_fewer) {
    instances_ = count;
    fleet_->note_instances(count);
  }
  if (std::exchange(state_, State::joined) == State::starting) {
    wake_all();
  }
}

void Link::on_roll_missed(std::string_view cause) {
  rolls_with_fewer_ = 0;
  note_failure(cause);
  if (is_starting()) {
    state_ = State::alone;
    instances_ = std::max(instances_, fleet_->assumed_instances());
    for (Lane& lane : lanes_) {
      lane.fail(cause);
    }
    wake_all();
  }
}

void Link::wake(std::uint64_t ticket) {
  if (const auto found = sleepers_.find(ticket); found != sleepers_.end()) {
    found->rouse();
  }
}

void Link::wake_all() {
  for (Docket& docket : sleepers_) {
    docket.rouse();
  }
}

void Link::add_holder(Docket& docket) {
  docket.renew_at = now() + timing_.lease / renewals_per_lease;
  holders_.push_back(docket);
}

void Link::renew_due_leases() {
  const base::Instant time = now();
  while (!holders_.empty() && holders_.front().renew_at <= time) {
    Docket& docket = holders_.front();
    holders_.pop_front();
    if (docket.renew_leases(nullptr)) {
      add_holder(docket);
    }
  }
}

void Link::renew_leases(const Lane& lane) {
  for (Docket& docket : holders_) {
    docket.renew_leases(&lane);
  }
}

}  // namespace penstock::fleet
