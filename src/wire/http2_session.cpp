#include "penstock/wire/http2_session.hpp"

#include <algorithm>
#include <memory>
#include <new>

#include "http2_events.hpp"
#include "http2_memory.hpp"

namespace penstock::wire {
namespace {

using net::Io;

constexpr std::size_t mebibyte = std::size_t{1024} * 1024;
constexpr std::size_t frame_size = std::size_t{16} * 1024;
// It holds no memory: the streams' windows do.
constexpr std::int32_t connection_window = 1 << 30;
// What the streams' windows may grow by, together.
constexpr std::size_t most_lent_by_session = 8 * mebibyte;
constexpr std::size_t most_lent_by_thread = 64 * mebibyte;
// Frames that a peer which does not read has made us owe it.
constexpr std::size_t most_queued_frames = 2000;
constexpr std::uint64_t reset_burst = 1000;
constexpr std::uint64_t resets_per_second = 100;

thread_local std::size_t lent_by_thread = 0;

auto make_options(const ReadLimits& limits) {
  nghttp2_option* options = nullptr;
  if (nghttp2_option_new(&options) != 0) {
    throw std::bad_alloc();
  }
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_closed_streams(options, 1);
  nghttp2_option_set_peer_max_concurrent_streams(options, Http2Session::most_streams);
  nghttp2_option_set_stream_reset_rate_limit(options, reset_burst, resets_per_second);
  // Enough to read a head that is well over the limit, and answer it.
  nghttp2_option_set_max_continuations(options, 8 + 2 * limits.header_size / frame_size);
  // Heads were bounded when they were read.
  nghttp2_option_set_max_send_header_block_length(options, 1024 * mebibyte);
  return std::unique_ptr<nghttp2_option, void (*)(nghttp2_option*)>(options, nghttp2_option_del);
}

}  // namespace

Http2Session::Http2Session(net::Loop& loop, net::Channel& channel, net::Watcher& owner,
                           const ReadLimits& limits, Http2Listener* listener)
    : loop_(loop), channel_(channel), owner_(owner), listener_(listener), limits_(limits) {
  const bool serves = listener != nullptr;
  const auto make = serves ? nghttp2_session_server_new3 : nghttp2_session_client_new3;
  if (make(&session_, Http2Events::callbacks(), this, make_options(limits).get(), http2_memory()) !=
      0) {
    throw std::bad_alloc();
  }
  const auto setting =
      serves ? nghttp2_settings_entry{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, most_streams}
             : nghttp2_settings_entry{NGHTTP2_SETTINGS_ENABLE_PUSH, 0};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, &setting, 1);
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, connection_window);
}

Http2Session::~Http2Session() {
  nghttp2_session_del(session_);
}

bool Http2Session::run() {
  if (over_ || std::exchange(running_, true)) {
    return !over_;
  }
  Io input = Io::ok;
  while (input == Io::ok && !over_) {
    input = receive();
    // First, so that a stream which is about to be reset starts no work.
    send();
    tell_streams();
  }
  running_ = false;
  if (over_ || write() == Io::failed || input != Io::blocked || failed_ || !has_work()) {
    abandon();
  }
  return !over_;
}

Io Http2Session::receive() {
  net::Buffer& input = channel_.input();
  if (const Io filled = input.empty() ? channel_.fill() : Io::ok; filled != Io::ok) {
    return filled;
  }
  const std::string_view bytes = input.view();
  input.consume(bytes.size());
  failed_ = failed_ ||
            nghttp2_session_mem_recv(session_, reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                     bytes.size()) < 0 ||
            nghttp2_session_get_outbound_queue_size(session_) > most_queued_frames;
  return failed_ ? Io::failed : Io::ok;
}

// Frames gather in the output, which leaves when it is full or the loop's turn ends.
void Http2Session::send() {
  while (!over_ && pack_frames()) {
    if (write() != Io::ok) {
      return;
    }
  }
  if (!running_ && !over_) {
    write();
  }
}

// Returns whether it stopped because the output is full.
bool Http2Session::pack_frames() {
  net::Buffer& out = channel_.output();
  ssize_t size = 1;
  while (size > 0 && !failed_ && out.size() < most_output) {
    const std::uint8_t* bytes = nullptr;
    size = nghttp2_session_mem_send(session_, &bytes);
    if (size > 0) {
      out.append(as_text(bytes, size));
    } else if (size < 0) {
      failed_ = true;
      ask_to_run();
    }
  }
  return out.size() >= most_output;
}

Io Http2Session::write() {
  const Io flushed = channel_.flush();
  if (flushed == Io::failed) {
    // Answers may still be readable, in front of the peer's reset.
    ask_to_run();
  }
  return flushed;
}

void Http2Session::wake(Http2Stream& stream) {
  if (!stream.woken_.is_linked()) {
    woken_.push_back(stream);
    ask_to_run();
  }
}

void Http2Session::ask_to_run() {
  if (!running_) {
    loop_.expire_in(*this, base::Duration(0));
  }
}

void Http2Session::tell_streams() {
  while (!woken_.empty()) {
    Http2Stream& stream = woken_.front();
    woken_.pop_front();
    stream.watcher_.on_ready();
  }
}

bool Http2Session::has_work() const {
  return nghttp2_session_want_read(session_) != 0 || nghttp2_session_want_write(session_) != 0;
}

void Http2Session::abandon() {
  over_ = true;
  for (Http2Stream& stream : streams_) {
    if (std::exchange(stream.state_.open, false)) {
      stream.state_.lost = true;
      wake(stream);
    }
  }
  clear_deadline();
  tell_streams();
}

void Http2Session::announce_end() {
  nghttp2_submit_shutdown_notice(session_);
  send();
}

void Http2Session::go_away() {
  nghttp2_submit_goaway(session_, NGHTTP2_FLAG_NONE,
                        nghttp2_session_get_last_proc_stream_id(session_), NGHTTP2_NO_ERROR,
                        nullptr, 0);
  send();
  ask_to_run();
}

bool Http2Session::takes_streams() const {
  return !over_ && !failed_ && nghttp2_session_check_request_allowed(session_) != 0;
}

std::size_t Http2Session::stream_limit() const {
  const std::size_t allowed =
      nghttp2_session_get_remote_settings(session_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  return std::min(allowed, most_streams);
}

void Http2Session::attach(Http2Stream& stream, std::int32_t id) {
  stream.state_ = {.session = this, .id = id, .open = id > 0};
  stream.reader_.start(limits_);
  streams_.push_back(stream);
  ++stream_count_;
}

void Http2Session::detach(Http2Stream& stream) {
  const std::size_t lent = stream.state_.window - Http2Stream::first_window;
  lent_window_ -= lent;
  lent_by_thread -= std::min(lent, lent_by_thread);
  stream.member_.unlink();
  stream.woken_.unlink();
  if (--stream_count_ == 0 && !over_ && !has_work()) {
    ask_to_run();
  }
}

// A stream gets only a share of what is left, so that the next one finds some too.
std::uint32_t Http2Session::widen(std::uint32_t window) {
  const std::size_t own = window - Http2Stream::first_window;
  const std::size_t share = std::min((most_lent_by_session - lent_window_ + own) / 2,
                                     (most_lent_by_thread - lent_by_thread + own) / 8);
  const std::size_t more = std::min(std::max(share, own) - own, std::size_t{3} * window);
  lent_window_ += more;
  lent_by_thread += more;
  return window + static_cast<std::uint32_t>(more);
}

}  // namespace penstock::wire
