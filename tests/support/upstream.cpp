#include "support/upstream.hpp"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <vector>

namespace penstock::support {

Upstream::Upstream() : listener_(bound_socket("127.0.0.1", 0)) {}

void Upstream::listen(int backlog) const {
  checked(::listen(listener_.get(), backlog), "listen");
}

std::uint16_t Upstream::port() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  checked(getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size),
          "getsockname");
  return ntohs(address.sin_port);
}

std::string Upstream::url() const {
  return "http://127.0.0.1:" + std::to_string(port());
}

Connection& Upstream::next() {
  Connection* connection = next_within(patience);
  if (connection == nullptr) {
    throw TimedOut("a request to reach the upstream");
  }
  return *connection;
}

Connection* Upstream::next_within(Milliseconds time) {
  for (const Stopwatch stopwatch;;) {
    std::vector<pollfd> watched{{.fd = listener_.get(), .events = POLLIN}};
    for (Connection& connection : connections_) {
      if (connection.descriptor() >= 0 && connection.has_input()) {
        return &connection;
      }
      if (connection.descriptor() >= 0) {
        watched.push_back({.fd = connection.descriptor(), .events = POLLIN});
      }
    }
    const auto left = std::max(time - stopwatch.elapsed(), Milliseconds(0));
    if (checked(poll(watched.data(), watched.size(), static_cast<int>(left.count())), "poll") ==
        0) {
      return nullptr;
    }
    if (watched.front().revents != 0) {
      connections_.push_back(accept());
    }
  }
}

Connection Upstream::accept() const {
  pollfd watched{.fd = listener_.get(), .events = POLLIN};
  if (checked(poll(&watched, 1, static_cast<int>(patience.count())), "poll") == 0) {
    throw TimedOut("a connection to the upstream");
  }
  return Connection(
      Descriptor(checked(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept")));
}

Message Upstream::serve(std::string_view response) {
  Connection& connection = next();
  Message request = connection.read();
  ++served_;
  connection.send(response);
  return request;
}

void Upstream::serve_all() {
  background_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (next_within(Milliseconds(10)) != nullptr) {
        serve();
      }
    }
  });
}

void Upstream::hang_up() {
  background_ = {};
  connections_.clear();
}

}  // namespace penstock::support
