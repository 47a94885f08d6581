#include "http1_connection.hpp"

namespace penstock::upstream {

using net::Io;

Http1Connection::Http1Connection(std::shared_ptr<EndpointPool> pool)
    : Stream(std::move(pool)),
      dialer_(
          new Dialer(home(), channel_.socket(), *this, *this, home().target().http1_tls.get())) {}

void Http1Connection::dial() {
  const Io result = dialer_->advance();
  if (result == Io::failed) {
    fail(dialer_->failure());
  }
  if (result != Io::blocked) {
    dialer_.reset();
  }
}

// The user may end the lease, so telling it comes last. The same goes for `discard_idle`.
void Http1Connection::on_ready() {
  if (dialer_) {
    dial();
  }
  if (user_ != nullptr) {
    user_->on_ready();
  } else if (!is_quiet()) {
    // Closed by the upstream, or it sent bytes that answer no request.
    home().discard_idle(*this);
  }
}

void Http1Connection::on_deadline() {
  if (user_ == nullptr) {
    home().discard_idle(*this);
  } else {
    on_ready();
  }
}

void Http1Connection::start(net::Watcher& user, const http::RequestHead& head) {
  user_ = &user;
  answered_ = after_interim_ = false;
  head_request_ = head.method == "HEAD";
  upgrade_request_ = head.websocket;
  clear_deadline();
  if (dialer_) {
    dial();
  }
  duplex_.attach(channel_);
  start_reading_head();
  wire::write_request_head(channel_.output(), head, host_for(head));
  duplex_.begin_body(wire::framing_for(head, http::Version::http_1_1));
}

void Http1Connection::start_reading_head() {
  const std::uint64_t size = home().header_size();
  duplex_.reader().start({.header_size = size, .target_size = size}, head_request_);
}

Io Http1Connection::read_head() {
  if (has_failed() || dialer_) {
    return has_failed() ? Io::failed : Io::blocked;
  }
  if (std::exchange(after_interim_, false)) {
    start_reading_head();
  }
  const Io result = duplex_.read_head();
  if (result == Io::blocked) {
    return result;
  }
  if (result != Io::ok || (head().websocket && !upgrade_request_)) {
    note_read_failure();
    return Io::failed;
  }
  answered_ = true;
  after_interim_ = head().interim();
  note_answer(head().status);
  return Io::ok;
}

void Http1Connection::note_read_failure() {
  if (const auto problem = duplex_.reader().problem()) {
    fail_with_bad_answer(problem->detail);
  } else if (head().websocket) {
    fail_with_bad_answer("It switched protocols unasked.");
  } else if (answered_ || !channel_.input().empty()) {
    fail_with_bad_answer("It is cut off.");
  } else {
    fail_unanswered();
  }
}

bool Http1Connection::is_quiet() {
  return channel_.input().empty() && channel_.socket().is_quiet();
}

bool Http1Connection::reusable() {
  const auto& reader = duplex_.reader();
  const bool complete = answered_ && !after_interim_ && !has_failed() && reader.done() &&
                        duplex_.framing() == wire::Framing::none && channel_.output().empty();
  // A 204 that declares a body may yet send one. After a refused upgrade, the upstream may no
  // longer be reading HTTP.
  const bool suspect = upgrade_request_ || (head().status == 204 && head().content_length > 0U);
  return complete && !suspect && reader.keep_alive() && is_quiet();
}

void Http1Connection::end() {
  std::unique_ptr<Http1Connection> self(this);
  if (duplex_.tunnelling()) {
    // A client's last message may have come together with its reset.
    channel_.socket().write(channel_.output().view());
  } else if (reusable()) {
    user_ = nullptr;
    idle_since_ = home().loop().uptime();
    home().loop().expire_in(*this, longest_idle);
    home().take_back(std::move(self));
  }
}

}  // namespace penstock::upstream
