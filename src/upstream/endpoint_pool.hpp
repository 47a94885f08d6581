#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "penstock/net/loop.hpp"
#include "penstock/net/recycler.hpp"
#include "penstock/upstream/stream.hpp"

namespace penstock::upstream {

class Http1Connection;
class Http2Connection;
class Http2Request;

inline constexpr base::Duration longest_idle = std::chrono::seconds(30);

// How much a request minds that an upstream may close an idle connection just as it is reused.
enum class Reuse : std::uint8_t {
  any,
  // It cannot be retried, so it takes only a connection that no server would yet call idle.
  recent,
  never,
};

// One thread's connections to one endpoint. Each of them keeps it alive.
class EndpointPool : public std::enable_shared_from_this<EndpointPool> {
 public:
  EndpointPool(net::Loop& loop, std::shared_ptr<Target> target, std::size_t endpoint,
               std::uint64_t header_size);
  ~EndpointPool();

  Lease open(const Attempt& attempt, Reuse reuse, net::Watcher& watcher,
             const http::RequestHead& head);
  // Whether the endpoint's name has other addresses than when this pool was made.
  bool has_moved() const;
  // Closes the idle connections now, and the others when they become idle.
  void close();

  void take_back(std::unique_ptr<Http1Connection> connection);
  void discard_idle(const Http1Connection& connection);
  // One with room for a request, or a new one.
  std::shared_ptr<Http2Connection> http2_connection();
  void take_back(std::unique_ptr<Http2Request> request);
  void discard(const Http2Connection& connection);

  net::Loop& loop() const { return loop_; }
  const Target& target() const { return *target_; }
  const config::Upstream& settings() const { return target_->settings; }
  Endpoint& endpoint() const { return endpoint_; }
  std::uint64_t header_size() const { return header_size_; }

  // The address that last took a connection is tried first.
  std::size_t preferred_address = 0;
  // What an HTTP/2 connection is taken to allow until the peer has said.
  std::size_t stream_limit = SIZE_MAX;

 private:
  Stream* http1_stream(Reuse reuse);

  net::Loop& loop_;
  std::shared_ptr<Target> target_;
  Endpoint& endpoint_;
  std::uint64_t header_size_;
  std::uint32_t resolver_version_;
  bool closed_ = false;
  // The most recently used is last.
  std::vector<std::unique_ptr<Http1Connection>> idle_;
  std::vector<std::shared_ptr<Http2Connection>> multiplexed_;
  net::Recycler<Http2Request> requests_;
};

}  // namespace penstock::upstream
