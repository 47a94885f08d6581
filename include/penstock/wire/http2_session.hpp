#pragma once

#include <cstdint>
#include <string_view>

#include <boost/intrusive/list.hpp>

#include "penstock/net/channel.hpp"
#include "penstock/wire/http2_stream.hpp"

struct nghttp2_session;

namespace penstock::wire {

// What a client sends first.
inline constexpr std::string_view http2_preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

// Supplies the streams that a client opens.
class Http2Listener {
 public:
  // A closed stream, or null to refuse. It must call nothing on the session or its streams.
  virtual Http2Stream* accept_stream() = 0;

 protected:
  ~Http2Listener() = default;
};

// An HTTP/2 connection on a channel, from either side. Its streams must be closed before it goes.
//
// The connection's window is given back at once and a stream's only as its body is read, so a
// stalled stream holds up no other. A stream's window grows while its reader keeps up.
class Http2Session final : private net::Deadline {
 public:
  static constexpr std::size_t most_streams = 100;

  // `owner` watches the channel's socket, and is also told whenever the session needs `run`.
  // With a listener this is the server's side. A client's may be written to while it connects.
  Http2Session(net::Loop& loop, net::Channel& channel, net::Watcher& owner,
               const ReadLimits& limits, Http2Listener* listener = nullptr);
  ~Http2Session();

  // Reads, tells the streams' watchers, and writes. They must not destroy the session: see
  // `net::Loop::dispose`. False once it is over, though its last frames may be in the output still.
  bool run();
  // Gives up on the connection. Every stream that is not over is lost, and its watcher told.
  void abandon();
  // Tells a client to open no more streams, but still takes those that are on their way.
  void announce_end();
  // Takes no more streams. The session is over when the open ones are.
  void go_away();

  // For the streams that begin from now on.
  void set_limits(const ReadLimits& limits) { limits_ = limits; }
  // Those that have not been closed.
  std::size_t stream_count() const { return stream_count_; }
  // On a client's side: whether it will ever take another stream, and whether it will now.
  bool takes_streams() const;
  bool has_room() const { return takes_streams() && stream_count_ < stream_limit(); }
  std::size_t stream_limit() const;
  // Whether the peer has shown that it speaks HTTP/2, by sending its settings.
  bool greeted() const { return greeted_; }

 private:
  friend class Http2Stream;
  friend struct Http2Events;

  template <Http2Stream::Hook Http2Stream::*Member>
  using List =
      boost::intrusive::list<Http2Stream,
                             boost::intrusive::member_hook<Http2Stream, Http2Stream::Hook, Member>,
                             boost::intrusive::constant_time_size<false>>;

  // The output takes no more frames beyond this.
  static constexpr std::size_t most_output = std::size_t{64} * 1024;

  void on_deadline() override { owner_.on_ready(); }

  void attach(Http2Stream& stream, std::int32_t id);
  void detach(Http2Stream& stream);
  void wake(Http2Stream& stream);
  // Returns the size that a stream's window may have in place of `window`.
  std::uint32_t widen(std::uint32_t window);
  void send();

  net::Io receive();
  bool pack_frames();
  net::Io write();
  void tell_streams();
  bool has_work() const;
  void ask_to_run();

  net::Loop& loop_;
  net::Channel& channel_;
  net::Watcher& owner_;
  Http2Listener* listener_;
  ReadLimits limits_;
  nghttp2_session* session_ = nullptr;
  List<&Http2Stream::member_> streams_;
  List<&Http2Stream::woken_> woken_;
  std::size_t stream_count_ = 0;
  // By how much the streams' windows have grown, together.
  std::size_t lent_window_ = 0;
  // Streams that had to be reset for the peer's mistakes.
  std::size_t faults_ = 0;
  // The stream of the last frame that was sent, if that was part of a body.
  std::int32_t last_sender_ = 0;
  bool greeted_ = false;
  bool running_ = false;
  bool failed_ = false;
  bool over_ = false;
};

}  // namespace penstock::wire
