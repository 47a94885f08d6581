#include "lane.hpp"

#include <algorithm>
#include <utility>

#include "link.hpp"
#include "penstock/telemetry/log.hpp"

namespace penstock::fleet {
namespace {

using base::Duration;

// Keeps one call from holding up the store's other clients for more than a few milliseconds.
constexpr std::size_t batch_size = 512;
constexpr std::size_t most_in_backlog = 32768;
// How much faster than ours the store's clock may run.
constexpr int drift_divisor = 1000;

void warn_of_loss() {
  static telemetry::Throttle throttle(std::chrono::minutes(1));
  if (throttle.allows()) {
    telemetry::warn("too much is waiting to be written to the store; some charges stay unshared");
  }
}

bool is_awaited(const Order& order) {
  return order.asker->awaits(order.ticket);
}

bool changes_count(const Order& order) {
  return order.kind == Order::Kind::settle && order.cost != 0;
}

}  // namespace

Lane::Lane(Link& link, std::size_t group, std::size_t most_arrears)
    : link_(link),
      slot_(redis::slot_of(group_prefix("", group))),
      call_(group_prefix(link.settings().prefix, group), link.caller()),
      most_arrears_(most_arrears) {}

void Lane::push(const Order& order) {
  if (!order.is_question() && backlog().size() >= most_in_backlog) {
    warn_of_loss();
    return;
  }
  pending_.push_back(order);
  if (health_ != Health::down) {
    link_.flush_soon();
  }
}

void Lane::owe(const Fingerprint& print, const limit::Claim& claim, base::Instant now) {
  if (amend_debt(print, claim.cost, now, now)) {
    return;
  }
  if (arrears_.size() >= most_arrears_) {
    warn_of_loss();
    return;
  }
  Debt debt{*claim.quota, limit::Tally(*claim.quota, link_.instances(), now)};
  debt.tally.add(claim.cost, now, now);
  arrears_.emplace(print, std::move(debt));
}

bool Lane::amend_debt(const Fingerprint& print, std::int64_t change, base::Instant charged_at,
                      base::Instant now) {
  const auto found = arrears_.find(print);
  if (found != arrears_.end()) {
    found->second.tally.add(change, charged_at, now);
  }
  return found != arrears_.end();
}

void Lane::write_back() {
  const bool was_unlimited = link_.settings().on_failure == config::Store::OnFailure::allow;
  for (std::size_t count = backlog().size(); count < batch_size && !arrears_.empty(); ++count) {
    const auto node = arrears_.extract(arrears_.begin());
    const Debt& debt = node.mapped();
    const std::int64_t total = debt.tally.total(link_.now());
    // Those who were let through are not to be left in debt for it.
    const std::int64_t cost = was_unlimited ? std::min(total, capacity(debt.quota)) : total;
    if (cost != 0) {
      link_.tell(node.key(), {.quota = debt.quota, .cost = cost});
    }
  }
}

void Lane::flush() {
  if (calling_ || health_ == Health::down) {
    return;
  }
  write_back();
  if (health_ == Health::catching_up && arrears_.empty() && backlog().size() <= batch_size) {
    health_ = Health::up;
    link_.renew_leases(*this);
  }
  if (sent_.empty()) {
    take_batch();
  }
  if (!sent_.empty()) {
    send();
  } else if (!arrears_.empty()) {
    link_.flush_soon();
  }
}

void Lane::tend() {
  if (calling_) {
    return;
  }
  if (!link_.client().available(slot_)) {
    fail("");
  } else if (health_ == Health::down) {
    send();
  } else {
    flush();
  }
}

void Lane::take_batch() {
  ++batch_number_;
  for (const Order& order : backlog()) {
    if (sent_.size() >= batch_size && sent_.back().last) {
      break;
    }
    ++first_pending_;
    if (!order.is_question() || is_awaited(order)) {
      sent_.push_back(order);
    }
  }
  if (first_pending_ * 2 >= pending_.size()) {
    pending_.erase(pending_.begin(), pending_.begin() + static_cast<std::ptrdiff_t>(
                                                            std::exchange(first_pending_, 0)));
  }
  // A store that answers, but cannot keep up, must not hold requests for longer than a dead one.
  const std::size_t waiting = pending_.size();
  drop_questions(pending_, first_pending_, link_.uptime() - link_.settings().timeout);
  if (pending_.size() < waiting) {
    link_.note_failure("it cannot keep up");
  }
}

void Lane::send() {
  sent_at_ = link_.uptime();
  const Timing& timing = link_.timing();
  call_.write({.given_time = timing.clock ? timing.clock() : base::Instant(),
               .too_late = timing.clock ? base::Instant() : too_late(),
               .receipt = std::ranges::any_of(sent_, changes_count) ? batch_number_ : 0,
               .lease = timing.lease},
              sent_);
  calling_ = link_.client().call(slot_, Call::script(), call_.keys(), call_.arguments(),
                                 [this](const redis::Result& result) { on_result(result); });
  if (!calling_) {
    drop_questions(sent_, 0);
    fail("");
  }
}

// A store that was stalled must not run a call that has timed out: its requests have been decided
// here, and will be written back.
base::Instant Lane::too_late() const {
  if (!sighting_) {
    return {};
  }
  const Duration passed = sent_at_ - sighting_->uptime;
  return sighting_->store_time + passed + passed / drift_divisor + link_.settings().timeout +
         Duration(2);
}

void Lane::on_result(const redis::Result& result) {
  calling_ = false;
  const redis::Reply& reply = result.reply;
  if (reply.kind() == redis::Reply::Kind::array) {
    sighting_ = {base::Instant(Duration(reply[0].integer())), sent_at_};
  }
  // Nothing ran, and yet the answer came in time. So it was this process that was held up before it
  // could send, or the store's clock has stepped.
  const bool is_late = reply.size() == 1;
  if (!std::exchange(was_late_, is_late) && is_late) {
    send();
    return;
  }
  const bool is_answered = outcome_.read(reply, sent_);
  link_.fleet().note_call(is_answered, outcome_.answers.size());
  if (!is_answered) {
    drop_questions(sent_, 0);
    fail(is_late ? "it is slower than store.timeout" : reply.text());
    return;
  }
  if (health_ == Health::down) {
    health_ = Health::catching_up;
  }
  deliver_answers();
  sent_.clear();
  for (const std::uint64_t ticket : outcome_.woken) {
    link_.wake(ticket);
  }
  if (!is_up() || !is_quiet()) {
    link_.flush_soon();
  }
}

void Lane::deliver_answers() {
  const base::Instant now = link_.now();
  std::span<const Answer> answers = outcome_.answers;
  std::size_t height = 0;
  for (const Order& order : sent_) {
    height += order.is_question() ? 1 : 0;
    if (height == 0 || !order.last) {
      continue;
    }
    if (is_awaited(order)) {
      order.asker->on_answers(answers.first(height), outcome_.time, now);
    } else {
      give_back({&order + 1 - height, height}, answers);
    }
    answers = answers.subspan(std::exchange(height, 0));
  }
}

// For a request that ended while its question was under way.
void Lane::give_back(std::span<const Order> question, std::span<const Answer> answers) {
  for (std::size_t i = 0; i < question.size(); ++i) {
    Order order = question[i];
    order.last = true;
    if (answers[i].standing == Answer::Standing::charged) {
      order.kind = Order::Kind::settle;
      order.cost = order.quota.strategy == limit::Strategy::concurrency ? 0 : -order.cost;
      order.since = outcome_.time;
      push(order);
    } else if (answers[i].standing == Answer::Standing::waits) {
      order.kind = Order::Kind::leave;
      push(order);
    }
  }
}

void Lane::fail(std::string_view cause) {
  health_ = Health::down;
  drop_questions(pending_, first_pending_);
  link_.note_failure(cause);
}

// Their requests go on without the store.
void Lane::drop_questions(std::vector<Order>& orders, std::size_t from, Duration asked_before) {
  const auto drops = [&](const Order& order) {
    const bool is_overdue = order.is_question() && order.asked < asked_before;
    if (is_overdue && is_awaited(order)) {
      order.asker->on_silence();
    }
    return is_overdue;
  };
  orders.erase(
      std::remove_if(orders.begin() + static_cast<std::ptrdiff_t>(from), orders.end(), drops),
      orders.end());
}

}  // namespace penstock::fleet
