#pragma once

#include <cstdint>
#include <string_view>

#include "penstock/net/channel.hpp"
#include "penstock/server/server.hpp"
#include "penstock/wire/http1_reader.hpp"

namespace penstock::server {

// A client's connection as its server sees it, whatever the protocol.
class Connection : protected net::Watcher, protected net::Deadline {
 public:
  virtual ~Connection() = default;

  // Does all that can be done without waiting.
  virtual void run() = 0;
  // Ends it soon, but gives a request that is already on its way a moment to arrive.
  virtual void wind_down() = 0;
  virtual void cut_off(std::string_view reason) = 0;

  // It has been served, and waits for another request.
  virtual bool idle() const = 0;
  virtual std::size_t exchange_count() const = 0;
  // When the current request, or the wait for one, began.
  base::Duration since() const { return since_; }
  const net::Socket& socket() const { return channel_.socket(); }
  // Its place in the server's list.
  std::size_t slot() const { return slot_; }
  void move_to(std::size_t slot) { slot_ = static_cast<std::uint32_t>(slot); }

 protected:
  static constexpr base::Duration grace_when_draining{500};
  static constexpr base::Duration linger_without_progress{2'000};
  static constexpr base::Duration longest_linger{30'000};
  static constexpr http::Problem head_timed_out{408, "The request's head did not arrive in time."};

  Connection(Server& server, std::size_t slot)
      : server_(server), since_(server.loop().uptime()), slot_(static_cast<std::uint32_t>(slot)) {}

  wire::ReadLimits read_limits() const {
    const config::Limits& limits = server_.limits_;
    return {limits.header_size, limits.target_size, limits.body_size};
  }

  // Lingering is reading whatever comes, because closing on unread bytes could reset the answer
  // away.
  void start_to_linger() {
    since_ = server_.loop().uptime();
    channel_.socket().finish_writing();
  }
  // False once it is time to close.
  bool keep_lingering() {
    net::Io result = net::Io::ok;
    while (result == net::Io::ok) {
      channel_.input().release();
      result = channel_.fill();
    }
    server_.loop().expire_in(*this, linger_without_progress);
    return result == net::Io::blocked && server_.loop().uptime() - since_ < longest_linger;
  }

  void leave_server() {
    clear_deadline();
    channel_.socket().close();
    server_.remove(*this);
  }

  Server& server_;
  net::Channel channel_;
  base::Duration since_;

 private:
  std::uint32_t slot_;
};

}  // namespace penstock::server
