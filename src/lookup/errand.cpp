#include "errand.hpp"

#include <fmt/core.h>

#include "penstock/base/units.hpp"
#include "penstock/telemetry/log.hpp"

namespace penstock::lookup {
namespace {

using identity::Silence;
using net::Io;

constexpr std::size_t max_body_size = std::size_t{64} << 10;
constexpr int most_interim_heads = 16;

Silence silence_of(const upstream::Failure& failure) {
  if (failure.kind == upstream::Failure::Kind::bad_answer) {
    return Silence::malformed;
  }
  return failure.problem.status == 504 ? Silence::timeout : Silence::unreachable;
}

}  // namespace

std::shared_ptr<upstream::Target> make_target(const identity::LookupSettings& settings) {
  return std::make_shared<upstream::Target>(
      config::Upstream{.endpoints = {{{settings.url.secure, settings.url.server}}},
                       .connect_timeout = settings.timeout});
}

Errand::Errand(net::Loop& loop, upstream::Pool& pool, identity::Directory& directory,
               identity::Question question, base::Duration time_left, std::function<void()> on_end)
    : pool_(pool),
      directory_(directory),
      question_(std::move(question)),
      on_end_(std::move(on_end)),
      alarm_(loop, [this] { fail(Silence::timeout, "it did not answer in time"); }) {
  request_.method = "GET";
  request_.target = directory_.settings().url.target;
  for (const auto& [name, value] : question_.fields) {
    request_.fields.add(name, value);
  }
  alarm_.ring_in(time_left);
  stream_ = pool_.open(*this, request_);
  stream_->bodies().end_body({});
  on_ready();
}

void Errand::on_ready() {
  if (has_head_ || read_head()) {
    read_body();
  }
}

bool Errand::read_head() {
  for (;;) {
    // A write that fails shows in the read.
    stream_->bodies().flush();
    const Io result = stream_->read_head();
    if (result == Io::blocked) {
      return false;
    }
    if (result == Io::ok && !stream_->head().interim()) {
      break;
    }
    if (result == Io::ok) {
      if (++interim_heads_ <= most_interim_heads) {
        continue;
      }
      fail(Silence::malformed, "it sent only interim answers");
      return false;
    }
    upstream::Lease next = pool_.retry(*stream_, *this, request_);
    if (!next) {
      const upstream::Failure failure = stream_->failure();
      fail(silence_of(failure), failure.cause);
      return false;
    }
    stream_ = std::move(next);
    stream_->bodies().end_body({});
  }
  has_head_ = true;
  // A body that says nothing is still read, so that the connection can be used again.
  if (!directory_.settings().user_json || stream_->head().status / 100 != 2) {
    deliver();
  }
  return true;
}

void Errand::read_body() {
  wire::Piece piece = stream_->bodies().read_body();
  for (; piece.result == Io::ok; piece = stream_->bodies().read_body()) {
    if (body_.size() + piece.bytes.size() > max_body_size) {
      fail(Silence::malformed, "its answer is over " + base::format_size(max_body_size));
      return;
    }
    body_.append(piece.bytes);
  }
  if (piece.result == Io::failed) {
    fail(Silence::malformed, "its answer broke off");
  } else if (piece.result == Io::ended) {
    deliver();
    end();
  }
}

void Errand::deliver() {
  if (std::exchange(delivered_, true)) {
    return;
  }
  const http::ResponseHead& head = stream_->head();
  if (!directory_.answer(question_, head, body_)) {
    warn(head.status / 100 == 2 ? "its answer is not a JSON object, or names two users"
                                : fmt::format("it answered with status {}", head.status));
  }
}

void Errand::fail(Silence why, std::string_view cause) {
  if (!std::exchange(delivered_, true)) {
    directory_.give_up(question_, why);
    warn(cause);
  }
  end();
}

void Errand::end() {
  alarm_.cancel();
  stream_.reset();
  on_end_();
}

void Errand::warn(std::string_view cause) const {
  static telemetry::Throttle throttle(std::chrono::seconds(10));
  if (throttle.allows()) {
    // The path and query stay out, since they may hold a secret.
    telemetry::warn(fmt::format("a lookup at {} failed, so its request is unauthenticated: {}",
                                directory_.settings().url.authority(), cause));
  }
}

}  // namespace penstock::lookup
