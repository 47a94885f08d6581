#include "support/connection.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

namespace penstock::support {
namespace {

using AddressInfo = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

AddressInfo numeric_address(const std::string& address, std::uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) {
    throw std::invalid_argument("not an address: " + address);
  }
  return {found, freeaddrinfo};
}

template <typename Value>
void set_option(const Descriptor& socket, int level, int name, const Value& value) {
  checked(setsockopt(socket.get(), level, name, &value, sizeof value), "setsockopt");
}

bool is_ready(int socket, short events, Milliseconds within) {
  pollfd watched{.fd = socket, .events = events};
  return checked(poll(&watched, 1, static_cast<int>(within.count())), "poll") > 0;
}

void require(bool well_formed, const std::string& what) {
  if (!well_formed) {
    throw std::runtime_error("received malformed HTTP: " + what);
  }
}

std::size_t parse_size(const std::string& text, int base) {
  std::size_t size = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, size, base);
  require(error == std::errc{} && stop == end, "the number `" + text + "`");
  return size;
}

}  // namespace

Descriptor bound_socket(const std::string& address, std::uint16_t port) {
  const AddressInfo local = numeric_address(address, port);
  Descriptor socket(checked(::socket(local->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  // Fixed buffers make a peer that stops reading felt equally soon on every machine.
  set_option(socket, SOL_SOCKET, SO_RCVBUF, 128 * 1024);
  set_option(socket, SOL_SOCKET, SO_SNDBUF, 128 * 1024);
  // This bounds `connect`.
  set_option(socket, SOL_SOCKET, SO_SNDTIMEO, timeval{.tv_sec = patience.count() / 1000});
  checked(bind(socket.get(), local->ai_addr, local->ai_addrlen), "bind");
  return socket;
}

Connection Connection::to(std::uint16_t port, const std::string& from) {
  Descriptor socket = bound_socket(from, 0);
  const AddressInfo remote = numeric_address("127.0.0.1", port);
  checked(connect(socket.get(), remote->ai_addr, remote->ai_addrlen), "connect");
  return Connection(std::move(socket));
}

void Connection::send(std::string_view bytes) const {
  if (!offer(bytes)) {
    throw Closed("the peer closed the connection during a write");
  }
}

bool Connection::offer(std::string_view bytes) const {
  while (!bytes.empty()) {
    if (!is_ready(descriptor(), POLLOUT, patience)) {
      throw TimedOut("the peer to read");
    }
    const ssize_t sent =
        ::send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN) {
      return false;
    }
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

void Connection::trickle(std::string_view bytes) const {
  for (; !bytes.empty() && offer(bytes.substr(0, 1)); bytes.remove_prefix(1)) {
    // Without a pause the kernel would join the bytes again.
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void Connection::finish_sending() const {
  checked(shutdown(descriptor(), SHUT_WR), "shutdown");
}

void Connection::reset() {
  set_option(socket_, SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
  close();
}

Message Connection::read() {
  Message message = read_head();
  message.body = read_body();
  message.trailers = take_trailers();
  return message;
}

Message Connection::ask(std::string_view request) {
  send(request);
  return read();
}

Message Connection::read_head() {
  const std::string line = read_line();
  const std::size_t first = line.find(' ');
  const std::size_t second = line.find(' ', first + 1);
  require(second != std::string::npos, "the start line `" + line + "`");
  const std::string middle = line.substr(first + 1, second - first - 1);
  Message message;
  if (line.starts_with("HTTP/")) {
    message.version = line.substr(0, first);
    message.status = static_cast<int>(parse_size(middle, 10));
  } else {
    message.method = line.substr(0, first);
    message.target = middle;
    message.version = line.substr(second + 1);
  }
  require(message.version == "HTTP/1.1" || message.version == "HTTP/1.0",
          "the start line `" + line + "`");
  message.fields = read_fields();
  start_body(message);
  return message;
}

std::string Connection::read_body(std::size_t size) {
  std::string body;
  while (body.size() < size) {
    const std::string part = read_some_body(size - body.size());
    require(!part.empty(), "a body that is shorter than expected");
    body += part;
  }
  return body;
}

std::string Connection::read_body() {
  std::string body;
  for (std::string part; !(part = read_some_body(std::string::npos)).empty();) {
    body += part;
  }
  return body;
}

std::string Connection::read_bytes(std::size_t size) {
  while (input_.size() < size) {
    receive_or_throw();
  }
  return take(size);
}

std::string Connection::read_to_end() {
  try {
    for (;;) {
      receive_or_throw();
    }
  } catch (const Closed&) {
    return take(std::string::npos);
  }
}

bool Connection::has_input() {
  if (input_.empty() && is_ready(descriptor(), POLLIN, Milliseconds(0))) {
    try {
      receive_or_throw();
    } catch (const Closed&) {
      close();
    }
  }
  return !input_.empty();
}

// False at an orderly end; a reset throws.
bool Connection::receive() {
  if (descriptor() < 0) {
    throw Closed("the connection has ended");
  }
  if (!is_ready(descriptor(), POLLIN, patience)) {
    throw TimedOut("the peer to send or close, after `" + input_.substr(0, 200) + "`");
  }
  std::array<char, 65536> buffer;
  const ssize_t size = recv(descriptor(), buffer.data(), buffer.size(), 0);
  if (size < 0) {
    throw Closed("the peer reset the connection");
  }
  input_.append(buffer.data(), size);
  return size > 0;
}

void Connection::receive_or_throw() {
  if (!receive()) {
    throw Closed("the peer closed the connection, after `" + input_.substr(0, 200) + "`");
  }
}

std::string Connection::take(std::size_t most) {
  std::string taken = input_.substr(0, most);
  input_.erase(0, most);
  return taken;
}

std::string Connection::read_line() {
  while (input_.find('\n') == std::string::npos) {
    receive_or_throw();
  }
  const std::string line = take(input_.find('\n') + 1);
  require(line.ends_with("\r\n") && line.find('\r') == line.size() - 2,
          "the line ending of `" + line + "`");
  return line.substr(0, line.size() - 2);
}

Fields Connection::read_fields() {
  Fields fields;
  for (std::string line; !(line = read_line()).empty();) {
    const std::size_t colon = line.find(':');
    require(colon != std::string::npos && colon > 0 && line.find_first_of(" \t") > colon,
            "the field `" + line + "`");
    const std::size_t value = std::min(line.find_first_not_of(" \t", colon + 1), line.size());
    fields.lines.emplace_back(line.substr(0, colon), line.substr(value));
  }
  return fields;
}

void Connection::start_body(const Message& head) {
  const bool has_length = head.fields.has("Content-Length");
  const bool is_response = head.status != 0;
  framing_ = Framing::length;
  remaining_ = 0;
  chunk_is_open_ = false;
  if (is_response && (head.status < 200 || head.status == 204 || head.status == 304)) {
    return;
  }
  if (head.fields.has("Transfer-Encoding")) {
    require(head.fields["Transfer-Encoding"] == "chunked" && !has_length, "ambiguous framing");
    framing_ = Framing::chunks;
  } else if (has_length) {
    remaining_ = parse_size(head.fields["Content-Length"], 10);
  } else if (is_response) {
    framing_ = Framing::until_close;
  }
}

std::string Connection::read_some_body(std::size_t most) {
  if (framing_ == Framing::until_close) {
    return !input_.empty() || receive() ? take(most) : "";
  }
  if (framing_ == Framing::chunks && remaining_ == 0) {
    require(!chunk_is_open_ || read_line().empty(), "a chunk that overruns its size");
    remaining_ = parse_size(read_line(), 16);
    chunk_is_open_ = true;
    if (remaining_ == 0) {
      trailers_ = read_fields();
      framing_ = Framing::length;
    }
  }
  if (remaining_ > 0 && input_.empty()) {
    receive_or_throw();
  }
  std::string part = take(std::min(most, remaining_));
  remaining_ -= part.size();
  return part;
}

}  // namespace penstock::support
