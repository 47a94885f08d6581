#include "http2_events.hpp"

#include <algorithm>
#include <memory>
#include <new>

#include "http2_writer.hpp"

namespace penstock::wire {
namespace {

constexpr std::size_t frame_header_size = 9;
// nghttp2 limits the resets that a client sends, but not those that it provokes.
constexpr std::size_t most_faults = 500;

Http2Session& session_of(void* user) {
  return *static_cast<Http2Session*>(user);
}

// Null once the stream has been closed on this side.
Http2Stream* find_stream(nghttp2_session* raw, std::int32_t id) {
  return static_cast<Http2Stream*>(nghttp2_session_get_stream_user_data(raw, id));
}

bool carries_message(const nghttp2_frame& frame) {
  return frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA;
}

bool ends_stream(const nghttp2_frame& frame) {
  return (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

bool blames_peer(const nghttp2_frame& frame) {
  if (frame.hd.type != NGHTTP2_RST_STREAM) {
    return false;
  }
  const std::uint32_t error = frame.rst_stream.error_code;
  return error != NGHTTP2_NO_ERROR && error != NGHTTP2_CANCEL && error != NGHTTP2_INTERNAL_ERROR;
}

}  // namespace

const nghttp2_data_provider Http2Events::body_source{{}, measure_data};

const nghttp2_session_callbacks* Http2Events::callbacks() {
  static const auto table = [] {
    nghttp2_session_callbacks* made = nullptr;
    if (nghttp2_session_callbacks_new(&made) != 0) {
      throw std::bad_alloc();
    }
    nghttp2_session_callbacks_set_on_begin_headers_callback(made, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback2(made, on_field);
    nghttp2_session_callbacks_set_on_invalid_header_callback2(made, on_invalid_field);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(made, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(made, on_frame_received);
    nghttp2_session_callbacks_set_on_frame_send_callback(made, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(made, on_close);
    nghttp2_session_callbacks_set_send_data_callback(made, send_data);
    return std::shared_ptr<nghttp2_session_callbacks>(made, nghttp2_session_callbacks_del);
  }();
  return table.get();
}

int Http2Events::on_begin_headers(nghttp2_session* raw, const nghttp2_frame* frame, void* user) {
  Http2Session& session = session_of(user);
  const std::int32_t id = frame->hd.stream_id;
  if (frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
    Http2Stream* const accepted = session.listener_->accept_stream();
    if (accepted == nullptr) {
      return nghttp2_submit_rst_stream(raw, NGHTTP2_FLAG_NONE, id, NGHTTP2_REFUSED_STREAM);
    }
    session.attach(*accepted, id);
    nghttp2_session_set_stream_user_data(raw, id, accepted);
  }
  if (Http2Stream* stream = find_stream(raw, id)) {
    stream->state_.heard = true;
  }
  return 0;
}

int Http2Events::on_field(nghttp2_session* raw, const nghttp2_frame* frame, nghttp2_rcbuf* name,
                          nghttp2_rcbuf* value, std::uint8_t /*flags*/, void* /*user*/) {
  Http2Stream* const stream = find_stream(raw, frame->hd.stream_id);
  if (stream != nullptr && frame->hd.type == NGHTTP2_HEADERS) {
    stream->reader_.add(name, value);
  }
  return 0;
}

int Http2Events::on_invalid_field(nghttp2_session* raw, const nghttp2_frame* frame,
                                  nghttp2_rcbuf* /*name*/, nghttp2_rcbuf* /*value*/,
                                  std::uint8_t /*flags*/, void* /*user*/) {
  if (Http2Stream* stream = find_stream(raw, frame->hd.stream_id)) {
    stream->refuse({400, "A header field is malformed."});
  }
  return 0;
}

int Http2Events::on_data(nghttp2_session* raw, std::uint8_t /*flags*/, std::int32_t id, Bytes data,
                         std::size_t size, void* user) {
  if (Http2Stream* stream = find_stream(raw, id)) {
    stream->arriving_->append(as_text(data, size));
    ++stream->state_.progress;
    session_of(user).wake(*stream);
  }
  return nghttp2_session_consume_connection(raw, size);
}

int Http2Events::on_frame_received(nghttp2_session* raw, const nghttp2_frame* frame, void* user) {
  Http2Session& session = session_of(user);
  session.greeted_ = true;
  Http2Stream* const stream =
      carries_message(*frame) ? find_stream(raw, frame->hd.stream_id) : nullptr;
  if (stream == nullptr) {
    return 0;
  }
  if (frame->hd.type == NGHTTP2_HEADERS) {
    stream->reader_.end_block(ends_stream(*frame));
    ++stream->state_.progress;
  }
  stream->state_.input_ended = ends_stream(*frame);
  session.wake(*stream);
  return 0;
}

int Http2Events::on_frame_sent(nghttp2_session* raw, const nghttp2_frame* frame, void* user) {
  Http2Session& session = session_of(user);
  session.last_sender_ = frame->hd.type == NGHTTP2_DATA ? frame->hd.stream_id : 0;
  if (session.listener_ != nullptr && blames_peer(*frame) && ++session.faults_ == most_faults) {
    return nghttp2_submit_goaway(raw, NGHTTP2_FLAG_NONE,
                                 nghttp2_session_get_last_proc_stream_id(raw),
                                 NGHTTP2_ENHANCE_YOUR_CALM, nullptr, 0);
  }
  Http2Stream* const stream =
      carries_message(*frame) ? find_stream(raw, frame->hd.stream_id) : nullptr;
  if (stream == nullptr) {
    return 0;
  }
  Http2Stream::State& state = stream->state_;
  state.unsent_heads -= frame->hd.type == NGHTTP2_HEADERS ? 1 : 0;
  state.output_ended = ends_stream(*frame);
  ++state.progress;
  if (state.awaits_flush) {
    session.wake(*stream);
  }
  return 0;
}

int Http2Events::on_close(nghttp2_session* raw, std::int32_t id, std::uint32_t error, void* user) {
  if (Http2Stream* stream = find_stream(raw, id)) {
    stream->state_.open = false;
    stream->state_.unprocessed = error == NGHTTP2_REFUSED_STREAM && !stream->heard();
    if (stream->broken()) {
      session_of(user).wake(*stream);
    }
  }
  return 0;
}

ssize_t Http2Events::measure_data(nghttp2_session* raw, std::int32_t id, std::uint8_t* /*unused*/,
                                  std::size_t most, std::uint32_t* flags,
                                  nghttp2_data_source* /*source*/, void* /*user*/) {
  Http2Stream* const stream = find_stream(raw, id);
  if (stream == nullptr) {
    return NGHTTP2_ERR_DEFERRED;
  }
  Http2Stream::State& state = stream->state_;
  const std::size_t size = std::min(most, stream->unsent_size());
  if (size == 0 && !state.output_ending) {
    state.deferred = true;
    return NGHTTP2_ERR_DEFERRED;
  }
  *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
  if (state.output_ending && size == stream->unsent_size()) {
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (!stream->unsent_trailers_.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const HeaderBlock block = trailer_block(stream->unsent_trailers_);
      if (nghttp2_submit_trailer(raw, id, block.data(), block.size()) != 0) {
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
      }
      ++state.unsent_heads;
    }
  }
  return static_cast<ssize_t>(size);
}

// Follows `measure_data` at once.
int Http2Events::send_data(nghttp2_session* raw, nghttp2_frame* frame, Bytes header,
                           std::size_t size, nghttp2_data_source* /*source*/, void* user) {
  Http2Stream& stream = *find_stream(raw, frame->hd.stream_id);
  net::Buffer& out = session_of(user).channel_.output();
  if (out.empty() && stream.unsent_size() > size) {
    // More frames follow, and growing for each would copy those before it.
    out.prepare(Http2Session::most_output + size);
  }
  out.append(as_text(header, frame_header_size));
  stream.move_unsent_to(out, size);
  return out.size() < Http2Session::most_output ? 0 : NGHTTP2_ERR_PAUSE;
}

}  // namespace penstock::wire
