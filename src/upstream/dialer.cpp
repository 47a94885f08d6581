#include "dialer.hpp"

namespace penstock::upstream {
namespace {

using namespace std::chrono_literals;
using net::Io;

constexpr http::Problem unknown_name{502, "The upstream's name could not be resolved."};
constexpr http::Problem unreachable{502, "The upstream could not be reached."};
constexpr http::Problem connect_timeout{504, "The upstream did not accept a connection in time."};

std::shared_ptr<const net::Resolution> addresses_of(const Endpoint& endpoint) {
  if (endpoint.resolver) {
    return endpoint.resolver->current();
  }
  return std::make_shared<net::Resolution>(
      net::Resolution{.endpoints = {{.path = endpoint.settings.socket_path}}});
}

}  // namespace

Dialer::Dialer(EndpointPool& home, net::Socket& socket, net::Watcher& watcher,
               net::Deadline& deadline, const net::TlsClient* tls)
    : home_(home),
      socket_(socket),
      watcher_(watcher),
      deadline_(deadline),
      tls_(tls),
      first_address_(home.preferred_address),
      connect_by_(home.loop().uptime() + home.settings().connect_timeout) {}

Io Dialer::advance() {
  if (!socket_.connected()) {
    return try_next_address();
  }
  deadline_.clear_deadline();
  home_.preferred_address = first_address_ + attempts_ - 1;
  return Io::ok;
}

Io Dialer::try_next_address() {
  net::Loop& loop = home_.loop();
  const Endpoint& endpoint = home_.endpoint();
  const base::Duration time_left = connect_by_ - loop.uptime();
  if (!addresses_) {
    addresses_ = addresses_of(endpoint);
  }
  if (time_left <= 0ms) {
    return give_up(connect_timeout,
                   addresses_ ? "connecting timed out" : "the name lookup timed out");
  }
  // A Unix socket with a full backlog does not make its callers wait, as TCP does.
  if (!addresses_ || socket_.error() == std::errc::resource_unavailable_try_again) {
    socket_.close();
    attempts_ = 0;
    loop.expire_in(deadline_, 0ms);
    return Io::blocked;
  }
  const std::vector<net::Endpoint>& addresses = addresses_->endpoints;
  if (addresses.empty()) {
    return give_up(unknown_name, addresses_->error);
  }
  if (attempts_ == addresses.size()) {
    const std::error_code error = socket_.error();
    return error ? give_up(unreachable, error.message())
                 : give_up(connect_timeout, "connecting timed out");
  }
  // A silent address must leave time for the others.
  loop.expire_in(deadline_, time_left / static_cast<int>(addresses.size() - attempts_));
  socket_.connect(loop, addresses[(first_address_ + attempts_++) % addresses.size()], watcher_,
                  new_tls_session());
  return Io::blocked;
}

net::TlsSession Dialer::new_tls_session() const {
  const http::Url& url = home_.endpoint().settings.url;
  return url.secure ? tls_->session_for(home_.settings().tls.server_name.value_or(url.server.host))
                    : nullptr;
}

Io Dialer::give_up(http::Problem problem, std::string cause) {
  if (const auto& resolver = home_.endpoint().resolver) {
    resolver->doubt();
  }
  socket_.close();
  deadline_.clear_deadline();
  failure_ = {Failure::Kind::unreachable, problem, std::move(cause)};
  return Io::failed;
}

}  // namespace penstock::upstream
