#pragma once

#include <cstdint>
#include <string_view>

#include "penstock/wire/duplex.hpp"

namespace penstock::proxy {

// Moves one body from one peer to the other, as fast as the slower of them. It holds no bytes.
class Pipe {
 public:
  enum class State : std::uint8_t { needs_input, needs_room, done, source_failed, sink_failed };

  // `on_bytes` sees each piece, and `on_trailers` may change the trailers. With `unseen_bytes`,
  // parts of a large body may go past `on_bytes` inside the kernel, and are added to that count
  // instead.
  template <typename OnBytes, typename OnTrailers>
  State run(wire::Duplex& source, wire::Duplex& sink, OnBytes on_bytes, OnTrailers on_trailers,
            std::uint64_t* unseen_bytes = nullptr) {
    // Small pieces are gathered for as long as more are at hand, and leave in one write.
    while (!ended_) {
      if (const net::Io room = sink.has_room() ? net::Io::ok : sink.flush(); room != net::Io::ok) {
        return wait_for_sink(source, room);
      }
      if (large_ && unseen_bytes != nullptr) {
        const net::Transfer passed = source.pass_body(sink);
        *unseen_bytes += passed.size;
        if (passed.result != net::Io::ok) {
          return wait_for_sink(source, passed.result);
        }
        if (passed.size > 0) {
          continue;
        }
      }
      const wire::Piece piece = source.read_body();
      if (piece.result == net::Io::failed) {
        return state_ = State::source_failed;
      }
      if (piece.result == net::Io::blocked) {
        break;
      }
      if (piece.result == net::Io::ok) {
        large_ = large_ || piece.bytes.size() >= large_piece;
        on_bytes(piece.bytes);
        sink.write_body(piece.bytes);
      } else {
        ended_ = true;
        on_trailers(source.trailers());
        sink.end_body(source.trailers());
      }
    }
    source.pause_reading();
    return flush(sink);
  }

  State flush(wire::Duplex& sink) {
    const net::Io flushed = sink.flush();
    if (flushed != net::Io::ok) {
      return stop_at_sink(flushed);
    }
    return state_ = ended_ ? State::done : State::needs_input;
  }

  State state() const { return state_; }
  // Whether the source's body has been read to its end.
  bool ended() const { return ended_; }

 private:
  static constexpr std::size_t large_piece = 2048;

  State stop_at_sink(net::Io result) {
    return state_ = result == net::Io::blocked ? State::needs_room : State::sink_failed;
  }

  // The source may have more, and will not say so again. Only the sink can wake this pipe, and it
  // would not if a second flush were to succeed.
  State wait_for_sink(wire::Duplex& source, net::Io result) {
    source.pause_reading();
    return stop_at_sink(result);
  }

  State state_ = State::needs_input;
  bool ended_ = false;
  bool large_ = false;
};

}  // namespace penstock::proxy
