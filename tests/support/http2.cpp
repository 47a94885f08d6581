#include "support/http2.hpp"

#include <nghttp2/nghttp2.h>
#include <sys/socket.h>

#include <array>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

namespace penstock::support {
namespace {

constexpr std::int32_t stream_window = 256 * 1024;

std::uint8_t* bytes_of(const std::string& text) {
  return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
}

std::string text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

std::vector<nghttp2_nv> lines_of(const Fields& block) {
  std::vector<nghttp2_nv> lines;
  lines.reserve(block.lines.size());
  for (const auto& [name, value] : block.lines) {
    lines.push_back({bytes_of(name), bytes_of(value), name.size(), value.size()});
  }
  return lines;
}

struct StreamState {
  Http2::Head arriving;
  std::deque<Http2::Head> heads;
  std::string input;
  Fields trailers;
  bool input_ended = false;
  std::string output;
  // Set once the body has been ended.
  std::optional<Fields> last_fields;
  std::optional<std::uint32_t> closed_with;
};

}  // namespace

Fields request_block(const std::string& method, const std::string& path, const Fields& more) {
  Fields block{
      {{":method", method}, {":scheme", "http"}, {":authority", "api.test"}, {":path", path}}};
  block.lines.insert(block.lines.end(), more.lines.begin(), more.lines.end());
  return block;
}

struct Http2::State {
  using Lock = std::unique_lock<std::mutex>;
  using Bytes = const std::uint8_t*;

  static State& of(void* user) { return *static_cast<State*>(user); }

  static int on_field(nghttp2_session* /*session*/, const nghttp2_frame* frame, Bytes name_bytes,
                      std::size_t name_size, Bytes value_bytes, std::size_t value_size,
                      std::uint8_t /*flags*/, void* user) {
    Head& head = of(user).streams[frame->hd.stream_id].arriving;
    const std::string name = text_of(name_bytes, name_size);
    const std::string value = text_of(value_bytes, value_size);
    if (name == ":status") {
      head.status = std::stoi(value);
    } else if (name == ":method") {
      head.method = value;
    } else if (name == ":path") {
      head.target = value;
    } else if (name != ":scheme") {
      head.fields.lines.emplace_back(name == ":authority" ? "host" : name, value);
    }
    return 0;
  }

  static int on_data(nghttp2_session* session, std::uint8_t /*flags*/, Stream id, Bytes data,
                     std::size_t size, void* user) {
    of(user).streams[id].input += text_of(data, size);
    return nghttp2_session_consume_connection(session, size);
  }

  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* user) {
    State& state = of(user);
    if (frame->hd.type == NGHTTP2_GOAWAY) {
      state.goaway = frame->goaway.error_code;
    }
    if (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA) {
      return 0;
    }
    StreamState& stream = state.streams[frame->hd.stream_id];
    stream.input_ended = (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    Head head = std::exchange(stream.arriving, {});
    head.ends_stream = stream.input_ended;
    if (!head.method.empty()) {
      state.unaccepted.push_back(frame->hd.stream_id);
    }
    if (head.status != 0 || !head.method.empty()) {
      stream.heads.push_back(head);
    } else {
      stream.trailers = head.fields;
    }
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, Stream id, std::uint32_t error, void* user) {
    of(user).streams[id].closed_with = error;
    return 0;
  }

  static ssize_t give_body(nghttp2_session* session, Stream id, std::uint8_t* space,
                           std::size_t most, std::uint32_t* flags, nghttp2_data_source* /*source*/,
                           void* user) {
    StreamState& stream = of(user).streams[id];
    const std::size_t size = stream.output.copy(reinterpret_cast<char*>(space), most);
    stream.output.erase(0, size);
    if (!stream.last_fields || !stream.output.empty()) {
      return size > 0 ? static_cast<ssize_t>(size) : ssize_t{NGHTTP2_ERR_DEFERRED};
    }
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (const auto trailers = lines_of(*stream.last_fields); !trailers.empty()) {
      *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      nghttp2_submit_trailer(session, id, trailers.data(), trailers.size());
    }
    return static_cast<ssize_t>(size);
  }

  State(Connection opened, Role role) : connection(std::move(opened)) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_field);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_option* options = nullptr;
    nghttp2_option_new(&options);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_max_send_header_block_length(options, 1 << 20);
    (role == Role::client ? nghttp2_session_client_new2 : nghttp2_session_server_new2)(
        &session, callbacks, this, options);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    const nghttp2_settings_entry setting{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window};
    nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, &setting, 1);
    nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, 16 * stream_window);
  }

  void receive_all() {
    std::array<std::uint8_t, 65536> buffer;
    for (bool open = true; open; changed.notify_all()) {
      const ssize_t size = recv(connection.descriptor(), buffer.data(), buffer.size(), 0);
      const Lock lock(mutex);
      open = size > 0 && nghttp2_session_mem_recv(session, buffer.data(), size) >= 0;
      ended = !open;
    }
    shutdown(connection.descriptor(), SHUT_RDWR);
  }

  void send_all() {
    for (Lock lock(mutex); !ended;) {
      std::string frames;
      Bytes bytes = nullptr;
      for (ssize_t size = 0; (size = nghttp2_session_mem_send(session, &bytes)) > 0;) {
        frames += text_of(bytes, size);
      }
      changed.notify_all();
      if (frames.empty()) {
        changed.wait(lock);
      } else {
        lock.unlock();
        send(connection.descriptor(), frames.data(), frames.size(), MSG_NOSIGNAL);
        lock.lock();
      }
    }
  }

  // What is done under the lock may give the sending thread work.
  Lock lock() {
    Lock held(mutex);
    changed.notify_all();
    return held;
  }

  template <typename Condition>
  Lock await(Stream id, const std::string& what, Condition holds) {
    Lock held(mutex);
    if (!changed.wait_for(held, patience,
                          [&] { return holds() || ended || streams[id].closed_with; })) {
      throw TimedOut(what);
    }
    if (!holds()) {
      throw Closed("the stream or its connection ended before " + what);
    }
    changed.notify_all();
    return held;
  }

  static constexpr nghttp2_data_provider body{{}, give_body};

  Connection connection;
  nghttp2_session* session = nullptr;
  std::mutex mutex;
  std::condition_variable changed;
  std::map<Stream, StreamState> streams;
  std::deque<Stream> unaccepted;
  std::optional<std::uint32_t> goaway;
  bool ended = false;
  std::thread receiver;
  std::thread sender;
};

