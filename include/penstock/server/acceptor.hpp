#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "penstock/net/listener.hpp"
#include "penstock/server/server.hpp"

namespace penstock::server {

// Accepts connections on the first server's loop and gives each to the server with the fewest.
// One socket for all, rather than SO_REUSEPORT, keeps the load even, lets a port in use be an
// error, and loses no queued connection on close.
class Acceptor {
 public:
  // Throws base::Error if it cannot listen.
  Acceptor(const std::vector<config::Listen>& places, std::vector<Server*> servers,
           std::size_t most_connections, http::AddressSet trusted_proxies = {});
  ~Acceptor();

  // With the ports that were bound.
  const std::vector<http::HostPort>& places() const { return places_; }
  // These two may be called from any thread.
  void set_most_connections(std::size_t most);
  // For new connections. Addresses that are new or gone are passed over.
  void configure(std::vector<config::Listen> places, http::AddressSet trusted_proxies);
  void close();

 private:
  class Entrance;
  struct Survey;

  void hand_over(net::Accepted accepted);
  void make_room();
  void visit(Survey survey);

  std::vector<Server*> servers_;
  std::atomic<std::size_t> most_connections_;
  std::size_t surveys_ = 0;
  http::AddressSet trusted_proxies_;
  std::vector<std::unique_ptr<Entrance>> entrances_;
  std::vector<http::HostPort> places_;
};

}  // namespace penstock::server
