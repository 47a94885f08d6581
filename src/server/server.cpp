#include "penstock/server/server.hpp"

#include <algorithm>
#include <map>

#include "http1_connection.hpp"
#include "http2_connection.hpp"

namespace penstock::server {
namespace {

// Choosing from a sample keeps an eviction cheap and costs other requests no bookkeeping.
constexpr std::size_t sample_size = 128;

constexpr std::string_view made_room = "The connection was closed to make room for another.";

}  // namespace

Server::Server(net::Loop& loop, Handler& handler) : loop_(loop), handler_(handler) {}

Server::~Server() = default;

void Server::configure(const config::Timeouts& timeouts, const config::Limits& limits) {
  timeouts_ = timeouts;
  limits_ = limits;
}

void Server::adopt(net::Accepted accepted) {
  connections_.push_back(
      std::make_unique<Http1Connection>(*this, std::move(accepted), connections_.size()));
  connections_.back()->run();
}

void Server::replace(Connection& connection, std::unique_ptr<Connection> successor) {
  Connection& next = *successor;
  loop_.dispose(std::exchange(connections_[connection.slot()], std::move(successor)));
  next.run();
}

void Server::remove(Connection& connection) {
  const std::size_t slot = connection.slot();
  std::swap(connections_[slot], connections_.back());
  connections_[slot]->move_to(slot);
  loop_.dispose(std::move(connections_.back()));
  connections_.pop_back();
  count_.fetch_sub(1, std::memory_order_relaxed);
  check_empty();
}

std::vector<Connection*> Server::sample() const {
  std::vector<Connection*> chosen;
  const std::size_t stride = connections_.size() / sample_size + 1;
  for (std::size_t slot = evictions_ % stride; slot < connections_.size(); slot += stride) {
    chosen.push_back(connections_[slot].get());
  }
  return chosen;
}

bool Server::evict_idle() {
  if (idle_count() == 0) {
    return false;
  }
  const auto is_idle = [](const auto& connection) { return connection->idle(); };
  Connection* longest = nullptr;
  for (Connection* connection : sample()) {
    if (is_idle(connection) && (longest == nullptr || connection->since() < longest->since())) {
      longest = connection;
    }
  }
  ++evictions_;
  (longest != nullptr ? longest : std::ranges::find_if(connections_, is_idle)->get())
      ->cut_off(made_room);
  return true;
}

std::pair<Burden, Connection*> Server::find_slowest() const {
  const std::vector<Connection*> candidates = sample();
  const auto client = [](const Connection* c) { return c->socket().peer().client_network(64); };
  std::map<http::Address, std::size_t> held;
  for (const Connection* connection : candidates) {
    held[client(connection)] += std::max<std::size_t>(connection->exchange_count(), 1);
  }

  std::pair<Burden, Connection*> slowest;
  const base::Duration now = loop_.uptime();
  for (Connection* connection : candidates) {
    const base::Duration age = now - connection->since();
    const bool stalled = connection->exchange_count() == 0 && age > std::chrono::milliseconds(100);
    if (const Burden burden{held[client(connection)], stalled, age}; burden > slowest.first) {
      slowest = {burden, connection};
    }
  }
  return slowest;
}

Burden Server::greatest_burden() const {
  return find_slowest().first;
}

void Server::evict_slowest() {
  if (Connection* slowest = find_slowest().second) {
    ++evictions_;
    slowest->cut_off(made_room);
  }
}

void Server::drain(std::function<void()> on_empty) {
  stop_keep_alive();
  draining_ = true;
  on_empty_ = std::move(on_empty);
  for (const auto& connection : connections_) {
    connection->wind_down();
  }
  check_empty();
}

void Server::close_all() {
  while (!connections_.empty()) {
    connections_.back()->cut_off("Penstock stopped before the exchange had ended.");
  }
}

void Server::check_empty() {
  if (on_empty_ && connection_count() == 0) {
    std::exchange(on_empty_, nullptr)();
  }
}

}  // namespace penstock::server
