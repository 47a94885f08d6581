#pragma once

#include <memory>
#include <vector>

#include "penstock/http/authority.hpp"
#include "penstock/net/loop.hpp"
#include "penstock/net/socket.hpp"

namespace penstock::net {

class AcceptHandler {
 public:
  virtual void on_accept(Accepted accepted) = 0;
  // Accepting pauses for a moment: the process is out of descriptors or memory.
  virtual void on_exhausted() = 0;

 protected:
  ~AcceptHandler() = default;
};

// Listens on every address that a `listen` entry stands for.
class Listener {
 public:
  // Throws base::Error, naming the address and the cause.
  Listener(Loop& loop, const http::HostPort& place, AcceptHandler& handler);
  ~Listener();

  // With the port that was bound, if any port was asked for.
  const http::HostPort& place() const { return place_; }
  // Stops listening, after accepting the connections that the kernel has already taken on.
  void close();

 private:
  class Port;
  http::HostPort place_;
  std::vector<std::shared_ptr<Port>> ports_;
};

}  // namespace penstock::net
