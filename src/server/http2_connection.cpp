#include "http2_connection.hpp"

namespace penstock::server {
namespace {

using net::Io;

// A reset stream is replaced before its call has heard of it, or while a charge awaits its answer.
constexpr std::size_t most_calls = 2 * wire::Http2Session::most_streams;
// As many as the HTTP/1.1 connections that a browser would open instead.
constexpr std::size_t most_calls_when_full = 6;
constexpr base::Duration longest_skip{2'000};

}  // namespace

wire::Http2Stream& Http2Call::attach(Http2Connection& connection) {
  connection_ = &connection;
  phase_ = Phase::arriving;
  return duplex_;
}

const http::Address& Http2Call::peer() const {
  return connection_->socket().peer();
}

bool Http2Call::secure() const {
  return connection_->socket().secure();
}

void Http2Call::on_ready() {
  if (phase_ == Phase::skipping_body) {
    skip_body();
    return;
  }
  if (arriving()) {
    if (duplex_.broken()) {
      end();
      return;
    }
    if (duplex_.read_head(head_) == Io::blocked) {
      return;
    }
    phase_ = Phase::exchanging;
    exchange_ = &connection_->begin_exchange(*this);
  }
  exchange_->advance();
}

void Http2Call::refuse(http::Problem problem) {
  duplex_.refuse(problem);
  on_ready();
}

void Http2Call::cut_off(std::string_view reason) {
  if (phase_ == Phase::exchanging) {
    exchange_->cancel(reason);
  } else {
    end();
  }
}

// Some clients drop an early answer that a reset follows at once, so they get a moment to stop.
void Http2Call::finish() {
  if (duplex_.over()) {
    end();
    return;
  }
  phase_ = Phase::skipping_body;
  connection_->server_.loop().expire_in(*this, longest_skip);
  skip_body();
}

void Http2Call::skip_body() {
  while (duplex_.read_body().result == Io::ok) {
  }
  if (duplex_.over()) {
    end();
  }
}

void Http2Call::end() {
  clear_deadline();
  duplex_.close();
  wire::Http2Reader::empty_out(head_.fields);
  connection_->end_call(*this);
}

Http2Connection::Http2Connection(Server& server, net::Channel& channel, std::size_t slot)
    : Connection(server, slot),
      session_(server.loop_, channel_, *this, read_limits(), this),
      end_of_grace_(server.loop_, [this] { session_.go_away(); }) {
  channel_.take_over(channel, *this);
}

void Http2Connection::run() {
  if (phase_ == Phase::open) {
    running_ = true;
    session_.set_limits(read_limits());
    phase_ = session_.run() ? Phase::open : Phase::ending;
    running_ = false;
    if (!server_.keep_alive_ && (served_ || server_.draining_)) {
      wind_down();
    }
  }
  settle();
}

bool Http2Connection::has_room() const {
  const bool full = server_.stream_count_ >= server_.most_streams_.load(std::memory_order_relaxed);
  return calls_.size() < (full ? most_calls_when_full : most_calls);
}

wire::Http2Stream* Http2Connection::accept_stream() {
  if (!has_room()) {
    return nullptr;
  }
  newest_call_since_ = server_.loop_.uptime();
  if (calls_.empty()) {
    since_ = newest_call_since_;
  }
  ++server_.stream_count_;
  calls_.push_back(*server_.http2_calls_.take().release());
  return &calls_.back().attach(*this);
}

Exchange& Http2Connection::begin_exchange(Stream& stream) {
  served_ = true;
  return server_.handler_.begin(stream);
}

void Http2Connection::end_call(Http2Call& call) {
  calls_.erase(calls_.iterator_to(call));
  --server_.stream_count_;
  server_.http2_calls_.give(std::unique_ptr<Http2Call>(&call));
  if (calls_.empty()) {
    since_ = server_.loop_.uptime();
  }
  if (!running_ && (calls_.empty() || head_is_arriving())) {
    settle();
  }
}

// Finds what the connection itself waits for, if anything: each exchange has its own timeouts.
void Http2Connection::settle() {
  if (phase_ >= Phase::lingering) {
    if (phase_ == Phase::lingering && !keep_lingering()) {
      close();
    }
    return;
  }
  const config::Timeouts& timeouts = server_.timeouts_;
  const Io flushed = calls_.empty() ? channel_.flush() : Io::ok;
  set_idle(phase_ == Phase::open && served_ && calls_.empty() && flushed == Io::ok);
  if (flushed == Io::blocked) {
    if (std::exchange(stalled_at_, channel_.progress()) != channel_.progress()) {
      server_.loop_.expire_in(*this, timeouts.send);
    }
    return;
  }
  stalled_at_.reset();
  if (head_is_arriving()) {
    expire_at(newest_call_since_ + timeouts.header);
  } else if (!calls_.empty()) {
    clear_deadline();
  } else if (phase_ == Phase::open) {
    expire_at(since_ + (served_ ? timeouts.idle : timeouts.header));
  } else {
    phase_ = Phase::lingering;
    start_to_linger();
    settle();
  }
}

void Http2Connection::set_idle(bool idle) {
  if (std::exchange(idle_, idle) != idle) {
    server_.count_idle(idle ? 1 : -1);
  }
}

void Http2Connection::expire_at(base::Duration time) {
  server_.loop_.expire_in(*this, time - server_.loop_.uptime());
}

void Http2Connection::on_deadline() {
  if (head_is_arriving()) {
    session_.go_away();
    calls_.back().refuse(head_timed_out);
    return;
  }
  // A slow client may still be taking an answer out of the kernel's buffer. The window updates that
  // it sends meanwhile would reset a closed connection.
  const base::Duration quiet = socket().since_last_delivery();
  if (stalled_at_ && quiet < server_.timeouts_.send) {
    server_.loop_.expire_in(*this, server_.timeouts_.send - quiet);
  } else if (phase_ == Phase::lingering && quiet < linger_without_progress / 2) {
    settle();
  } else if (phase_ == Phase::open && !stalled_at_) {
    session_.go_away();
    session_.abandon();
    run();
  } else {
    close();
  }
}

void Http2Connection::wind_down() {
  if (phase_ == Phase::open && !std::exchange(winding_down_, true)) {
    session_.announce_end();
    end_of_grace_.ring_in(grace_when_draining);
  }
}

void Http2Connection::cut_off(std::string_view reason) {
  running_ = true;
  while (!calls_.empty()) {
    calls_.back().cut_off(reason);
  }
  if (phase_ == Phase::open) {
    session_.go_away();
    channel_.socket().write(channel_.output().view());
  }
  close();
}

void Http2Connection::close() {
  phase_ = Phase::closed;
  set_idle(false);
  end_of_grace_.cancel();
  session_.abandon();
  leave_server();
}

}  // namespace penstock::server
