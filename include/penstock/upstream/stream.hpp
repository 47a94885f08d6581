#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "penstock/http/head.hpp"
#include "penstock/upstream/target.hpp"
#include "penstock/wire/duplex.hpp"

namespace penstock::upstream {

// The most of a body that is kept, once it has been sent, in case it must be sent again.
inline constexpr std::size_t most_held_for_retry = std::size_t{64} * 1024;

struct Failure {
  enum class Kind : std::uint8_t {
    // No connection was made.
    unreachable,
    // The upstream says that it has not acted on the request.
    refused,
    // The connection was lost, and not a byte came back.
    unanswered,
    bad_answer,
  };

  Kind kind = Kind::bad_answer;
  // What the client is told.
  http::Problem problem;
  // What the log is told.
  std::string cause;
};

// One try at a request, with what is left of its retries.
struct Attempt {
  // Null for a health check, whose outcome only its sender judges.
  Balancer* balancer = nullptr;
  Balancer::Choice choice;
  Balancer::Setbacks setbacks;
  // It may be sent again even if it has arrived.
  bool repeatable = false;
  // False for a WebSocket to an HTTP/2 upstream, which may be well and yet speak no HTTP/1.1.
  bool tells_health = true;
  std::uint8_t refusals = 0;
  std::uint8_t connect_timeouts = 0;
};

class EndpointPool;

// One request to the upstream and its answer, whatever the protocol. It can be written to while
// its connection is still being made.
class Stream {
 public:
  // On `ok` the head is in `head()`. After an interim head, call it again.
  virtual net::Io read_head() = 0;
  virtual http::ResponseHead& head() = 0;
  virtual wire::Duplex& bodies() = 0;

  // Connecting has its own timeout.
  virtual bool connecting() const = 0;
  // Whether the upstream, having answered, may still be reading the request.
  virtual bool stays_open() const = 0;
  // Why `read_head` failed.
  Failure failure() const { return failure_.value_or(Failure{}); }

  // Whether a body that has grown to this size is worth keeping for `Pool::retry`.
  bool may_need_again(std::size_t body_size) const;
  // How long this upstream may go without progress.
  base::Duration timeout() const;
  // That time has passed, which counts against the endpoint.
  void note_timeout();

 protected:
  explicit Stream(std::shared_ptr<EndpointPool> home) : home_(std::move(home)) {}
  ~Stream() = default;

  EndpointPool& home() const { return *home_; }
  // What the upstream gets as `Host`.
  std::string_view host_for(const http::RequestHead& head) const;
  bool has_failed() const { return failure_.has_value(); }
  void note_answer(int status);
  void fail(Failure failure);
  void fail_unanswered();
  void fail_with_bad_answer(std::string_view detail);
  void warn_of_failure() const;

 private:
  friend class EndpointPool;
  friend class Pool;
  friend struct EndStream;

  void begin(const Attempt& attempt);
  bool is_balanced() const;
  bool tells_health() const { return is_balanced() && attempt_.tells_health; }
  void count_failure(std::string_view cause);
  virtual void start(net::Watcher& user, const http::RequestHead& head) = 0;
  virtual void end() = 0;

  std::shared_ptr<EndpointPool> home_;
  Attempt attempt_;
  std::optional<Failure> failure_;
};

struct EndStream {
  void operator()(Stream* stream) const;
};

// When it goes, a connection whose exchange is complete returns to its pool. Any other is closed.
using Lease = std::unique_ptr<Stream, EndStream>;

}  // namespace penstock::upstream
