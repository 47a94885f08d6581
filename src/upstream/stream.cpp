#include "penstock/upstream/stream.hpp"

#include <fmt/core.h>

#include "endpoint_pool.hpp"

namespace penstock::upstream {
namespace {

constexpr http::Problem closed_early{502, "The upstream closed the connection without an answer."};
constexpr http::Problem bad_answer{502, "The upstream's answer is not valid HTTP."};

}  // namespace

// With one endpoint there is nothing to choose, so nothing is counted.
bool Stream::is_balanced() const {
  return attempt_.balancer != nullptr && home_->settings().endpoints.size() > 1;
}

void Stream::begin(const Attempt& attempt) {
  attempt_ = attempt;
  failure_.reset();
  if (is_balanced()) {
    attempt_.balancer->begin_request(attempt_.choice.endpoint);
  }
}

void EndStream::operator()(Stream* stream) const {
  if (stream->is_balanced()) {
    stream->attempt_.balancer->end_request(stream->attempt_.choice.endpoint);
  }
  stream->end();
}

bool Stream::may_need_again(std::size_t body_size) const {
  // A stream that is connecting soon has no room, which bounds the body.
  return connecting() ||
         ((attempt_.repeatable || home_->settings().http2) && body_size <= most_held_for_retry);
}

base::Duration Stream::timeout() const {
  return home_->settings().answer_timeout;
}

std::string_view Stream::host_for(const http::RequestHead& head) const {
  const std::optional<std::string>& own = home_->settings().host;
  return own ? *own : head.fields.find(http::FieldId::host).value_or(home_->endpoint().authority);
}

void Stream::note_timeout() {
  count_failure("it did not answer in time");
}

void Stream::note_answer(int status) {
  if (!tells_health() || (status < 200 && status != 101)) {
    return;
  }
  if (status >= 502 && status <= 504) {
    count_failure(fmt::format("it answered {}", status));
  } else {
    attempt_.balancer->note_answer(attempt_.choice);
  }
}

void Stream::count_failure(std::string_view cause) {
  if (tells_health()) {
    attempt_.balancer->note_failure(attempt_.choice.endpoint, cause, home_->loop().uptime());
  }
}

void Stream::fail_unanswered() {
  fail({Failure::Kind::unanswered, closed_early, "it closed the connection without an answer"});
}

void Stream::fail_with_bad_answer(std::string_view detail) {
  fail({Failure::Kind::bad_answer, bad_answer,
        fmt::format("its answer is not valid HTTP. {}", detail)});
}

void Stream::fail(Failure failure) {
  const Failure& noted = failure_.emplace(std::move(failure));
  if (noted.kind == Failure::Kind::refused) {
    return;
  }
  if (noted.kind == Failure::Kind::unreachable && tells_health()) {
    attempt_.balancer->note_unreachable(attempt_.choice.endpoint, noted.cause,
                                        home_->loop().uptime());
  } else {
    count_failure(noted.cause);
  }
  // Losing a connection is an everyday race.
  if (noted.kind != Failure::Kind::unanswered) {
    warn_of_failure();
  }
}

void Stream::warn_of_failure() const {
  Endpoint& endpoint = home_->endpoint();
  // An ejection has had its own line.
  if (attempt_.balancer != nullptr && attempt_.balancer->in_service(attempt_.choice.endpoint) &&
      endpoint.warnings.allows()) {
    telemetry::warn(fmt::format("{}: {}", endpoint.label, failure().cause));
  }
}

}  // namespace penstock::upstream
