#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "support/connection.hpp"

namespace penstock::support {

// Lets a test that writes and reads HTTP/1.1 meet Penstock in another protocol. Each bridge runs on
// threads of its own, and passes on backpressure and the way that a message or a connection ends.
class Bridges {
 public:
  Bridges();
  ~Bridges();

  // Each takes a client's connection, and returns the one to use in its place.
  Connection through_tls(Connection far, const std::string& alpn);
  Connection through_http2(Connection far);
  // Returns the port of an HTTP/2 server that makes each stream a connection to `port`.
  std::uint16_t http2_in_front_of(std::uint16_t port);

  // Closes all their connections.
  void stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace penstock::support
