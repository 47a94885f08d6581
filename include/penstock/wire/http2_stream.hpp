#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <boost/intrusive/list.hpp>

#include "penstock/base/text_store.hpp"
#include "penstock/http/head.hpp"
#include "penstock/net/buffer.hpp"
#include "penstock/wire/duplex.hpp"
#include "penstock/wire/http2_reader.hpp"

namespace penstock::wire {

class Http2Session;

// One exchange in an HTTP/2 session, from either side. It can be used again after `close`.
// `flush` is `ok` once all that was written is in the connection's output, which the session sends.
class Http2Stream final : public Duplex {
 public:
  // The watcher is told only from inside `Http2Session::run`, and may close or destroy the stream.
  explicit Http2Stream(net::Watcher& watcher) : watcher_(watcher) {}
  Http2Stream(const Http2Stream&) = delete;
  Http2Stream& operator=(const Http2Stream&) = delete;
  ~Http2Stream() { close(); }

  // A client's side. The session must have room. `authority` is sent in place of `Host`.
  void write_head(Http2Session& session, const http::RequestHead& head, std::string_view scheme,
                  std::string_view authority);
  // After an interim head, call it again. `failed` comes with `problem` or `broken`.
  net::Io read_head(http::ResponseHead& head);

  // A server's side. With a problem, the head is filled as far as it could be read.
  net::Io read_head(http::RequestHead& head);
  void write_head(const http::ResponseHead& head);

  // Leaves the session, with a reset if the exchange is not over. Ends the life of what was read.
  void close();

  // Why what the peer sent is refused.
  std::optional<http::Problem> problem() const { return reader_.problem(); }
  void refuse(http::Problem problem) { reader_.refuse(problem); }
  // Nothing more can be sent or will arrive: both sides have ended, or it is broken.
  bool over() const { return !state_.open; }
  // It was reset, or its connection was lost, before both sides had ended.
  bool broken() const { return over() && !(state_.input_ended && state_.output_ended); }
  // The peer has promised that it did nothing with the request, so it may be sent again.
  bool unprocessed() const { return state_.unprocessed; }
  // It is broken because its connection ended, and not by a reset of its own.
  bool lost() const { return state_.lost; }
  // Whether any part of a head has come.
  bool heard() const { return state_.heard; }

  Piece read_body() override;
  http::Fields& trailers() override { return trailers_; }
  void pause_reading() override;
  bool has_room() const override;
  void write_body(std::string_view bytes) override;
  void end_body(const http::Fields& trailers) override;
  net::Io flush() override;
  // No head that is read here asks for a tunnel or agrees to one.
  void begin_tunnel() override {}
  std::uint32_t progress() const override { return state_.progress; }
  base::Duration since_last_delivery() const override;

 private:
  friend class Http2Session;
  friend struct Http2Events;

  using Hook = boost::intrusive::list_member_hook<
      boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
  static constexpr std::uint32_t first_window = 65535;

  // Starts afresh for each exchange.
  struct State {
    Http2Session* session = nullptr;
    std::int32_t id = 0;
    std::uint32_t progress = 0;
    std::uint32_t window = first_window;
    std::uint32_t read_in_window = 0;
    std::uint32_t unsent_heads = 0;
    bool open = false;
    bool heard = false;
    bool head_request = false;
    bool expects_body = false;
    bool input_ended = false;
    bool writing_body = false;
    // The last of the message has been written, and has been put in the connection's output.
    bool output_ending = false;
    bool output_ended = false;
    // nghttp2 found no bytes to send, and must be told when there are some.
    bool deferred = false;
    bool awaits_flush = false;
    bool unprocessed = false;
    bool lost = false;
  };

  net::Io head_status() const;
  void begin_output(bool has_body);
  void grant_window(std::size_t size);
  void send();
  std::size_t unsent_size() const { return unsent_.size() + borrowed_.size(); }
  bool has_unsent() const;
  void move_unsent_to(net::Buffer& out, std::size_t size);

  net::Watcher& watcher_;
  State state_;
  Hook member_;
  Hook woken_;
  // Bytes arrive in the first while the second is read, so neither is ever shifted.
  net::Buffer inputs_[2];
  net::Buffer* arriving_ = &inputs_[0];
  net::Buffer* reading_ = &inputs_[1];
  net::Buffer unsent_;
  // A large piece, for the length of the call that writes it. It follows `unsent_`.
  std::string_view borrowed_;
  http::Fields trailers_;
  http::Fields unsent_trailers_;
  Http2Reader reader_;
  base::TextStore unsent_trailer_text_;
};

}  // namespace penstock::wire