Http2::Http2(Connection connection, Role role)
    : state_(std::make_unique<State>(std::move(connection), role)) {
  state_->receiver = std::thread(&State::receive_all, state_.get());
  state_->sender = std::thread(&State::send_all, state_.get());
}

Http2::~Http2() {
  close();
  state_->receiver.join();
  state_->sender.join();
  nghttp2_session_del(state_->session);
}

void Http2::close() {
  shutdown(state_->connection.descriptor(), SHUT_RDWR);
}

Http2::Stream Http2::open(const Fields& block, bool has_body) {
  const auto lock = state_->lock();
  const auto lines = lines_of(block);
  return nghttp2_submit_request(state_->session, nullptr, lines.data(), lines.size(),
                                has_body ? &State::body : nullptr, nullptr);
}

Http2::Stream Http2::accept() {
  const auto lock = state_->await(0, "a request", [&] { return !state_->unaccepted.empty(); });
  const Stream stream = state_->unaccepted.front();
  state_->unaccepted.pop_front();
  return stream;
}

void Http2::send_head(Stream stream, const Fields& block, bool has_body) {
  const auto lock = state_->lock();
  const auto lines = lines_of(block);
  if (block[":status"].starts_with('1')) {
    nghttp2_submit_headers(state_->session, NGHTTP2_FLAG_NONE, stream, nullptr, lines.data(),
                           lines.size(), nullptr);
  } else {
    nghttp2_submit_response(state_->session, stream, lines.data(), lines.size(),
                            has_body ? &State::body : nullptr);
  }
}

void Http2::send_body(Stream stream, std::string_view bytes) {
  {
    const auto lock = state_->lock();
    state_->streams[stream].output += bytes;
    nghttp2_session_resume_data(state_->session, stream);
  }
  state_->await(stream, "room to send", [&] { return state_->streams[stream].output.empty(); });
}

void Http2::end_body(Stream stream, const Fields& trailers) {
  const auto lock = state_->lock();
  state_->streams[stream].last_fields = trailers;
  nghttp2_session_resume_data(state_->session, stream);
}

void Http2::reset(Stream stream) {
  const auto lock = state_->lock();
  if (!state_->streams[stream].closed_with) {
    nghttp2_submit_rst_stream(state_->session, NGHTTP2_FLAG_NONE, stream, NGHTTP2_CANCEL);
  }
}

void Http2::ping() {
  const auto lock = state_->lock();
  nghttp2_submit_ping(state_->session, NGHTTP2_FLAG_NONE, nullptr);
}

Http2::Head Http2::read_head(Stream stream) {
  const auto lock =
      state_->await(stream, "a head", [&] { return !state_->streams[stream].heads.empty(); });
  std::deque<Head>& heads = state_->streams[stream].heads;
  Head head = std::move(heads.front());
  heads.pop_front();
  return head;
}

std::string Http2::read_some_body(Stream stream) {
  const auto lock = state_->await(stream, "more of a body", [&] {
    return !state_->streams[stream].input.empty() || state_->streams[stream].input_ended;
  });
  std::string part = std::exchange(state_->streams[stream].input, {});
  nghttp2_session_consume_stream(state_->session, stream, part.size());
  return part;
}

Fields Http2::trailers(Stream stream) {
  const auto lock = state_->lock();
  return state_->streams[stream].trailers;
}

Http2::Head Http2::read(Stream stream) {
  Head message = read_head(stream);
  for (std::string part; !(part = read_some_body(stream)).empty();) {
    message.body += part;
  }
  message.trailers = trailers(stream);
  return message;
}

std::int32_t Http2::window(Stream stream) {
  const auto lock = state_->lock();
  return nghttp2_session_get_stream_remote_window_size(state_->session, stream);
}

bool Http2::is_closed(Stream stream) {
  const auto lock = state_->lock();
  return state_->streams[stream].closed_with.has_value();
}

std::uint32_t Http2::await_close(Stream stream) {
  const auto lock = state_->await(stream, "the stream's end",
                                  [&] { return state_->streams[stream].closed_with.has_value(); });
  return state_->streams[stream].closed_with.value_or(0);
}

std::uint32_t Http2::await_goaway() {
  const auto lock = state_->await(0, "a GOAWAY", [&] { return state_->goaway.has_value(); });
  return state_->goaway.value_or(0);
}

void Http2::await_end() {
  state_->await(0, "the connection's end", [&] { return state_->ended; });
}

}  // namespace penstock::support
