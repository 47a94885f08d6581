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

std::size_t total_connections(const std::vector<Server*>& servers) {
  std::size_t total = 0;
  for (const Server* server : servers) {
    total += server->connection_count();
  }
  return total;
}

}  // namespace

Acceptor::Acceptor(const std::vector<config::Listen>& places, std::vector<Server*> servers,
                   std::size_t most_connections)
    : servers_(std::move(servers)), most_connections_(most_connections) {
  net::AcceptHandler& handler = *this;
  for (const config::Listen& listen : places) {
    const http::HostPort& place = listen.address;
    listeners_.push_back(std::make_unique<net::Listener>(servers_.front()->loop(), place, handler));
    places_.push_back(listeners_.back()->place());
  }
}

void Acceptor::close() {
  for (const auto& listener : listeners_) {
    listener->close();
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

void Acceptor::on_accept(net::Accepted accepted) {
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

void Acceptor::on_exhausted() {
  warn_that_full("the process is out of file descriptors or memory", total_connections(servers_));
  make_room();
}

}  // namespace penstock::server
