#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <system_error>

#include "penstock/net/buffer.hpp"
#include "penstock/net/descriptor.hpp"
#include "penstock/net/endpoint.hpp"
#include "penstock/net/loop.hpp"
#include "penstock/net/tls.hpp"

namespace penstock::net {

enum class Io : std::uint8_t {
  ok,
  // Try again when the watcher is called.
  blocked,
  // The peer has finished sending.
  ended,
  failed,
};

struct Transfer {
  Io result = Io::ok;
  std::size_t size = 0;
};

// Is told that something which was blocked may be able to go on.
class Watcher {
 public:
  virtual void on_ready() = 0;

 protected:
  ~Watcher() = default;
};

// Holds a socket's bytes, so that the loop can make the system calls of many sockets back to back.
class Stager {
 public:
  // Input has come, and the watcher is about to be told.
  virtual void read_ahead() = 0;
  // Follows `defer_write`. The watcher is told afterwards.
  virtual void write_behind() = 0;

 protected:
  ~Stager() = default;
};

// A new connection, and what its listener expects it to begin with.
struct Accepted {
  Descriptor socket;
  http::Address peer;
  bool proxy_protocol = false;
  std::shared_ptr<const TlsServer> tls;
};

// A stream socket that never waits. No operation is left pending with a buffer, so a connection
// holds memory only while it has bytes, and may be destroyed at any time.
class Socket {
 public:
  explicit Socket(Stager& stager) : stager_(stager) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(); }

  // A PROXY header and a handshake happen inside `read`, which is blocked until they are done.
  void adopt(Loop& loop, Accepted accepted, Watcher& watcher);
  // Leaves `other` closed.
  void take_over(Socket& other, Watcher& watcher);
  // Until the watcher is told how it went, reads and writes are blocked.
  void connect(Loop& loop, const Endpoint& endpoint, Watcher& watcher, TlsSession tls = {});
  void close();
  // Makes `close` send a reset and no closing alert of TLS, which no peer can take for the end of a
  // message.
  void reset_on_close();

  bool connected() const;
  // Why the socket has failed, if it has. The message says why a certificate was not trusted.
  std::error_code error() const;
  // Of an accepted socket: its peer, or the client that the PROXY header has named.
  const http::Address& peer() const;
  bool secure() const;
  // What ALPN has chosen, if anything.
  std::string_view protocol() const;

  // Whether `read` is worth its buffer. If not, the watcher will be told when it is.
  bool readable();
  // A TLS server that closes without its closing alert has `failed`, not `ended`.
  Transfer read(std::span<char> space);
  // Asks for `write_behind` at the end of the loop's turn. False if it is better to write now.
  bool defer_write();
  // Takes as much of both as fits. Blocked means that some is left, or waits for `flush`.
  Transfer write(std::string_view first, std::string_view second = {});
  // Blocked while bytes that were taken have yet to reach the kernel. They go on by themselves.
  Io flush();
  // Whether its bytes are on the wire as they are, which `relay_from` needs of both sockets.
  bool is_bare() const;
  // Sends up to `most` bytes of `source` without copying them, behind those of `queued`, which it
  // may consume. If it returns 0, a `read` of the source will give them or say why not.
  std::size_t relay_from(Socket& source, std::size_t most, Buffer& queued);
  // `close` or `finish_writing` will follow the next flush, whose bytes may wait to go with the
  // FIN.
  void expect_close();
  void finish_writing();
  // Whether a FIN or a reset has come, even behind unread bytes.
  bool peer_has_closed() const;
  // Whether all that the peer is known to have sent has been read, and it has not closed.
  bool is_quiet() const;
  // How long ago the kernel last got bytes through to the peer.
  base::Duration since_last_delivery() const;

 private:
  struct State;
  Stager& stager_;
  State* state_ = nullptr;
};

}  // namespace penstock::net
