#include "penstock/server/acceptor.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "penstock/telemetry/log.hpp"

namespace penstock::server {
namespace {

// A heavy client's connections are spread over all servers, so a few are enough to find it.
constexpr std::size_t most_servers_surveyed = 4;

void warn_that_full(std::string_view what, std::size_t number) {
  static telemetry::Throttle throttle(std::chrono::minutes(1));
  if (throttle.allows()) {
    telemetry::warn(fmt::format(
        "{} at {} connections: idle and slow ones are being closed to make room", what, number));
  }
}

void warn_of_stranger(const http::Address& peer, const http::HostPort& place) {
  static telemetry::Throttle throttle(std::chrono::minutes(1));
  if (throttle.allows()) {
    telemetry::warn(fmt::format(
        "{} is turned away from {}, which takes the PROXY protocol from trusted_proxies only",
        peer.to_string(), place.to_string()));
  }
}

std::size_t total_connections(const std::vector<Server*>& servers) {
  std::size_t total = 0;
  for (const Server* server : servers) {
    total += server->connection_count();
  }
  return total;
}

}  // namespace

// A listener, and what it expects of its connections.
class Acceptor::Entrance final : private net::AcceptHandler {
 public:
  Entrance(Acceptor& acceptor, const config::Listen& settings)
      : acceptor_(acceptor),
        address_(settings.address),
        listener_(acceptor.servers_.front()->loop(), address_, *this) {
    configure(settings);
  }

  // As it was configured.
  const http::HostPort& address() const { return address_; }
  net::Listener& listener() { return listener_; }

  void configure(const config::Listen& settings) {
    proxy_protocol_ = settings.proxy_protocol;
    if (settings.tls.empty()) {
      tls_.reset();
    } else if (tls_) {
      tls_->replace_certificates(settings.tls);
    } else {
      tls_ = std::make_shared<net::TlsServer>(settings.tls);
    }
  }

 private:
  void on_accept(net::Accepted accepted) override {
    if (proxy_protocol_ && !acceptor_.trusted_proxies_.contains(accepted.peer)) {
      warn_of_stranger(accepted.peer, listener_.place());
      return;
    }
    accepted.proxy_protocol = proxy_protocol_;
    accepted.tls = tls_;
    acceptor_.hand_over(std::move(accepted));
  }

  void on_exhausted() override {
    warn_that_full("the process is out of file descriptors or memory",
                   total_connections(acceptor_.servers_));
    acceptor_.make_room();
  }

  Acceptor& acceptor_;
  http::HostPort address_;
  net::Listener listener_;
  bool proxy_protocol_ = false;
  std::shared_ptr<net::TlsServer> tls_;
};

Acceptor::Acceptor(const std::vector<config::Listen>& places, std::vector<Server*> servers,
                   std::size_t most_connections, http::AddressSet trusted_proxies)
    : servers_(std::move(servers)), trusted_proxies_(std::move(trusted_proxies)) {
  set_most_connections(most_connections);
  for (const config::Listen& listen : places) {
    entrances_.push_back(std::make_unique<Entrance>(*this, listen));
    places_.push_back(entrances_.back()->listener().place());
  }
}

Acceptor::~Acceptor() = default;

void Acceptor::set_most_connections(std::size_t most) {
  most_connections_ = most;
  for (Server* server : servers_) {
    server->set_most_streams(most / servers_.size());
  }
}

void Acceptor::configure(std::vector<config::Listen> places, http::AddressSet trusted_proxies) {
  servers_.front()->loop().post(
      [this, left = std::move(places), trusted = std::move(trusted_proxies)]() mutable {
        trusted_proxies_ = std::move(trusted);
        for (const auto& entrance : entrances_) {
          const auto found = std::ranges::find(left, entrance->address(), &config::Listen::address);
          if (found != left.end()) {
            entrance->configure(*found);
            // Several may have asked for any free port.
            left.erase(found);
          }
        }
      });
}

void Acceptor::close() {
  for (const auto& entrance : entrances_) {
    entrance->listener().close();
  }
}

// Goes from server to server, each on its own thread, to find the connection to close.
struct Acceptor::Survey {
  std::size_t next = 0;
  std::size_t visits_left = 0;
  Server* chosen = nullptr;
  Burden burden;
};

void Acceptor::make_room() {
  const auto idlest = std::ranges::max_element(servers_, {}, &Server::idle_count);
  const std::size_t first =
      (*idlest)->idle_count() > 0 ? idlest - servers_.begin() : surveys_++ % servers_.size();
  const Survey survey{first, std::min(servers_.size(), most_servers_surveyed)};
  if (first == 0) {
    visit(survey);
  } else {
    servers_[first]->loop().post([this, survey] { visit(survey); });
  }
}

void Acceptor::visit(Survey survey) {
  Server& server = *servers_[survey.next];
  if (server.evict_idle()) {
    return;
  }
  if (const Burden burden = server.greatest_burden(); burden >= survey.burden) {
    survey.burden = burden;
    survey.chosen = &server;
  }
  if (--survey.visits_left > 0) {
    survey.next = (survey.next + 1) % servers_.size();
    servers_[survey.next]->loop().post([this, survey] { visit(survey); });
  } else if (survey.chosen == &server) {
    server.evict_slowest();
  } else {
    survey.chosen->loop().post([chosen = survey.chosen] { chosen->evict_slowest(); });
  }
}

void Acceptor::hand_over(net::Accepted accepted) {
  if (total_connections(servers_) >= most_connections_) {
    warn_that_full("the connection limit is reached", most_connections_);
    make_room();
  }
  Server& server = **std::ranges::min_element(servers_, {}, &Server::connection_count);
  server.expect_connection();
  if (&server == servers_.front()) {
    server.adopt(std::move(accepted));
  } else {
    server.loop().post([&server, shared = std::make_shared<net::Accepted>(std::move(accepted))] {
      server.adopt(std::move(*shared));
    });
  }
}

}  // namespace penstock::server
