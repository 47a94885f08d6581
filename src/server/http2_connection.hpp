#pragma once

#include <cstdint>
#include <optional>

#include <boost/intrusive/list.hpp>

#include "connection.hpp"
#include "penstock/wire/http2_session.hpp"

namespace penstock::server {

class Http2Connection;
using Http2CallHook = boost::intrusive::list_base_hook<boost::intrusive::tag<Http2Call>>;

// One request of an HTTP/2 connection. It gives itself back to the connection when it ends.
class Http2Call final : public Http2CallHook,
                        private Stream,
                        private net::Watcher,
                        private net::Deadline {
 public:
  wire::Http2Stream& attach(Http2Connection& connection);
  // Whether its head is still arriving.
  bool arriving() const { return phase_ == Phase::arriving; }
  void refuse(http::Problem problem);
  void cut_off(std::string_view reason);

 private:
  enum class Phase : std::uint8_t { arriving, exchanging, skipping_body };

  http::RequestHead& head() override { return head_; }
  std::optional<http::Problem> problem() const override { return duplex_.problem(); }
  const http::Address& peer() const override;
  bool secure() const override;
  wire::Duplex& bodies() override { return duplex_; }
  void write_head(const http::ResponseHead& answer) override { duplex_.write_head(answer); }
  bool gone() override { return duplex_.broken(); }
  bool may_be_gone() const override { return duplex_.broken(); }
  void finish() override;
  void abort() override { end(); }
  void on_ready() override;
  void on_deadline() override { end(); }
  void skip_body();
  void end();

  Http2Connection* connection_ = nullptr;
  Exchange* exchange_ = nullptr;
  Phase phase_ = Phase::arriving;
  http::RequestHead head_;
  wire::Http2Stream duplex_{*this};
};

// An HTTP/2 connection from a client: many requests at once.
class Http2Connection final : public Connection, private wire::Http2Listener {
 public:
  // Takes over a channel whose input begins with the preface.
  Http2Connection(Server& server, net::Channel& channel, std::size_t slot);

  void run() override;
  void wind_down() override;
  void cut_off(std::string_view reason) override;
  bool idle() const override { return idle_; }
  std::size_t exchange_count() const override {
    return calls_.size() - (head_is_arriving() ? 1 : 0);
  }

 private:
  friend class Http2Call;

  enum class Phase : std::uint8_t {
    open,
    // The session is over. Its last frames have yet to leave, or an exchange awaits its answer.
    ending,
    lingering,
    closed,
  };

  wire::Http2Stream* accept_stream() override;
  void on_ready() override { run(); }
  void on_deadline() override;

  Exchange& begin_exchange(Stream& stream);
  void end_call(Http2Call& call);
  // Nothing else can come in the middle of a head, so only the newest call can be waiting for one.
  bool head_is_arriving() const { return !calls_.empty() && calls_.back().arriving(); }
  bool has_room() const;
  void settle();
  void set_idle(bool idle);
  void expire_at(base::Duration time);
  void close();

  wire::Http2Session session_;
  boost::intrusive::list<Http2Call, boost::intrusive::base_hook<Http2CallHook>> calls_;
  net::Alarm end_of_grace_;
  base::Duration newest_call_since_{0};
  // The channel's progress when the wait for the client to read began.
  std::optional<std::uint32_t> stalled_at_;
  Phase phase_ = Phase::open;
  bool served_ = false;
  bool idle_ = false;
  bool winding_down_ = false;
  bool running_ = false;
};

}  // namespace penstock::server
