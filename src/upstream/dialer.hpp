#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "endpoint_pool.hpp"
#include "penstock/net/socket.hpp"

namespace penstock::upstream {

// Connects a socket to an endpoint: waits for its addresses, tries each, and shakes hands. Its
// owner lends it a watcher and a deadline, and calls `advance` at first and on each of their
// events.
class Dialer {
 public:
  Dialer(EndpointPool& home, net::Socket& socket, net::Watcher& watcher, net::Deadline& deadline,
         const net::TlsClient* tls);

  // `blocked` while it goes on.
  net::Io advance();
  const Failure& failure() const { return failure_; }

 private:
  net::Io try_next_address();
  net::TlsSession new_tls_session() const;
  net::Io give_up(http::Problem problem, std::string cause);

  EndpointPool& home_;
  net::Socket& socket_;
  net::Watcher& watcher_;
  net::Deadline& deadline_;
  const net::TlsClient* tls_;
  std::shared_ptr<const net::Resolution> addresses_;
  std::size_t first_address_;
  std::size_t attempts_ = 0;
  base::Duration connect_by_;
  Failure failure_;
};

}  // namespace penstock::upstream
