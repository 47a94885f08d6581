#include "penstock/wire/http2_stream.hpp"

#include <algorithm>

#include "http2_events.hpp"
#include "http2_writer.hpp"

namespace penstock::wire {
namespace {

using net::Io;

constexpr std::size_t largest_piece = std::size_t{64} * 1024;
// Smaller writes gather, so that the last can carry the end of the stream.
constexpr std::size_t batch_size = std::size_t{16} * 1024;

}  // namespace

void Http2Stream::write_head(Http2Session& session, const http::RequestHead& head,
                             std::string_view scheme, std::string_view authority) {
  const HeaderBlock block = request_block(head, scheme, authority);
  session.attach(
      *this, session.takes_streams()
                 ? nghttp2_submit_request(session.session_, nullptr, block.data(), block.size(),
                                          head.has_body ? &Http2Events::body_source : nullptr, this)
                 : 0);
  state_.unprocessed = !state_.open;
  state_.head_request = head.method == "HEAD";
  begin_output(head.has_body);
}

void Http2Stream::write_head(const http::ResponseHead& head) {
  if (!state_.open) {
    return;
  }
  nghttp2_session* const raw = state_.session->session_;
  const HeaderBlock block = response_block(head);
  if (head.interim()) {
    nghttp2_submit_headers(raw, NGHTTP2_FLAG_NONE, state_.id, nullptr, block.data(), block.size(),
                           nullptr);
    ++state_.unsent_heads;
  } else {
    nghttp2_submit_response(raw, state_.id, block.data(), block.size(),
                            head.has_body ? &Http2Events::body_source : nullptr);
    begin_output(head.has_body);
  }
}

void Http2Stream::begin_output(bool has_body) {
  ++state_.unsent_heads;
  state_.writing_body = has_body;
  state_.output_ending = !has_body;
}

Io Http2Stream::head_status() const {
  if (problem()) {
    return Io::failed;
  }
  if (reader_.has_block()) {
    return Io::ok;
  }
  return over() ? Io::failed : Io::blocked;
}

Io Http2Stream::read_head(http::RequestHead& head) {
  if (const Io status = head_status(); status != Io::ok && !problem()) {
    return status;
  }
  reader_.take(head);
  state_.expects_body = head.has_body;
  return problem() ? Io::failed : Io::ok;
}

Io Http2Stream::read_head(http::ResponseHead& head) {
  if (const Io status = head_status(); status != Io::ok) {
    return status;
  }
  reader_.take(head, state_.head_request);
  state_.expects_body = head.has_body;
  return problem() ? Io::failed : Io::ok;
}

Piece Http2Stream::read_body() {
  if (!state_.expects_body) {
    return {Io::ended};
  }
  if (reading_->empty()) {
    reading_->release();
    std::swap(reading_, arriving_);
  }
  const std::string_view bytes = reading_->view().substr(0, largest_piece);
  reader_.count_body(bytes.size());
  if (problem()) {
    return {Io::failed};
  }
  if (!bytes.empty()) {
    reading_->consume(bytes.size());
    grant_window(bytes.size());
    return {Io::ok, bytes};
  }
  if (!state_.input_ended) {
    return {over() ? Io::failed : Io::blocked};
  }
  if (reader_.has_block()) {
    reader_.take(trailers_);
  }
  return {Io::ended};
}

void Http2Stream::grant_window(std::size_t size) {
  ++state_.progress;
  if (!state_.open || state_.input_ended) {
    return;
  }
  Http2Session& session = *state_.session;
  nghttp2_session_consume_stream(session.session_, state_.id, size);
  const bool keeps_up = reading_->empty() && arriving_->empty();
  state_.read_in_window = keeps_up ? state_.read_in_window + static_cast<std::uint32_t>(size) : 0;
  if (state_.read_in_window >= state_.window / 2) {
    // What holds the sender back may be the round trip, for it is not this reader.
    state_.read_in_window = 0;
    state_.window = session.widen(state_.window);
    nghttp2_session_set_local_window_size(session.session_, NGHTTP2_FLAG_NONE, state_.id,
                                          static_cast<std::int32_t>(state_.window));
  }
  session.send();
}

void Http2Stream::pause_reading() {
  if (reading_->empty()) {
    reading_->release();
  }
}

bool Http2Stream::has_room() const {
  return state_.open && unsent_.size() < batch_size;
}

void Http2Stream::write_body(std::string_view bytes) {
  if (!state_.writing_body || !state_.open || bytes.empty()) {
    return;
  }
  borrowed_ = bytes;
  if (bytes.size() >= batch_size) {
    send();
  }
  unsent_.append(std::exchange(borrowed_, {}));
}

void Http2Stream::end_body(const http::Fields& trailers) {
  if (!std::exchange(state_.writing_body, false)) {
    return;
  }
  state_.output_ending = true;
  for (const http::Field& field : trailers) {
    unsent_trailers_.add(
        {unsent_trailer_text_.keep(field.name), unsent_trailer_text_.keep(field.value), field.id});
  }
}

void Http2Stream::move_unsent_to(net::Buffer& out, std::size_t size) {
  const std::string_view own = unsent_.view().substr(0, size);
  out.append(own);
  unsent_.consume(own.size());
  if (unsent_.empty()) {
    unsent_.release();
  }
  out.append(borrowed_.substr(0, size - own.size()));
  borrowed_.remove_prefix(size - own.size());
}

bool Http2Stream::has_unsent() const {
  return state_.unsent_heads > 0 || !unsent_.empty() || state_.output_ending != state_.output_ended;
}

void Http2Stream::send() {
  state_.awaits_flush = false;
  if (std::exchange(state_.deferred, false)) {
    nghttp2_session_resume_data(state_.session->session_, state_.id);
  }
  state_.session->send();
}

Io Http2Stream::flush() {
  if (state_.open && has_unsent()) {
    send();
  }
  if (!state_.open) {
    return state_.output_ended ? Io::ok : Io::failed;
  }
  state_.awaits_flush = has_unsent();
  return state_.awaits_flush ? Io::blocked : Io::ok;
}

// The socket's deliveries count only while they are what this stream waits for.
base::Duration Http2Stream::since_last_delivery() const {
  if (!state_.open) {
    return base::Duration::max();
  }
  const Http2Session& session = *state_.session;
  const bool waits_for_socket =
      has_unsent() && nghttp2_session_get_remote_window_size(session.session_) > 0 &&
      nghttp2_session_get_stream_remote_window_size(session.session_, state_.id) > 0;
  return waits_for_socket || session.last_sender_ == state_.id
             ? session.channel_.socket().since_last_delivery()
             : base::Duration::max();
}

void Http2Stream::close() {
  Http2Session* const session = state_.session;
  if (session == nullptr) {
    return;
  }
  const bool serves = session->listener_ != nullptr;
  if (serves) {
    // What has come of the answer is still the client's.
    flush();
  }
  if (state_.open) {
    // After a whole answer, a reset without an error only tells the client to stop sending.
    const auto as_server = state_.output_ended ? NGHTTP2_NO_ERROR : NGHTTP2_INTERNAL_ERROR;
    nghttp2_session_set_stream_user_data(session->session_, state_.id, nullptr);
    nghttp2_submit_rst_stream(session->session_, NGHTTP2_FLAG_NONE, state_.id,
                              serves ? as_server : NGHTTP2_CANCEL);
    session->send();
  }
  session->detach(*this);
  state_ = {};
  reader_.clear();
  arriving_->release();
  reading_->release();
  unsent_.release();
  Http2Reader::empty_out(trailers_);
  if (!unsent_trailers_.empty()) {
    Http2Reader::empty_out(unsent_trailers_);
    unsent_trailer_text_.clear();
  }
}

}  // namespace penstock::wire
