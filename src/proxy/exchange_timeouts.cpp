#include "exchange.hpp"

// An exchange times out only when nothing has moved, on either side, for as long as the thing
// that it waits for is allowed.
namespace penstock::proxy {

Exchange::Wait Exchange::current_wait() const {
  if (state_.phase == Phase::queued || state_.phase == Phase::asking) {
    return Wait::queue;
  }
  if (state_.phase == Phase::reading_body) {
    return Wait::request_body;
  }
  if (state_.phase == Phase::tunnelling) {
    return Wait::tunnel;
  }
  if (state_.client_is_behind || !upstream_) {
    return Wait::client_reading;
  }
  if (upstream_->connecting()) {
    return Wait::connect;
  }
  const bool expects_body = state_.upload.state() == Pipe::State::needs_input &&
                            !state_.upload_abandoned && !state_.awaits_continue;
  return expects_body ? Wait::request_body : Wait::upstream;
}

base::Duration Exchange::timeout_for(Wait wait) const {
  const config::Timeouts& timeouts = proxy_.timeouts_;
  switch (wait) {
    case Wait::request_body:
      return timeouts.body;
    case Wait::client_reading:
      return timeouts.send;
    case Wait::tunnel:
      return timeouts.tunnel;
    default:
      return upstream_->timeout();
  }
}

void Exchange::watch_the_clock() {
  const Wait wait = current_wait();
  const std::uint32_t progress =
      client_bodies().progress() + (upstream_ ? upstream_->bodies().progress() : 0);
  if (wait == Wait::queue || wait == Wait::connect) {
    // These have timeouts of their own.
    clear_deadline();
  } else if (wait != state_.wait || progress != state_.progress) {
    proxy_.loop_.expire_in(*this, timeout_for(wait));
  }
  state_.wait = wait;
  state_.progress = progress;
}

void Exchange::on_deadline() {
  base::Duration quiet = client_bodies().since_last_delivery();
  if (upstream_) {
    quiet = std::min(quiet, upstream_->bodies().since_last_delivery());
  }
  if (const base::Duration timeout = timeout_for(state_.wait); quiet < timeout) {
    proxy_.loop_.expire_in(*this, timeout - quiet);
    return;
  }
  switch (state_.wait) {
    case Wait::request_body:
      fail({408, "The request's body did not arrive in time."});
      break;
    case Wait::client_reading:
      break_off("The client did not read the answer in time.");
      break;
    case Wait::tunnel:
      break_off("The tunnel was idle for too long.");
      break;
    default:
      upstream_->note_timeout();
      fail({504, "The upstream did not answer in time."});
  }
  advance();
}

}  // namespace penstock::proxy
