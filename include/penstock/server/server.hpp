#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "penstock/config/settings.hpp"
#include "penstock/net/listener.hpp"
#include "penstock/net/loop.hpp"
#include "penstock/net/recycler.hpp"
#include "penstock/server/stream.hpp"

namespace penstock::server {

class Connection;
struct Http1Call;
class Http2Call;

struct Burden {
  // An HTTP/2 connection counts as one for each of its exchanges.
  std::size_t clients_connections = 0;
  // It has had time to send a request, and is not being served.
  bool stalled = false;
  base::Duration age{0};

  friend auto operator<=>(const Burden&, const Burden&) = default;
};

// The client connections of one loop.
class Server {
 public:
  Server(net::Loop& loop, Handler& handler);
  ~Server();

  void configure(const config::Timeouts& timeouts, const config::Limits& limits);

  // These five may be called from any thread.
  net::Loop& loop() { return loop_; }
  std::size_t connection_count() const { return count_.load(std::memory_order_relaxed); }
  std::size_t idle_count() const { return idle_count_.load(std::memory_order_relaxed); }
  // Counts a connection that is on its way to `adopt`.
  void expect_connection() { count_.fetch_add(1, std::memory_order_relaxed); }
  // Each HTTP/2 stream costs as much as a connection. Beyond this many, a connection gets only a
  // few.
  void set_most_streams(std::size_t most) { most_streams_ = most; }

  void adopt(net::Accepted accepted);
  // These make room. False if no connection is idle.
  bool evict_idle();
  // Closes the slowest connection of the client that has the most.
  void evict_slowest();
  // How much that connection deserves it, to compare with other servers'.
  Burden greatest_burden() const;

  // From now on each answer ends its connection, which moves clients to other instances.
  void stop_keep_alive() { keep_alive_ = false; }
  // Lets requests finish, and calls `on_empty` when the last connection has closed.
  void drain(std::function<void()> on_empty);
  void close_all();

 private:
  friend class Connection;
  friend class Http1Connection;
  friend class Http2Connection;

  std::vector<Connection*> sample() const;
  std::pair<Burden, Connection*> find_slowest() const;
  void replace(Connection& connection, std::unique_ptr<Connection> successor);
  void remove(Connection& connection);
  void count_idle(int change) {
    idle_count_.store(idle_count() + change, std::memory_order_relaxed);
  }
  void check_empty();

  net::Loop& loop_;
  Handler& handler_;
  config::Timeouts timeouts_;
  config::Limits limits_;
  net::Recycler<Http1Call> http1_calls_;
  net::Recycler<Http2Call> http2_calls_;
  std::vector<std::unique_ptr<Connection>> connections_;
  std::size_t stream_count_ = 0;
  std::size_t evictions_ = 0;
  bool keep_alive_ = true;
  bool draining_ = false;
  std::function<void()> on_empty_;
  std::atomic<std::size_t> count_{0};
  std::atomic<std::size_t> idle_count_{0};
  std::atomic<std::size_t> most_streams_{SIZE_MAX};
};

}  // namespace penstock::server
