#include "penstock/net/socket.hpp"

#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/un.h>

#include "bypass.hpp"
#include "penstock/net/proxy_header.hpp"
#include "reactor.hpp"
#include "tls_layer.hpp"

namespace penstock::net {
namespace {

template <typename Value>
void set_option(const Descriptor& socket, int level, int name, const Value& value) {
  setsockopt(socket.get(), level, name, &value, sizeof(value));
}

// These two return false, with errno set, if they fail.
bool start_connecting(Descriptor& socket, const sockaddr* address, std::size_t size) {
  socket = Descriptor(::socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  return socket && (connect(socket.get(), address, static_cast<socklen_t>(size)) == 0 ||
                    errno == EINPROGRESS);
}

bool start_connecting(Descriptor& socket, const Endpoint& endpoint) {
  if (endpoint.path.empty()) {
    const Tcp::endpoint target = to_asio(endpoint);
    return start_connecting(socket, target.data(), target.size());
  }
  sockaddr_un target{.sun_family = AF_UNIX};
  if (endpoint.path.copy(target.sun_path, sizeof(target.sun_path)) == sizeof(target.sun_path)) {
    errno = ENAMETOOLONG;
    return false;
  }
  return start_connecting(socket, reinterpret_cast<const sockaddr*>(&target), sizeof(target));
}

}  // namespace

struct Socket::State final : Pollable {
  State(Loop& loop, Watcher& first_watcher, Stager& owner)
      : poller(loop.reactor().poller), watcher(&first_watcher) {
    stager = &owner;
    intrusive_ptr_add_ref(this);
  }

