#include "http2_connection.hpp"

#include <algorithm>
#include <utility>

namespace penstock::upstream {
namespace {

using net::Io;

constexpr http::Problem no_http2{502, "The upstream does not speak HTTP/2."};
constexpr http::Problem refused{502, "The upstream refused the request."};
constexpr http::Problem reset{502, "The upstream ended the request without an answer."};

}  // namespace

void Http2Request::start(net::Watcher& user, const http::RequestHead& head) {
  user_ = &user;
  connection_ = home().http2_connection();
  const Endpoint& endpoint = home().endpoint();
  // HTTP/1.1 allows an empty host. Here it would be reset, and count against the endpoint.
  const std::string_view host = host_for(head);
  stream_.write_head(connection_->session_, head, endpoint.settings.url.secure ? "https" : "http",
                     host.empty() ? endpoint.authority : host);
  connection_->note_request(*this);
}

bool Http2Request::connecting() const {
  return connection_->dialer_ != nullptr;
}

Io Http2Request::read_head() {
  const Io result = has_failed() ? Io::failed : stream_.read_head(head_);
  if (result == Io::ok) {
    note_answer(head_.status);
  } else if (result == Io::failed && !has_failed()) {
    note_read_failure();
  }
  return result;
}

void Http2Request::note_read_failure() {
  if (const std::optional<Failure>& failure = connection_->failure_) {
    fail(*failure);
  } else if (const auto problem = stream_.problem()) {
    fail_with_bad_answer(problem->detail);
  } else if (stream_.unprocessed()) {
    home().stream_limit = std::max<std::size_t>(connection_->session_.stream_limit(), 1);
    fail({Failure::Kind::refused, refused, "it refused the request"});
  } else if (!stream_.lost()) {
    fail({Failure::Kind::bad_answer, reset, "it reset a request, or its answer is malformed"});
  } else if (stream_.heard()) {
    fail_with_bad_answer("It is cut off.");
  } else if (connection_->session_.greeted()) {
    fail_unanswered();
  } else {
    fail({Failure::Kind::unanswered, no_http2, "the connection ended before it spoke HTTP/2"});
    warn_of_failure();
  }
}

void Http2Request::end() {
  unlink();
  stream_.close();
  std::exchange(connection_, nullptr)->expire_if_idle();
  home().take_back(std::unique_ptr<Http2Request>(this));
}

Http2Connection::Http2Connection(std::shared_ptr<EndpointPool> pool)
    : home_(std::move(pool)),
      session_(home_->loop(), channel_, *this,
               {.header_size = home_->header_size(), .target_size = home_->header_size()}),
      dialer_(
          new Dialer(*home_, channel_.socket(), *this, *this, home_->target().http2_tls.get())) {}

Http2Connection::~Http2Connection() {
  if (channel_.socket().connected()) {
    session_.go_away();
    channel_.socket().write(channel_.output().view());
  }
}

void Http2Connection::dial() {
  const Io result = dialer_->advance();
  if (result == Io::failed) {
    give_up(dialer_->failure());
  } else if (result == Io::ok && channel_.socket().secure() &&
             channel_.socket().protocol() != "h2") {
    give_up({Failure::Kind::unreachable, no_http2, "it does not offer HTTP/2 by ALPN"});
  } else if (result == Io::ok) {
    dialer_.reset();
    expire_if_idle();
    // Their wait for an answer starts now.
    while (!early_requests_.empty()) {
      Http2Request& request = early_requests_.front();
      early_requests_.pop_front();
      request.on_ready();
    }
    run();
  }
}

void Http2Connection::give_up(Failure failure) {
  failure_ = std::move(failure);
  dialer_.reset();
  channel_.socket().close();
  home_->discard(*this);
  session_.abandon();
}

// A connection that has died without a word must not swallow request after request. Pings would
// tell too, but gRPC servers hang up on those who send many.
bool Http2Connection::has_room() const {
  const config::Upstream& settings = home_->settings();
  const bool seems_dead = !dialer_ && silent_since_ &&
                          home_->loop().uptime() - *silent_since_ >=
                              std::min(settings.connect_timeout, settings.answer_timeout);
  return !seems_dead && session_.has_room() &&
         (session_.greeted() || session_.stream_count() < home_->stream_limit);
}

void Http2Connection::note_request(Http2Request& request) {
  if (!silent_since_) {
    silent_since_ = home_->loop().uptime();
  }
  if (dialer_) {
    early_requests_.push_back(request);
  }
}

void Http2Connection::expire_if_idle() {
  if (!dialer_ && session_.stream_count() == 0) {
    home_->loop().expire_in(*this, longest_idle);
  }
}

void Http2Connection::on_ready() {
  const auto alive = shared_from_this();
  if (!dialer_) {
    run();
  } else if (channel_.socket().connected() || channel_.socket().error()) {
    dial();
  }
}

void Http2Connection::on_deadline() {
  const auto alive = shared_from_this();
  if (dialer_) {
    dial();
  } else if (session_.stream_count() == 0) {
    home_->discard(*this);
  }
}

void Http2Connection::run() {
  if (!channel_.input().empty() || channel_.socket().readable()) {
    silent_since_.reset();
  }
  if (!session_.run()) {
    home_->discard(*this);
  }
}

}  // namespace penstock::upstream
