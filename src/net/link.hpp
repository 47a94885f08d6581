#pragma once

#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "penstock/net/socket.hpp"

namespace penstock::net {

// The bytes of a descriptor as they are on the wire, and what is known of its readiness.
struct Link {
  void fail(std::error_code cause) {
    if (!error) {
      error = cause;
    }
  }
  void fail(int number) { fail(std::error_code(number, std::system_category())); }

  // libc's `recv` and `send` are cancellation points, at two atomic operations a call.
  Transfer read(std::span<char> space, int flags = 0) {
    // Even a failed socket is read: a peer's answer can sit in front of its reset.
    const ssize_t size = syscall(SYS_recvfrom, descriptor.get(), space.data(), space.size(),
                                 MSG_DONTWAIT | flags, nullptr, nullptr);
    if (size > 0) {
      // A short read has emptied the socket, so asking again would only waste a call.
      has_input =
          peer_closed || flags == MSG_PEEK || static_cast<std::size_t>(size) == space.size();
      return {Io::ok, static_cast<std::size_t>(size)};
    }
    // EPIPE comes only from a peer that had already finished sending in good order.
    if (size == 0 && (!error || error == std::errc::broken_pipe)) {
      return {Io::ended};
    }
    if (error || errno != EAGAIN) {
      fail(errno);
      return {Io::failed};
    }
    has_input = false;
    return {Io::blocked};
  }

  Transfer write(std::string_view first, std::string_view second = {}) {
    const int flags = MSG_DONTWAIT | MSG_NOSIGNAL | (closing ? MSG_MORE : 0);
    std::array parts{iovec{const_cast<char*>(first.data()), first.size()},
                     iovec{const_cast<char*>(second.data()), second.size()}};
    const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    const ssize_t sent = second.empty() ? syscall(SYS_sendto, descriptor.get(), first.data(),
                                                  first.size(), flags, nullptr, 0)
                                        : sendmsg(descriptor.get(), &message, flags);
    if (sent < 0 && errno != EAGAIN) {
      fail(errno);
      return {Io::failed};
    }
    const std::size_t size = std::max<ssize_t>(sent, 0);
    has_room = size == first.size() + second.size();
    return {has_room ? Io::ok : Io::blocked, size};
  }

  Descriptor descriptor;
  bool has_input = false;
  bool has_room = false;
  bool peer_closed = false;
  bool closing = false;
  std::error_code error;
};

}  // namespace penstock::net
