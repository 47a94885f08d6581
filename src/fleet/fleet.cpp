#include "penstock/fleet/fleet.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "link.hpp"
#include "penstock/base/text.hpp"
#include "penstock/telemetry/log.hpp"

namespace penstock::fleet {
namespace {

constexpr base::Duration tending_period{100};
constexpr base::Duration longest_farewell{1000};

std::string_view consequence(config::Store::OnFailure choice) {
  switch (choice) {
    case config::Store::OnFailure::allow:
      return "shared limits admit every request";
    case config::Store::OnFailure::deny:
      return "shared limits refuse every request";
    default:
      return "this instance spends its share of each limit";
  }
}

}  // namespace

Fleet::Fleet(config::Store settings)
    : settings_(std::move(settings)), deployment_(redis::make_deployment(settings_)) {}

Figures Fleet::figures() const {
  const std::lock_guard lock(mutex_);
  return {workers_cut_off_ == 0, instances_, calls_, failures_, decisions_};
}

void Fleet::note_call(bool answered, std::size_t decisions) {
  ++calls_;
  if (answered) {
    decisions_ += decisions;
  } else {
    ++failures_;
  }
}

void Fleet::note_outage(std::string_view cause) {
  const std::lock_guard lock(mutex_);
  if (workers_cut_off_++ == 0) {
    telemetry::warn(fmt::format("the store is unavailable ({}); until it is back, {}",
                                base::printable(cause), consequence(settings_.on_failure)));
  }
}

void Fleet::note_recovery() {
  const std::lock_guard lock(mutex_);
  if (--workers_cut_off_ == 0) {
    telemetry::info("the store is back, and limits are shared again");
  }
}

void Fleet::note_instances(std::int64_t count) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(instances_, count) != count) {
    telemetry::info(fmt::format("the store is used by {}", base::counted(count, "instance")));
  }
}

Member::Member(net::Loop& loop, Timing timing)
    : loop_(loop), timing_(std::move(timing)), tend_(loop, [this] { tend(); }) {}

Member::~Member() = default;

limit::SharedStore* Member::join(const std::shared_ptr<Fleet>& fleet) {
  if (link_ && link_->is_of(fleet.get())) {
    link_->on_reload();
    return link_.get();
  }
  const std::int64_t instances = link_ ? link_->instances() : 1;
  if (link_) {
    link_->retire();
    retired_.push_back(std::move(link_));
  }
  if (fleet) {
    link_ = std::make_unique<Link>(loop_, fleet, timing_, instances);
    tend_.ring_every(tending_period);
  }
  return link_.get();
}

void Member::examine(const limit::Demand& demand, std::string_view name, std::string_view key,
                     limit::Examination what, OnReport on_report) {
  if (link_) {
    link_->examine(demand, fingerprint(name, key), what, std::move(on_report));
  } else {
    on_report(std::nullopt);
  }
}

bool Member::is_quiet() const {
  return (!link_ || link_->is_quiet()) &&
         std::ranges::all_of(retired_, [](const auto& link) { return link->is_quiet(); });
}

void Member::await_quiet(std::function<void()> on_done) {
  on_quiet_ = std::move(on_done);
  quiet_due_ = loop_.uptime() + longest_farewell;
  // The last request may still be ending, further up the stack.
  loop_.post([this] { check_quiet(); });
}

void Member::check_quiet() {
  if (on_quiet_ && (is_quiet() || loop_.uptime() >= quiet_due_)) {
    std::exchange(on_quiet_, nullptr)();
  }
}

void Member::tend() {
  std::erase_if(retired_, [](const auto& link) { return link->is_finished(); });
  for (const auto& link : retired_) {
    link->tend();
  }
  if (link_) {
    link_->tend();
  }
  check_quiet();
}

}  // namespace penstock::fleet
