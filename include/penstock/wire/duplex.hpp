#pragma once

#include <cstdint>
#include <string_view>

#include "penstock/base/time.hpp"
#include "penstock/http/fields.hpp"
#include "penstock/net/socket.hpp"

namespace penstock::net {
class Channel;
}

namespace penstock::wire {

struct Piece {
  // `ok` comes with bytes, `ended` after the last of a whole body.
  net::Io result = net::Io::blocked;
  // Valid until the next call on the same duplex.
  std::string_view bytes;
};

// The two bodies of one exchange with one peer, whatever the protocol. No call waits: whoever
// drives the exchange is told when a blocked one is worth repeating.
class Duplex {
 public:
  virtual Piece read_body() = 0;
  // Complete once the body has ended.
  virtual http::Fields& trailers() = 0;
  // Reading stops for now, so memory that it holds can go back.
  virtual void pause_reading() = 0;

  // Whether `write_body` may be called without `flush` first.
  virtual bool has_room() const = 0;
  virtual void write_body(std::string_view bytes) = 0;
  virtual void end_body(const http::Fields& trailers) = 0;
  virtual net::Io flush() = 0;

  // Moves some of the body straight to `sink`, unseen, where that is possible and pays. The result
  // is that of the sink. With `ok` and no bytes, use `read_body`.
  virtual net::Transfer pass_body(Duplex& /*sink*/) { return {}; }
  // The channel that takes the body's bytes just as they are, if there is one.
  virtual net::Channel* bare_output() { return nullptr; }

  // After a switch to WebSocket, both bodies start anew and are all that the peers send.
  virtual void begin_tunnel() = 0;

  // Changes whenever bytes move in either direction.
  virtual std::uint32_t progress() const = 0;
  // A slow peer may be draining the kernel's buffer while no call here makes progress.
  virtual base::Duration since_last_delivery() const = 0;

 protected:
  ~Duplex() = default;
};

}  // namespace penstock::wire
