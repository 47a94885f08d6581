#include "penstock/server/responder.hpp"

#include <cstdint>
#include <memory>
#include <utility>

namespace penstock::server {
namespace {

constexpr std::size_t most_connections = 256;
// To send a body, or to take an answer.
constexpr std::chrono::seconds time_for_client{30};
constexpr std::string_view too_large = "The body is over 256KiB.";

}  // namespace

// Owns itself until its exchange ends.
class Responder::Answer final : public Exchange, private net::Deadline {
 public:
  Answer(Responder& responder, Stream& stream) : responder_(responder), stream_(stream) {}

  void start(std::shared_ptr<Answer> self) {
    self_ = std::move(self);
    if (const auto problem = stream_.problem()) {
      refuse(problem->status, problem->detail);
      return;
    }
    Handling handling = responder_.respond_(stream_.head());
    if (const auto* response = std::get_if<Response>(&handling)) {
      write(*response);
    } else if (stream_.head().content_length > largest_body) {
      refuse(413, too_large);
    } else {
      deferred_ = std::get<Deferred>(std::move(handling));
      ask_for_body();
    }
  }

  void advance() override {
    if (phase_ == Phase::reading) {
      read_body();
    }
    const net::Io flushed = stream_.bodies().flush();
    if (phase_ == Phase::writing && flushed == net::Io::ok) {
      end(&Stream::finish);
    } else if (phase_ == Phase::broken || flushed == net::Io::failed ||
               (phase_ == Phase::waiting && stream_.gone())) {
      end(&Stream::abort);
    }
  }

  void cancel(std::string_view /*reason*/) override { end(&Stream::abort); }

 private:
  enum class Phase : std::uint8_t { reading, waiting, writing, broken };

  void ask_for_body() {
    if (stream_.head().has_body && stream_.head().fields.has(http::FieldId::expect)) {
      http::ResponseHead go_on;
      go_on.status = 100;
      go_on.reason = http::reason_phrase(go_on.status);
      stream_.write_head(go_on);
    }
    responder_.server_.loop().expire_in(*this, time_for_client);
  }

  void read_body() {
    wire::Piece piece{net::Io::ok};
    while (piece.result == net::Io::ok && body_.size() <= largest_body) {
      piece = stream_.bodies().read_body();
      body_ += piece.bytes;
    }
    if (body_.size() > largest_body) {
      refuse(413, too_large);
    } else if (piece.result == net::Io::ended) {
      hand_over();
    } else if (const auto problem = stream_.problem()) {
      refuse(problem->status, problem->detail);
    } else if (piece.result == net::Io::failed) {
      phase_ = Phase::broken;
    }
  }

  void hand_over() {
    responder_.server_.loop().expire_in(*this, longest_wait);
    deferred_(std::exchange(body_, {}), [weak = std::weak_ptr(self_)](const Response& response) {
      if (const auto answer = weak.lock()) {
        answer->take(response);
      }
    });
    phase_ = phase_ == Phase::reading ? Phase::waiting : phase_;
  }

  // One that comes during `hand_over` is sent by the `advance` that is under way.
  void take(const Response& response) {
    if (phase_ == Phase::reading) {
      write(response);
    } else if (phase_ == Phase::waiting) {
      write(response);
      advance();
    }
  }

  void on_deadline() override {
    if (phase_ == Phase::reading) {
      refuse(408, "The body did not come in time.");
    } else if (phase_ == Phase::waiting) {
      refuse(503, "The work is taking too long. It may still be done.");
    } else {
      phase_ = Phase::broken;
    }
    advance();
  }

  void refuse(int status, std::string_view why) { write(responder_.refuse_(status, why)); }

  void write(const Response& response) {
    http::ResponseHead head;
    head.status = response.status;
    head.reason = http::reason_phrase(response.status);
    head.fields.add("Content-Type", response.content_type);
    head.fields.add("Cache-Control", "no-store");
    head.fields.add("X-Content-Type-Options", "nosniff");
    for (const http::Field& field : response.fields) {
      head.fields.add(field);
    }
    head.content_length = response.body.size();
    head.has_body = stream_.head().method != "HEAD";
    stream_.write_head(head);
    stream_.bodies().write_body(response.body);
    stream_.bodies().end_body({});
    phase_ = Phase::writing;
    responder_.server_.loop().expire_in(*this, time_for_client);
  }

  void end(void (Stream::*how)()) {
    const std::shared_ptr<Answer> self = std::move(self_);
    (stream_.*how)();
  }

  Responder& responder_;
  Stream& stream_;
  std::shared_ptr<Answer> self_;
  Phase phase_ = Phase::reading;
  Deferred deferred_;
  std::string body_;
};

Response Responder::plain(int status, std::string_view line) {
  return {status, "text/plain; charset=utf-8", std::string(line) + '\n'};
}

Responder::Responder(net::Loop& loop, const http::HostPort& place, Respond respond, Refuse refuse)
    : respond_(std::move(respond)),
      refuse_(std::move(refuse)),
      server_(loop, *this),
      acceptor_({config::Listen{place}}, {&server_}, most_connections) {}

Responder::~Responder() {
  server_.close_all();
}

Exchange& Responder::begin(Stream& stream) {
  const auto answer = std::make_shared<Answer>(*this, stream);
  answer->start(answer);
  return *answer;
}

}  // namespace penstock::server
