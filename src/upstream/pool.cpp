#include "penstock/upstream/pool.hpp"

#include <algorithm>
#include <utility>

#include "endpoint_pool.hpp"

namespace penstock::upstream {
namespace {

// For one request. These retries add no load, so they take nothing from the budget.
constexpr std::uint8_t most_refusals = 5;
constexpr std::uint8_t most_connect_timeouts = 3;

}  // namespace

Pool::~Pool() {
  close_endpoints();
}

void Pool::configure(std::shared_ptr<Target> target, const config::Limits& limits) {
  // Lowering the limit for clients must not start to refuse the upstream's answers.
  const std::uint64_t header_size = std::max(limits.header_size, config::Limits{}.header_size);
  if (target != target_ || header_size != header_size_) {
    close_endpoints();
    target_ = std::move(target);
    header_size_ = header_size;
    endpoints_.assign(target_->endpoints.size(), nullptr);
  }
}

void Pool::close_endpoints() {
  for (const auto& endpoint : endpoints_) {
    if (endpoint) {
      endpoint->close();
    }
  }
}

Lease Pool::open(net::Watcher& watcher, const http::RequestHead& head) {
  retries_.note_request();
  Attempt attempt{
      .balancer = &target_->balancer,
      .repeatable = http::is_idempotent(head.method) && head.content_length <= most_held_for_retry,
      .tells_health = !(head.websocket && target_->settings.http2)};
  if (endpoints_.size() > 1) {
    attempt.choice = target_->balancer.choose(turn_, loop_.uptime());
  }
  return send(attempt, attempt.repeatable ? Reuse::any : Reuse::recent, watcher, head);
}

Lease Pool::retry(const Stream& failed, net::Watcher& watcher, const http::RequestHead& head) {
  Attempt next = failed.attempt_;
  if (!allow_retry(failed, next)) {
    return nullptr;
  }
  next.setbacks.last = next.choice.endpoint;
  if (std::exchange(next.balancer, &target_->balancer) != &target_->balancer) {
    // A reload has changed the endpoints.
    next.setbacks = {};
  }
  const auto choice = target_->balancer.choose_again(next.setbacks, turn_);
  if (!choice) {
    return nullptr;
  }
  next.choice = *choice;
  // What has ended one connection may have ended the others to that endpoint.
  return send(next, choice->endpoint == next.setbacks.last ? Reuse::never : Reuse::recent, watcher,
              head);
}

bool Pool::allow_retry(const Stream& failed, Attempt& next) {
  const Failure failure = failed.failure();
  switch (failure.kind) {
    case Failure::Kind::unreachable:
      next.setbacks.unreachable.set(next.choice.endpoint);
      return failure.problem.status != 504 || ++next.connect_timeouts < most_connect_timeouts;
    case Failure::Kind::refused:
      return ++next.refusals <= most_refusals;
    case Failure::Kind::unanswered:
      // An ejected endpoint gets no more requests, so all that it had in flight can be afforded.
      return std::exchange(next.repeatable, false) &&
             (!next.balancer->in_service(next.choice.endpoint) ||
              retries_.try_spend(loop_.uptime()));
    default:
      return false;
  }
}

Lease Pool::open_check(std::size_t endpoint, net::Watcher& watcher, const http::RequestHead& head) {
  return send({.choice = {endpoint}}, Reuse::recent, watcher, head);
}

Lease Pool::send(const Attempt& attempt, Reuse reuse, net::Watcher& watcher,
                 const http::RequestHead& head) {
  std::shared_ptr<EndpointPool>& endpoint = endpoints_[attempt.choice.endpoint];
  if (endpoint && endpoint->has_moved()) {
    std::exchange(endpoint, nullptr)->close();
  }
  if (!endpoint) {
    endpoint =
        std::make_shared<EndpointPool>(loop_, target_, attempt.choice.endpoint, header_size_);
  }
  return endpoint->open(attempt, reuse, watcher, head);
}

void Pools::configure(const Targets& targets, const config::Limits& limits) {
  auto old = std::exchange(pools_, {});
  for (const std::shared_ptr<Target>& target : targets) {
    const std::string& name = target->settings.name;
    pools_.insert(old.extract(name));
    pools_.try_emplace(name, loop_).first->second.configure(target, limits);
  }
  unnamed_ = search("");
}

Pool* Pools::search(std::string_view name) {
  const auto found = pools_.find(name);
  return found == pools_.end() ? nullptr : &found->second;
}

}  // namespace penstock::upstream
