#include "penstock/server/responder.hpp"

namespace penstock::server {
namespace {

constexpr std::size_t most_connections = 256;

void write_response(Stream& stream, const Response& response) {
  http::ResponseHead head;
  head.status = response.status;
  head.reason = http::reason_phrase(response.status);
  head.fields.add("Content-Type", response.content_type);
  head.fields.add("Cache-Control", "no-store");
  head.content_length = response.body.size();
  head.has_body = stream.head().method != "HEAD";
  stream.write_head(head);
  stream.bodies().write_body(response.body);
  stream.bodies().end_body({});
}

}  // namespace

// Sees a written answer out. A client that does not read it is left to eviction.
class Responder::Answer final : public Exchange {
 public:
  explicit Answer(Stream& stream) : stream_(stream) {}

  void advance() override {
    const net::Io flushed = stream_.bodies().flush();
    if (flushed != net::Io::blocked) {
      end(flushed == net::Io::ok ? &Stream::finish : &Stream::abort);
    }
  }
  void cancel(std::string_view /*reason*/) override { end(&Stream::abort); }

 private:
  void end(void (Stream::*how)()) {
    const std::unique_ptr<Answer> self(this);
    (stream_.*how)();
  }

  Stream& stream_;
};

Responder::Responder(net::Loop& loop, const http::HostPort& place, Respond respond)
    : respond_(std::move(respond)),
      server_(loop, *this),
      acceptor_({config::Listen{place}}, {&server_}, most_connections) {}

Responder::~Responder() {
  server_.close_all();
}

Exchange& Responder::begin(Stream& stream) {
  const auto problem = stream.problem();
  write_response(
      stream, problem ? Response{problem->status, "text/plain", std::string(problem->detail) + "\n"}
                      : respond_(stream.head()));
  return *new Answer(stream);
}

}  // namespace penstock::server
