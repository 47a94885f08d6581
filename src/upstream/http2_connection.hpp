#pragma once

#include <memory>
#include <optional>

#include <boost/intrusive/list.hpp>

#include "dialer.hpp"
#include "penstock/wire/http2_session.hpp"

namespace penstock::upstream {

class Http2Connection;

// One request on an HTTP/2 connection. It serves another when its lease has ended.
class Http2Request final : public Stream,
                           public net::Watcher,
                           public boost::intrusive::list_base_hook<
                               boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  explicit Http2Request(std::shared_ptr<EndpointPool> pool) : Stream(std::move(pool)) {}

  net::Io read_head() override;
  http::ResponseHead& head() override { return head_; }
  wire::Duplex& bodies() override { return stream_; }
  bool connecting() const override;
  bool stays_open() const override { return !stream_.over(); }
  void on_ready() override { user_->on_ready(); }

 private:
  void start(net::Watcher& user, const http::RequestHead& head) override;
  void end() override;
  void note_read_failure();

  std::shared_ptr<Http2Connection> connection_;
  wire::Http2Stream stream_{*this};
  http::ResponseHead head_;
  net::Watcher* user_ = nullptr;
};

// An HTTP/2 connection to an endpoint. Its pool and its requests keep it alive.
class Http2Connection final : public std::enable_shared_from_this<Http2Connection>,
                              private net::Watcher,
                              private net::Deadline {
 public:
  explicit Http2Connection(std::shared_ptr<EndpointPool> pool);
  ~Http2Connection();

  // Starts to connect, which may fail at once.
  void dial();
  bool has_room() const;

 private:
  friend class Http2Request;

  void on_ready() override;
  void on_deadline() override;
  void give_up(Failure failure);
  void run();
  void note_request(Http2Request& request);
  void expire_if_idle();

  std::shared_ptr<EndpointPool> home_;
  net::Channel channel_;
  wire::Http2Session session_;
  // Null once connecting has ended.
  std::unique_ptr<Dialer> dialer_;
  // Why it could not be made.
  std::optional<Failure> failure_;
  boost::intrusive::list<Http2Request, boost::intrusive::constant_time_size<false>> early_requests_;
  // When the first request was sent of those that nothing at all has followed.
  std::optional<base::Duration> silent_since_;
};

}  // namespace penstock::upstream
