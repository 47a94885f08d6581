#include "http1_connection.hpp"

#include "http2_connection.hpp"

namespace penstock::server {
namespace {

using namespace std::literals;
using net::Io;

constexpr std::uint64_t largest_skipped_body = std::uint64_t{256} * 1024;
constexpr base::Duration silence_before_probe = 250ms;
// Enough of the preface to tell it from any request.
constexpr std::string_view http2_sign = wire::http2_preface.substr(0, 6);

}  // namespace

Http1Connection::Http1Connection(Server& server, net::Accepted accepted, std::size_t slot)
    : Connection(server, slot) {
  channel_.socket().adopt(server.loop_, std::move(accepted), *this);
  server.loop_.expire_in(*this, server.draining_ ? grace_when_draining : server.timeouts_.header);
}

// A loop rather than recursion, so that pipelined requests do not grow the stack.
void Http1Connection::run() {
  if (!std::exchange(running_, true)) {
    while (step()) {
    }
    running_ = false;
  }
}

bool Http1Connection::step() {
  switch (phase_) {
    case Phase::fresh:
    case Phase::idle:
      return await_request();
    case Phase::reading_head:
      return read_head();
    case Phase::exchanging:
      call_->status.exchange->advance();
      return phase_ != Phase::exchanging;
    case Phase::skipping_body:
      return skip_body();
    case Phase::lingering:
      if (!keep_lingering()) {
        close();
      }
      break;
    case Phase::closed:
      break;
  }
  return false;
}

void Http1Connection::enter(Phase phase) {
  if (phase_ == Phase::idle || phase == Phase::idle) {
    server_.count_idle(phase == Phase::idle ? 1 : -1);
  }
  phase_ = phase;
}

bool Http1Connection::await_request() {
  net::Buffer& input = channel_.input();
  while (true) {
    // Blank lines before a request are not part of it.
    input.consume(std::min(input.view().find_first_not_of("\r\n"), input.size()));
    const bool undecided = phase_ == Phase::fresh && http2_sign.starts_with(input.view());
    if (!input.empty() && !undecided) {
      break;
    }
    if (const Io filled = channel_.fill(); filled != Io::ok) {
      if (filled != Io::blocked) {
        close();
      }
      return false;
    }
  }
  if (phase_ == Phase::idle) {
    since_ = server_.loop_.uptime();
  } else if (input.view().starts_with(http2_sign)) {
    hand_over_to_http2();
    return false;
  }
  call_ = server_.http1_calls_.take();
  call_->status = {};
  call_->duplex.attach(channel_);
  call_->duplex.reader().start(read_limits());
  enter(Phase::reading_head);
  return true;
}

void Http1Connection::hand_over_to_http2() {
  enter(Phase::closed);
  clear_deadline();
  server_.replace(*this, std::make_unique<Http2Connection>(server_, channel_, slot()));
}

bool Http1Connection::read_head() {
  const Io result = call_->duplex.read_head();
  if (result == Io::blocked) {
    server_.loop_.expire_in(*this, since_ + server_.timeouts_.header - server_.loop_.uptime());
    return false;
  }
  if (result == Io::ok || problem()) {
    begin_exchange();
  } else {
    close();
  }
  return true;
}

void Http1Connection::begin_exchange() {
  channel_.input().shrink();
  clear_deadline();
  enter(Phase::exchanging);
  call_->status.exchange = &server_.handler_.begin(*this);
}

std::optional<http::Problem> Http1Connection::problem() const {
  if (call_->status.head_timed_out) {
    return head_timed_out;
  }
  return call_->duplex.reader().problem();
}

// A client that was never told to continue may send its body or its next request.
bool Http1Connection::awaits_continue() {
  return head().fields.has(http::FieldId::expect) && !call_->status.continued;
}

bool Http1Connection::can_skip_body() {
  return head().content_length.value_or(UINT64_MAX) <= largest_skipped_body && !awaits_continue();
}

void Http1Connection::write_head(const http::ResponseHead& answer) {
  Http1Call::Status& status = call_->status;
  const auto& reader = call_->duplex.reader();
  const bool old_client = head().version == http::Version::http_1_0;
  if (answer.interim() && old_client) {
    return;
  }
  const wire::Framing framing = wire::framing_for(answer, head().version);
  std::string_view connection;
  if (answer.status >= 200) {
    // After a success the upload may go on, as in a two-way stream. After a refusal it will not.
    const bool abandons_body =
        !reader.done() && (answer.status >= 300 ? !can_skip_body() : awaits_continue());
    status.close_delimited = framing == wire::Framing::close;
    status.keep_alive = reader.keep_alive() && server_.keep_alive_ && !status.close_delimited &&
                        !abandons_body && answer.status != 408;
    connection = !status.keep_alive ? "close"sv : old_client ? "keep-alive"sv : ""sv;
  }
  status.continued = status.continued || answer.status == 100;
  status.answered = !answer.interim();
  wire::write_response_head(channel_.output(), answer, framing, connection);
  if (std::exchange(status.first_byte_sent, false)) {
    channel_.output().consume(1);
  }
  call_->duplex.begin_body(framing);
}

bool Http1Connection::gone() {
  const net::Socket& socket = channel_.socket();
  if (socket.peer_has_closed() && !call_->status.progress_since_fin) {
    call_->status.progress_since_fin = channel_.progress();
    server_.loop_.expire_in(*this, silence_before_probe);
  }
  return static_cast<bool>(socket.error());
}

// A FIN comes both from a client that has left and from one that has only finished sending. Only
// the first answers more bytes with a reset. So, if the upstream is silent, send a byte that is
// bound to come next: the H of the status line, or a leading zero of the next chunk's size.
void Http1Connection::probe_client() {
  Http1Call::Status& status = call_->status;
  server_.loop_.expire_in(*this, silence_before_probe);
  if (std::exchange(status.progress_since_fin, channel_.progress()) != channel_.progress()) {
    status.probed = false;
    return;
  }
  if (!channel_.output().empty() || std::exchange(status.probed, true)) {
    return;
  }
  if (!status.answered && !status.first_byte_sent) {
    status.first_byte_sent = channel_.socket().write("H").size == 1;
  } else if (call_->duplex.framing() == wire::Framing::chunks) {
    status.zero_sent = true;
    channel_.socket().write("0");
  }
  run();
}

void Http1Connection::finish() {
  const auto& reader = call_->duplex.reader();
  const bool all_read = reader.done() && !problem() && !call_->duplex.tunnelling();
  if (call_->status.keep_alive && all_read) {
    await_next_request();
  } else if (call_->status.keep_alive && can_skip_body()) {
    enter(Phase::skipping_body);
    since_ = server_.loop_.uptime();
  } else if (all_read && !reader.keep_alive() && channel_.input().empty()) {
    close();
  } else {
    begin_lingering();
  }
  run();
}

void Http1Connection::abort() {
  if (call_->status.zero_sent && call_->duplex.framing() == wire::Framing::chunks) {
    // Some clients take a lone zero for the last chunk.
    channel_.output().append("1");
  }
  // What has come of the answer is still the client's.
  channel_.socket().write(channel_.output().view());
  if (call_->status.close_delimited) {
    channel_.socket().reset_on_close();
  }
  close();
}

void Http1Connection::await_next_request() {
  end_call();
  enter(Phase::idle);
  since_ = server_.loop_.uptime();
  server_.loop_.expire_in(*this, server_.draining_ ? grace_when_draining : server_.timeouts_.idle);
}

bool Http1Connection::skip_body() {
  Io result = Io::ok;
  while (result == Io::ok) {
    result = call_->duplex.read_body().result;
  }
  if (result == Io::ended) {
    await_next_request();
  } else if (result == Io::failed) {
    close();
  } else {
    server_.loop_.expire_in(
        *this, std::min(server_.timeouts_.body, since_ + longest_linger - server_.loop_.uptime()));
  }
  return result != Io::blocked;
}

void Http1Connection::begin_lingering() {
  end_call();
  enter(Phase::lingering);
  start_to_linger();
}

void Http1Connection::on_deadline() {
  if (phase_ == Phase::exchanging) {
    probe_client();
  } else if (phase_ == Phase::reading_head) {
    call_->status.head_timed_out = true;
    begin_exchange();
    run();
  } else {
    close();
  }
}

void Http1Connection::wind_down() {
  if (phase_ == Phase::fresh || phase_ == Phase::idle) {
    server_.loop_.expire_in(*this, grace_when_draining);
  }
}

void Http1Connection::cut_off(std::string_view reason) {
  if (phase_ == Phase::exchanging) {
    call_->status.exchange->cancel(reason);
  } else {
    close();
  }
}

void Http1Connection::end_call() {
  if (call_) {
    call_->duplex.reader().clear();
    server_.http1_calls_.give(std::move(call_));
  }
}

void Http1Connection::close() {
  end_call();
  enter(Phase::closed);
  leave_server();
}

}  // namespace penstock::server
