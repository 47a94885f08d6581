#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "connection.hpp"
#include "penstock/wire/http1_duplex.hpp"

namespace penstock::server {

// What a connection needs only while it has a request.
struct Http1Call {
  struct Status {
    Exchange* exchange = nullptr;
    bool head_timed_out = false;
    bool answered = false;
    bool keep_alive = false;
    // The answer's body is ended by closing.
    bool close_delimited = false;
    bool continued = false;
    // The channel's progress when it was last looked at. Set once the client's FIN has come.
    std::optional<std::uint32_t> progress_since_fin;
    bool probed = false;
    bool zero_sent = false;
    bool first_byte_sent = false;
  };

  wire::Http1Duplex<http::RequestHead> duplex;
  Status status;
};

// An HTTP/1.1 connection from a client: one request after another.
class Http1Connection final : public Connection, private Stream {
 public:
  Http1Connection(Server& server, net::Accepted accepted, std::size_t slot);

  void run() override;
  void wind_down() override;
  void cut_off(std::string_view reason) override;
  bool idle() const override { return phase_ == Phase::idle; }
  std::size_t exchange_count() const override { return phase_ == Phase::exchanging ? 1 : 0; }

 private:
  enum class Phase : std::uint8_t {
    // No byte has come yet.
    fresh,
    idle,
    reading_head,
    exchanging,
    // Reading the rest of a small body that was answered early.
    skipping_body,
    lingering,
    closed,
  };

  http::RequestHead& head() override { return call_->duplex.reader().head(); }
  std::optional<http::Problem> problem() const override;
  const http::Address& peer() const override { return socket().peer(); }
  bool secure() const override { return socket().secure(); }
  wire::Duplex& bodies() override { return call_->duplex; }
  void write_head(const http::ResponseHead& answer) override;
  bool gone() override;
  bool may_be_gone() const override { return channel_.socket().peer_has_closed(); }
  void finish() override;
  void abort() override;
  void on_ready() override { run(); }
  void on_deadline() override;

  // Each returns whether the phase has changed.
  bool step();
  bool await_request();
  bool read_head();
  bool skip_body();

  void enter(Phase phase);
  void hand_over_to_http2();
  void begin_exchange();
  void await_next_request();
  void begin_lingering();
  void probe_client();
  bool awaits_continue();
  bool can_skip_body();
  void end_call();
  void close();

  Phase phase_ = Phase::fresh;
  bool running_ = false;
  std::unique_ptr<Http1Call> call_;
};

}  // namespace penstock::server
