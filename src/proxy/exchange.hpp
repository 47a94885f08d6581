#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

#include "penstock/net/buffer.hpp"
#include "penstock/net/sleeper.hpp"
#include "penstock/proxy/proxy.hpp"
#include "pipe.hpp"

namespace penstock::proxy {

// One request, from its head to its record: decide, wait, relay, record. Every event on either side
// leads to `advance`, which moves whatever can move; `end` is the one exit.
class Exchange final : public server::Exchange, private net::Watcher, private net::Deadline {
 public:
  explicit Exchange(Proxy& proxy);

  void begin(server::Stream& client);
  void advance() override;
  void cancel(std::string_view reason) override;

 private:
  enum class Phase : std::uint8_t {
    deciding,
    // The rules want its body.
    reading_body,
    // The engine waits for an answer from outside.
    asking,
    queued,
    awaiting_answer,
    relaying_answer,
    tunnelling,
    // All of the answer is written, but not all has left.
    flushing,
    complete,
    broken,
  };
  // What the exchange is stuck on. Each has its own timeout.
  enum class Wait : std::uint8_t { queue, connect, request_body, upstream, client_reading, tunnel };

  // Starts afresh for each request.
  struct State {
    server::Stream* client = nullptr;
    Phase phase = Phase::deciding;
    Pipe upload;
    Pipe download;
    // All that was read of the body is in `held_body_`.
    bool can_retry = true;
    bool awaits_continue = false;
    // The upstream has answered, and does not want the rest of the request.
    bool upload_abandoned = false;
    bool client_is_behind = false;
    bool waits_for_upload = false;
    Wait wait = Wait::queue;
    std::uint32_t progress = 0;
    std::chrono::nanoseconds started{0};
    std::chrono::nanoseconds forwarded{0};
  };

  void on_ready() override { advance(); }
  void on_deadline() override;

  void step();
  void decide();
  void begin_reading_body();
  void read_body();
  void reconsider();
  void take(const engine::Step& next, base::Moment moment);
  void forward();
  void reply(const engine::Reply& reply);
  void upload();
  void hold_for_retry(std::string_view bytes);
  void await_answer();
  void accept_answer(http::ResponseHead& head);
  void retry_or_fail();
  void download();
  void flush_answer();
  void fail(http::Problem problem);
  void fail_by_client();
  void break_off(std::string_view reason);
  void end();

  void watch_the_client();
  Wait current_wait() const;
  base::Duration timeout_for(Wait wait) const;
  void watch_the_clock();

  wire::Duplex& client_bodies() const { return state_.client->bodies(); }
  upstream::Pool* find_pool() const { return proxy_.pools_.find(transaction_.record().upstream); }
  base::Moment now() const { return proxy_.loop_.clock().now(); }

  Proxy& proxy_;
  State state_;
  net::Sleeper sleeper_;
  engine::Transaction transaction_;
  upstream::Lease upstream_;
  // What the rules read of the body, and then what a retry would send again.
  net::Buffer held_body_;
  RequestIds::Text request_id_{};
};

}  // namespace penstock::proxy
