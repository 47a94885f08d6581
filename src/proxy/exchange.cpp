#include "exchange.hpp"

namespace penstock::proxy {
namespace {

using net::Io;

constexpr std::string_view client_left = "The client left.";

}  // namespace

Exchange::Exchange(Proxy& proxy) : proxy_(proxy), sleeper_(proxy.loop_, *this) {
  transaction_.set_waker(sleeper_);
}

void Exchange::begin(server::Stream& client) {
  state_ = {.client = &client};
  request_id_ = proxy_.request_ids_.next();
}

void Exchange::advance() {
  for (Phase before = Phase::complete; state_.phase != before && state_.phase < Phase::complete;) {
    before = state_.phase;
    step();
  }
  if (state_.phase < Phase::complete) {
    watch_the_client();
  }
  if (state_.phase < Phase::complete) {
    watch_the_clock();
  } else {
    end();
  }
}

void Exchange::watch_the_client() {
  const bool unanswered = state_.phase == Phase::awaiting_answer;
  const bool waits_for_upload = unanswered && state_.upload.state() == Pipe::State::needs_input;
  if (std::exchange(state_.waits_for_upload, waits_for_upload) != waits_for_upload && unanswered) {
    proxy_.engine_.on_client_wait(transaction_, waits_for_upload, now());
  }
  // Leaving must not be a way to escape a charge that depends on the answer.
  if (state_.client->gone() &&
      !(unanswered && state_.upload.ended() && proxy_.engine_.needs_answer(transaction_))) {
    break_off(client_left);
  }
}

void Exchange::cancel(std::string_view reason) {
  break_off(reason);
  end();
}

void Exchange::step() {
  if (state_.phase == Phase::deciding) {
    decide();
    return;
  }
  if (state_.phase == Phase::reading_body) {
    read_body();
    return;
  }
  if (state_.phase == Phase::queued || state_.phase == Phase::asking) {
    reconsider();
    return;
  }
  if (upstream_) {
    upload();
  }
  if (state_.phase == Phase::awaiting_answer) {
    await_answer();
  }
  if (state_.phase == Phase::relaying_answer || state_.phase == Phase::tunnelling) {
    download();
  }
  if (state_.phase == Phase::flushing) {
    flush_answer();
  }
}

void Exchange::decide() {
  const base::Moment moment = now();
  state_.started = proxy_.loop_.clock().uptime();
  http::RequestHead& head = state_.client->head();
  const http::Arrival arrival{.peer = state_.client->peer(),
                              .secure = state_.client->secure(),
                              .request_id = {request_id_.data(), request_id_.size()}};
  if (const auto problem = state_.client->problem()) {
    reply(proxy_.engine_.on_malformed(transaction_, head, arrival, *problem, moment));
    return;
  }
  take(proxy_.engine_.on_request(transaction_, head, arrival, moment), moment);
}

void Exchange::begin_reading_body() {
  state_.phase = Phase::reading_body;
  if (http::Fields& fields = state_.client->head().fields; fields.has(http::FieldId::expect)) {
    http::ResponseHead go_on;
    go_on.status = 100;
    go_on.reason = "Continue";
    state_.client->write_head(go_on);
    fields.remove(http::FieldId::expect);
  }
}

void Exchange::read_body() {
  wire::Piece piece{Io::ok};
  while (piece.result == Io::ok && held_body_.size() <= engine::ReadBody::most) {
    piece = client_bodies().read_body();
    held_body_.append(piece.bytes);
    transaction_.record().request_body_bytes = held_body_.size();
  }
  client_bodies().pause_reading();
  if (piece.result == Io::failed) {
    fail_by_client();
  } else if (piece.result == Io::blocked) {
    client_bodies().flush();
  } else {
    const base::Moment moment = now();
    take(proxy_.engine_.on_body(transaction_, held_body_.view(), moment), moment);
  }
}

void Exchange::reconsider() {
  if (state_.phase == Phase::queued && state_.client->may_be_gone()) {
    break_off(client_left);
    return;
  }
  const base::Moment moment = now();
  take(proxy_.engine_.on_wake(transaction_, moment), moment);
}

void Exchange::take(const engine::Step& next, base::Moment moment) {
  if (proxy_.on_unknown_key_ && transaction_.record().auth_failure == "unknown_key") {
    proxy_.on_unknown_key_();
  }
  if (std::holds_alternative<engine::Forward>(next)) {
    forward();
  } else if (const auto* own_reply = std::get_if<engine::Reply>(&next)) {
    reply(*own_reply);
  } else if (const auto* wait = std::get_if<engine::Wait>(&next)) {
    state_.phase = Phase::queued;
    sleeper_.sleep_for(wait->until - moment.time);
  } else if (const auto* ask = std::get_if<engine::Ask>(&next)) {
    state_.phase = Phase::asking;
    sleeper_.sleep_for(ask->until - moment.time);
  } else {
    begin_reading_body();
  }
}

void Exchange::forward() {
  const http::RequestHead& head = state_.client->head();
  state_.phase = Phase::awaiting_answer;
  state_.forwarded = proxy_.loop_.clock().uptime();
  state_.awaits_continue = head.has_body && head.fields.has(http::FieldId::expect);
  upstream::Pool* pool = find_pool();
  if (pool == nullptr) {
    fail({502, "No upstream serves this request."});
    return;
  }
  upstream_ = pool->open(*this, head);
  if (!held_body_.empty()) {
    upstream_->bodies().write_body(held_body_.view());
    hold_for_retry({});
  }
}

void Exchange::reply(const engine::Reply& reply) {
  upstream_.reset();
  state_.client->write_head(*reply.head);
  client_bodies().write_body(reply.body);
  client_bodies().end_body({});
  transaction_.record().response_body_bytes = reply.body.size();
  state_.phase = Phase::flushing;
}

void Exchange::upload() {
  if (state_.upload_abandoned || state_.upload.state() == Pipe::State::done) {
    return;
  }
  const Pipe::State result = state_.upload.run(
      client_bodies(), upstream_->bodies(),
      [this](std::string_view bytes) {
        transaction_.record().request_body_bytes += bytes.size();
        state_.awaits_continue = false;
        hold_for_retry(bytes);
      },
      [this](http::Fields& trailers) {
        if (!trailers.empty()) {
          proxy_.engine_.on_request_trailers(transaction_, trailers);
        }
      },
      state_.can_retry || state_.awaits_continue ? nullptr
                                                 : &transaction_.record().request_body_bytes);
  if (result == Pipe::State::sink_failed) {
    // The upstream may have answered before it closed, so what counts is what can be read.
    state_.upload_abandoned = true;
  } else if (result == Pipe::State::source_failed) {
    fail_by_client();
  }
}

void Exchange::hold_for_retry(std::string_view bytes) {
  state_.can_retry =
      state_.can_retry && upstream_->may_need_again(held_body_.size() + bytes.size());
  if (state_.can_retry) {
    held_body_.append(bytes);
  } else {
    held_body_.release();
  }
}

void Exchange::await_answer() {
  while (state_.phase == Phase::awaiting_answer) {
    // Interim heads must not pile up in front of a client that does not read.
    state_.client_is_behind = client_bodies().flush() == Io::blocked;
    const Io result = state_.client_is_behind ? Io::blocked : upstream_->read_head();
    if (result == Io::blocked) {
      return;
    }
    if (result == Io::ok) {
      accept_answer(upstream_->head());
    } else {
      retry_or_fail();
    }
  }
}

void Exchange::accept_answer(http::ResponseHead& head) {
  state_.can_retry = false;
  held_body_.release();
  state_.awaits_continue = state_.awaits_continue && head.status != 100;
  if (head.interim()) {
    http::prepare_response(head);
    state_.client->write_head(head);
    return;
  }
  transaction_.record().upstream_time = std::chrono::duration_cast<std::chrono::microseconds>(
      proxy_.loop_.clock().uptime() - state_.forwarded);
  proxy_.engine_.on_answer(transaction_, head, now());
  state_.client->write_head(head);
  state_.phase = head.websocket ? Phase::tunnelling : Phase::relaying_answer;
  if (head.websocket) {
    client_bodies().begin_tunnel();
    upstream_->bodies().begin_tunnel();
    state_.upload = {};
  }
}

void Exchange::retry_or_fail() {
  upstream::Pool* pool = state_.can_retry ? find_pool() : nullptr;
  upstream::Lease next =
      pool != nullptr ? pool->retry(*upstream_, *this, state_.client->head()) : nullptr;
  if (!next) {
    fail(upstream_->failure().problem);
    return;
  }
  upstream_ = std::move(next);
  state_.upload_abandoned = false;
  upstream_->bodies().write_body(held_body_.view());
  if (state_.upload.ended()) {
    upstream_->bodies().end_body(client_bodies().trailers());
  }
  state_.upload.flush(upstream_->bodies());
  upload();
}

void Exchange::download() {
  const Pipe::State result = state_.download.run(
      upstream_->bodies(), client_bodies(),
      [this](std::string_view bytes) {
        transaction_.record().response_body_bytes += bytes.size();
        engine::Engine::on_answer_body(transaction_, bytes);
      },
      [this](http::Fields& trailers) {
        if (!trailers.empty() || engine::Engine::reads_answer(transaction_)) {
          proxy_.engine_.on_answer_end(transaction_, trailers, now());
        }
      },
      engine::Engine::reads_answer(transaction_) ? nullptr
                                                 : &transaction_.record().response_body_bytes);
  state_.client_is_behind = result == Pipe::State::needs_room;
  if (result == Pipe::State::source_failed) {
    break_off("The upstream's answer was cut off or malformed.");
  } else if (result == Pipe::State::sink_failed) {
    break_off(client_left);
  } else if (state_.download.ended()) {
    // An upstream that accepts a request early may still want all of it.
    const bool still_uploading = state_.upload.state() != Pipe::State::done &&
                                 !state_.upload_abandoned && !state_.awaits_continue &&
                                 state_.phase == Phase::relaying_answer &&
                                 upstream_->head().status < 300 && upstream_->stays_open();
    if (!still_uploading) {
      upstream_.reset();
      state_.phase = Phase::flushing;
    }
  }
}

void Exchange::flush_answer() {
  const Io flushed = client_bodies().flush();
  state_.client_is_behind = flushed == Io::blocked;
  if (flushed == Io::ok) {
    state_.phase = Phase::complete;
  } else if (flushed == Io::failed) {
    break_off(client_left);
  }
}

// Tells the client, unless an answer has already begun.
void Exchange::fail(http::Problem problem) {
  if (state_.phase == Phase::awaiting_answer || state_.phase == Phase::reading_body) {
    reply(proxy_.engine_.on_failure(transaction_, problem, now()));
    transaction_.record().error = problem.detail;
  } else {
    break_off(problem.detail);
  }
}

void Exchange::fail_by_client() {
  if (const auto problem = state_.client->problem()) {
    fail(*problem);
  } else {
    break_off(client_left);
  }
}

void Exchange::break_off(std::string_view reason) {
  transaction_.record().error = reason;
  state_.phase = Phase::broken;
}

void Exchange::end() {
  clear_deadline();
  sleeper_.cancel();
  upstream_.reset();
  held_body_.release();
  proxy_.engine_.on_finish(transaction_, now());
  engine::Record& record = transaction_.record();
  record.duration = std::chrono::duration_cast<std::chrono::microseconds>(
      proxy_.loop_.clock().uptime() - state_.started);
  proxy_.observe(transaction_);
  transaction_.release();

  // From here on this object may be gone, or serving the client's next request.
  server::Stream& client = *state_.client;
  const bool complete = state_.phase == Phase::complete;
  proxy_.exchanges_.give(std::unique_ptr<Exchange>(this));
  if (complete) {
    client.finish();
  } else {
    client.abort();
  }
}

}  // namespace penstock::proxy