  bool note_events(std::uint32_t events) override {
    link.peer_closed = link.peer_closed || (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
    const bool input = link.peer_closed || (events & EPOLLIN) != 0;
    const bool room = !link.has_room && (events & (EPOLLOUT | EPOLLHUP | EPOLLERR)) != 0;
    link.has_input = link.has_input || input;
    if ((events & EPOLLERR) != 0) {
      take_error();
    }
    if (room) {
      link.has_room = true;
      flush();
    }
    if (!connected && !link.error && link.has_room) {
      connected = !tls || tls->handshake() == Io::ok;
    }
    // While connecting, the watcher hears only the result.
    return (connected || link.error) && (input || room);
  }

  void tell_watcher() override {
    if (stager != nullptr) {
      watcher->on_ready();
    }
  }

  void take_error() {
    int number = 0;
    socklen_t size = sizeof(number);
    getsockopt(link.descriptor.get(), SOL_SOCKET, SO_ERROR, &number, &size);
    link.fail(number);
  }

  bool has_input() const { return link.has_input || (tls && tls->holds_input()); }

  // Looks before it takes, because what follows the header is not its to keep.
  [[gnu::noinline]] Io read_proxy_header(std::span<char> scratch) {
    Transfer step{link.error ? Io::failed : Io::blocked};
    while (step.result == Io::blocked) {
      const Transfer seen = link.read(scratch, MSG_PEEK);
      if (seen.result != Io::ok) {
        return seen.result;
      }
      step = proxy_header->read({scratch.data(), seen.size});
      link.read(scratch.first(step.size));
    }
    if (step.result == Io::ok) {
      peer = proxy_header->client().value_or(peer);
      proxy_header.reset();
    } else {
      link.fail(EPROTO);
    }
    return step.result;
  }

  Transfer read(std::span<char> space) {
    if (const Io begun = proxy_header ? read_proxy_header(space) : Io::ok; begun != Io::ok) {
      return {begun};
    }
    if (!tls) {
      return link.read(space);
    }
    const Transfer transfer = tls->read(space);
    if (transfer.result == Io::blocked && link.has_input) {
      reads_left = 0;
      poller.line_up(*this);
    }
    return transfer;
  }

  Io flush() {
    if (tls) {
      return tls->flush();
    }
    if (!bypass.empty()) {
      return bypass.flush(link);
    }
    return link.error ? Io::failed : Io::ok;
  }

  bool connected = false;
  bool ended = false;
  bool resets = false;
  bool is_unix = false;
  // Holds bytes only while the link has no room.
  Bypass bypass;
  Poller& poller;
  Watcher* watcher;
  Link link;
  std::unique_ptr<ProxyHeader> proxy_header;
  std::unique_ptr<TlsLayer> tls;
  http::Address peer;
};

void Socket::adopt(Loop& loop, Accepted accepted, Watcher& watcher) {
  close();
  state_ = new State(loop, watcher, stager_);
  Link& link = state_->link;
  link.descriptor = std::move(accepted.socket);
  state_->peer = accepted.peer;
  if (accepted.proxy_protocol) {
    state_->proxy_header = std::make_unique<ProxyHeader>();
  }
  if (accepted.tls) {
    state_->tls = std::make_unique<TlsLayer>(link, std::move(accepted.tls));
  }
  state_->connected = link.has_room = state_->poller.watch(link.descriptor.get(), *state_);
  if (!state_->connected) {
    link.fail(errno);
  }
}

void Socket::take_over(Socket& other, Watcher& watcher) {
  close();
  state_ = std::exchange(other.state_, nullptr);
  state_->stager = &stager_;
  state_->watcher = &watcher;
}

void Socket::connect(Loop& loop, const Endpoint& endpoint, Watcher& watcher, TlsSession tls) {
  close();
  state_ = new State(loop, watcher, stager_);
  Link& link = state_->link;
  state_->is_unix = !endpoint.path.empty();
  if (tls) {
    state_->tls = std::make_unique<TlsLayer>(link, std::move(tls));
  }
  if (!start_connecting(link.descriptor, endpoint) ||
      !state_->poller.watch(link.descriptor.get(), *state_)) {
    link.fail(errno);
    state_->poller.line_up(*state_);
  } else if (!state_->is_unix) {
    set_option(link.descriptor, IPPROTO_TCP, TCP_NODELAY, 1);
  }
}

void Socket::close() {
  if (State* state = std::exchange(state_, nullptr)) {
    if (state->tls && !state->resets) {
      state->tls->say_goodbye();
    }
    if (state->link.closing && !state->resets) {
      // Closing on unread input would drop the bytes that have waited for the FIN.
      shutdown(state->link.descriptor.get(), SHUT_WR);
    }
    state->bypass.discard();
    state->stager = nullptr;
    state->link.descriptor = Descriptor();
    intrusive_ptr_release(state);
  }
}

void Socket::reset_on_close() {
  state_->resets = true;
  set_option(state_->link.descriptor, SOL_SOCKET, SO_LINGER, linger{1, 0});
}

bool Socket::connected() const {
  return state_ != nullptr && state_->connected;
}

std::error_code Socket::error() const {
  return state_ == nullptr ? std::error_code() : state_->link.error;
}

const http::Address& Socket::peer() const {
  static constexpr http::Address nobody;
  return state_ == nullptr ? nobody : state_->peer;
}

bool Socket::secure() const {
  return state_ != nullptr && state_->tls;
}

std::string_view Socket::protocol() const {
  return secure() ? state_->tls->protocol() : std::string_view();
}

bool Socket::peer_has_closed() const {
  return state_->link.peer_closed;
}

bool Socket::is_quiet() const {
  return connected() && !state_->link.has_input && !state_->link.error &&
         !(state_->tls && state_->tls->is_mid_record());
}

bool Socket::readable() {
  if (!connected()) {
    return static_cast<bool>(error());
  }
  if (state_->has_input() && state_->reads_left == 0) {
    state_->poller.line_up(*state_);
    return false;
  }
  return state_->has_input() || state_->link.error;
}

Transfer Socket::read(std::span<char> space) {
  if (state_->ended || !state_->connected) {
    return {state_->ended ? Io::ended : Io::failed};
  }
  const Transfer transfer = state_->read(space);
  state_->ended = transfer.result == Io::ended;
  if (transfer.result == Io::ok && state_->reads_left > 0) {
    --state_->reads_left;
  }
  return transfer;
}

bool Socket::defer_write() {
  return connected() && state_->link.has_room && !state_->link.error &&
         state_->poller.defer_write(*state_);
}

Transfer Socket::write(std::string_view first, std::string_view second) {
  // What is written before a connection is made stays queued, perhaps for another address.
  if (connected() && error()) {
    return {Io::failed};
  }
  if (!connected() || !state_->link.has_room) {
    return {Io::blocked};
  }
  return state_->tls ? state_->tls->write(first, second) : state_->link.write(first, second);
}

Io Socket::flush() {
  return state_ == nullptr ? Io::ok : state_->flush();
}

bool Socket::is_bare() const {
  // Only TCP can tell a timeout that a slow peer is still draining a bypass.
  return connected() && !state_->tls && !state_->is_unix;
}

std::size_t Socket::relay_from(Socket& source, std::size_t most, Buffer& queued) {
  if (!state_->link.has_room || error() || source.error() || !source.readable()) {
    return 0;
  }
  const std::size_t size = state_->bypass.fill(queued, source.state_->link, most);
  if (size > 0) {
    --source.state_->reads_left;
  }
  state_->flush();
  return size;
}

void Socket::expect_close() {
  state_->link.closing = true;
}

void Socket::finish_writing() {
  if (state_->tls) {
    state_->tls->finish_writing();
  } else {
    shutdown(state_->link.descriptor.get(), SHUT_WR);
  }
}

base::Duration Socket::since_last_delivery() const {
  tcp_info info{};
  socklen_t size = sizeof(info);
  if (!connected() ||
      getsockopt(state_->link.descriptor.get(), IPPROTO_TCP, TCP_INFO, &info, &size) != 0) {
    return base::Duration::max();
  }
  // Sending alone may be retransmission, and an ACK alone may answer a window probe.
  return base::Duration(std::max(info.tcpi_last_data_sent, info.tcpi_last_ack_recv));
}

}  // namespace penstock::net
