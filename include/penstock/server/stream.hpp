#pragma once

#include <optional>
#include <string_view>

#include "penstock/http/address.hpp"
#include "penstock/http/head.hpp"
#include "penstock/wire/duplex.hpp"

namespace penstock::server {

// One request from a client and its answer, whatever the protocol.
class Stream {
 public:
  // As far as it could be read.
  virtual http::RequestHead& head() = 0;
  // Why the head, or later the body, could not be read. Unset if the connection broke.
  virtual std::optional<http::Problem> problem() const = 0;
  virtual const http::Address& peer() const = 0;
  // Whether it came over TLS.
  virtual bool secure() const = 0;
  virtual wire::Duplex& bodies() = 0;

  // Interim heads are dropped for a client that cannot take them.
  virtual void write_head(const http::ResponseHead& head) = 0;
  // Whether the client is known to have left. If not, the exchange is woken when it does.
  virtual bool gone() = 0;
  // Whether it has left or has only finished sending. That wakes the exchange too.
  virtual bool may_be_gone() const = 0;

  // One of these is an exchange's last call. The next exchange may begin inside it.
  // The answer is whole and flushed.
  virtual void finish() = 0;
  // The client must see that it has no whole answer.
  virtual void abort() = 0;

 protected:
  ~Stream() = default;
};

// The work on one request.
class Exchange {
 public:
  // Does all that can be done without waiting.
  virtual void advance() = 0;
  // Ends it now. `reason` is a constant sentence.
  virtual void cancel(std::string_view reason) = 0;

 protected:
  ~Exchange() = default;
};

class Handler {
 public:
  // The exchange lives until it calls `finish` or `abort`, which it does not do before `advance`.
  virtual Exchange& begin(Stream& stream) = 0;

 protected:
  ~Handler() = default;
};

}  // namespace penstock::server
