#include "penstock/net/listener.hpp"

#include <boost/asio/ip/v6_only.hpp>
#include <fmt/core.h>

#include "penstock/base/error.hpp"
#include "reactor.hpp"

namespace penstock::net {
namespace {

// Requests get their turn between batches.
constexpr int accepts_per_turn = 32;
// The kernel cuts it down to net.core.somaxconn.
constexpr int backlog = 65535;

[[noreturn]] void cannot_listen(const http::HostPort& place, std::string_view cause) {
  throw base::Error(fmt::format("cannot listen on {}: {}", place.to_string(), cause));
}

std::string explain(const ErrorCode& error, std::uint16_t port) {
  if (error == asio::error::address_in_use) {
    return fmt::format("port {} is already in use. Stop the program that has it, or choose another",
                       port);
  }
  if (error == asio::error::access_denied) {
    return "permission denied. A port below 1024 needs root or CAP_NET_BIND_SERVICE";
  }
  return error.message();
}

// Whether the machine simply lacks this address or its family.
bool is_absent(const ErrorCode& error) {
  return error.value() == EAFNOSUPPORT || error.value() == EADDRNOTAVAIL;
}

std::vector<Endpoint> endpoints_for(const http::HostPort& place) {
  if (place.host.empty()) {
    return {{http::Address{}, place.port}};
  }
  Resolution resolution = resolve(place);
  if (resolution.endpoints.empty()) {
    cannot_listen(place, resolution.error);
  }
  return std::move(resolution.endpoints);
}

}  // namespace

class Listener::Port : public std::enable_shared_from_this<Port> {
 public:
  Port(Loop& loop, AcceptHandler& handler)
      : acceptor_(loop.reactor().context), handler_(handler), pause_(loop, [this] { wait(); }) {}

  // Returns the port that was bound.
  std::uint16_t open(const Tcp::endpoint& endpoint) {
    acceptor_.open(endpoint.protocol());
    acceptor_.set_option(Tcp::acceptor::reuse_address(true));
    // Accepted sockets inherit it.
    acceptor_.set_option(Tcp::no_delay(true));
    if (endpoint.address().is_v6()) {
      acceptor_.set_option(asio::ip::v6_only(false));
    }
    acceptor_.bind(endpoint);
    acceptor_.listen(backlog);
    acceptor_.non_blocking(true);
    wait();
    return acceptor_.local_endpoint().port();
  }

  void accept(int most) {
    for (int count = 0; count < most; ++count) {
      // Not through Asio, which would tie the socket to this loop: any worker may get it.
      Tcp::endpoint peer;
      auto size = static_cast<socklen_t>(peer.capacity());
      Descriptor socket(
          accept4(acceptor_.native_handle(), peer.data(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (socket) {
        handler_.on_accept({std::move(socket), from_asio(peer).address});
      } else if (errno == EAGAIN) {
        break;
      } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        handler_.on_exhausted();
        pause_.ring_in(Deadlines::tick);
        return;
      }
    }
    wait();
  }

  void close() {
    ErrorCode ignored;
    acceptor_.close(ignored);
    pause_.cancel();
  }

 private:
  void wait() {
    acceptor_.async_wait(Tcp::acceptor::wait_read,
                         [weak = weak_from_this()](ErrorCode /*seen_by_accept*/) {
                           if (const auto self = weak.lock(); self && self->acceptor_.is_open()) {
                             self->accept(accepts_per_turn);
                           }
                         });
  }

  asio::basic_socket_acceptor<Tcp, Executor> acceptor_;
  AcceptHandler& handler_;
  Alarm pause_;
};

Listener::Listener(Loop& loop, const http::HostPort& place, AcceptHandler& handler)
    : place_(place) {
  ErrorCode failure;
  const auto open = [&](Tcp::endpoint endpoint) {
    try {
      auto port = std::make_shared<Port>(loop, handler);
      endpoint.port(place_.port);
      place_.port = port->open(endpoint);
      ports_.push_back(std::move(port));
    } catch (const boost::system::system_error& error) {
      failure = error.code();
      if (!is_absent(failure)) {
        cannot_listen(place, explain(failure, place.port));
      }
    }
  };
  for (const Endpoint& endpoint : endpoints_for(place)) {
    open(to_asio(endpoint));
  }
  if (ports_.empty() && place.host.empty()) {
    open({Tcp::v4(), 0});
  }
  if (ports_.empty()) {
    cannot_listen(place, failure.message());
  }
}

Listener::~Listener() = default;

void Listener::close() {
  for (const auto& port : std::exchange(ports_, {})) {
    port->accept(backlog);
    port->close();
  }
}

}  // namespace penstock::net
