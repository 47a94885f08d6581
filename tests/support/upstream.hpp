#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <string>
#include <string_view>
#include <thread>

#include "support/connection.hpp"

namespace penstock::support {

// The application behind Penstock. The test plays its part, step by step and on its own thread,
// so the order of events on both sides is the order of the test's lines.
class Upstream {
 public:
  // Holds a free port, which refuses connections until `listen`.
  Upstream();

  void listen(int backlog = 1024) const;
  std::uint16_t port() const;
  std::string url() const;

  // The connection, new or pooled, on which bytes arrive next.
  Connection& next();
  // The same, or null if none do in time.
  Connection* next_within(Milliseconds time);
  // The next new connection, unread, for the caller to keep.
  Connection accept() const;
  // Reads the next request, answers it and returns it.
  Message serve(std::string_view response = ok());
  std::size_t connections_accepted() const { return connections_.size(); }

  // Serves every request from now on, in the background. Leave the calls above alone after it.
  void serve_all();
  int served() const { return served_; }

  // Closes every connection.
  void hang_up();

 private:
  Descriptor listener_;
  std::list<Connection> connections_;
  std::atomic<int> served_ = 0;
  std::jthread background_;
};

}  // namespace penstock::support
