#include "endpoint_pool.hpp"

#include <algorithm>

#include "http1_connection.hpp"
#include "http2_connection.hpp"

namespace penstock::upstream {
namespace {

constexpr std::size_t most_idle = 1024;
// Common servers close a connection after two to five idle seconds.
constexpr base::Duration recently = std::chrono::seconds(1);

std::uint32_t resolver_version(const Endpoint& endpoint) {
  return endpoint.resolver ? endpoint.resolver->version() : 0;
}

}  // namespace

EndpointPool::EndpointPool(net::Loop& loop, std::shared_ptr<Target> target, std::size_t endpoint,
                           std::uint64_t header_size)
    : loop_(loop),
      target_(std::move(target)),
      endpoint_(target_->endpoints[endpoint]),
      header_size_(header_size),
      resolver_version_(resolver_version(endpoint_)) {}

EndpointPool::~EndpointPool() = default;

bool EndpointPool::has_moved() const {
  return resolver_version_ != resolver_version(endpoint_);
}

void EndpointPool::close() {
  closed_ = true;
  idle_.clear();
  multiplexed_.clear();
  requests_ = {};
}

Lease EndpointPool::open(const Attempt& attempt, Reuse reuse, net::Watcher& watcher,
                         const http::RequestHead& head) {
  Lease stream(settings().http2 && !head.websocket ? requests_.take(shared_from_this()).release()
                                                   : http1_stream(reuse));
  stream->begin(attempt);
  stream->start(watcher, head);
  return stream;
}

Stream* EndpointPool::http1_stream(Reuse reuse) {
  std::unique_ptr<Http1Connection> connection;
  if (!idle_.empty()) {
    // One that is passed over is closed, so that the pool never outgrows the load.
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!connection || reuse == Reuse::never || !connection->is_quiet() ||
      (reuse == Reuse::recent && connection->idle_time() >= recently)) {
    connection = std::make_unique<Http1Connection>(shared_from_this());
  }
  return connection.release();
}

void EndpointPool::take_back(std::unique_ptr<Http1Connection> connection) {
  if (!closed_ && idle_.size() < most_idle) {
    idle_.push_back(std::move(connection));
  }
}

void EndpointPool::discard_idle(const Http1Connection& connection) {
  idle_.erase(std::ranges::find(idle_, &connection, &std::unique_ptr<Http1Connection>::get));
}

// The oldest are filled first, so that those which a burst has left over become idle.
std::shared_ptr<Http2Connection> EndpointPool::http2_connection() {
  const auto found = std::ranges::find_if(multiplexed_, &Http2Connection::has_room);
  if (found != multiplexed_.end()) {
    return *found;
  }
  auto connection =
      multiplexed_.emplace_back(std::make_shared<Http2Connection>(shared_from_this()));
  connection->dial();
  return connection;
}

void EndpointPool::take_back(std::unique_ptr<Http2Request> request) {
  if (!closed_) {
    requests_.give(std::move(request));
  }
}

void EndpointPool::discard(const Http2Connection& connection) {
  std::erase_if(multiplexed_, [&](const auto& each) { return each.get() == &connection; });
}

}  // namespace penstock::upstream
