#pragma once

#include <memory>

#include "dialer.hpp"
#include "penstock/net/channel.hpp"
#include "penstock/wire/http1_duplex.hpp"

namespace penstock::upstream {

// An HTTP/1.1 connection to the upstream: connecting, carrying one request, or idle in its pool.
class Http1Connection final : public Stream, private net::Watcher, private net::Deadline {
 public:
  explicit Http1Connection(std::shared_ptr<EndpointPool> pool);

  // Whether the upstream has neither closed it nor sent anything.
  bool is_quiet();
  base::Duration idle_time() const { return home().loop().uptime() - idle_since_; }

  net::Io read_head() override;
  http::ResponseHead& head() override { return duplex_.reader().head(); }
  wire::Duplex& bodies() override { return duplex_; }
  bool connecting() const override { return dialer_ != nullptr; }
  bool stays_open() const override { return duplex_.reader().keep_alive(); }

 private:
  void start(net::Watcher& user, const http::RequestHead& head) override;
  void end() override;
  void on_ready() override;
  void on_deadline() override;

  void dial();
  void start_reading_head();
  void note_read_failure();
  bool reusable();

  net::Channel channel_;
  wire::Http1Duplex<http::ResponseHead> duplex_;
  // Null while the connection is idle.
  net::Watcher* user_ = nullptr;
  // Null once connecting has ended.
  std::unique_ptr<Dialer> dialer_;
  base::Duration idle_since_{0};

  bool head_request_ = false;
  bool upgrade_request_ = false;
  bool answered_ = false;
  bool after_interim_ = false;
};

}  // namespace penstock::upstream
