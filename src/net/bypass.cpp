#include "bypass.hpp"

#include <fcntl.h>

namespace penstock::net {
namespace {

constexpr std::size_t pipes_per_thread = 8;
constexpr int pipe_capacity = 512 * 1024;

struct KernelPipe {
  bool open() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) != 0) {
      return false;
    }
    outlet = Descriptor(ends[0]);
    inlet = Descriptor(ends[1]);
    // If the user's allowance is spent, the pipe works at the size that it has.
    fcntl(inlet.get(), F_SETPIPE_SZ, pipe_capacity);
    return true;
  }

  Descriptor inlet;
  Descriptor outlet;
  std::size_t size = 0;
};

thread_local std::array<KernelPipe, pipes_per_thread> pipes;

ssize_t move_bytes(const Descriptor& from, const Descriptor& to, std::size_t most) {
  return splice(from.get(), nullptr, to.get(), nullptr, most, SPLICE_F_NONBLOCK);
}

}  // namespace

std::size_t Bypass::fill(Link& source, std::size_t most) {
  auto* const pipe = std::ranges::find(pipes, 0U, &KernelPipe::size);
  if (pipe == pipes.end() || (!pipe->inlet && !pipe->open())) {
    return 0;
  }
  const ssize_t size =
      move_bytes(source.descriptor, pipe->inlet, std::min<std::size_t>(most, pipe_capacity));
  if (size > 0) {
    pipe->size = static_cast<std::size_t>(size);
    slot_ = static_cast<std::uint8_t>(pipe - pipes.begin());
  } else if (size < 0 && errno != EAGAIN) {
    source.fail(errno);
  }
  if (size <= 0 || pipe->size == most) {
    // Only a read can tell whether anything is left: a splice also stops at urgent data.
    char next = 0;
    source.read({&next, 1}, MSG_PEEK);
  }
  return pipe->size;
}

Io Bypass::flush(Link& sink) {
  while (!empty() && sink.has_room && !sink.error) {
    KernelPipe& pipe = pipes[slot_];
    const ssize_t size = move_bytes(pipe.outlet, sink.descriptor, pipe.size);
    if (size > 0) {
      pipe.size -= static_cast<std::size_t>(size);
      slot_ = pipe.size == 0 ? none : slot_;
    } else if (errno == EAGAIN) {
      sink.has_room = false;
    } else {
      sink.fail(errno);
    }
  }
  if (sink.error) {
    return Io::failed;
  }
  return empty() ? Io::ok : Io::blocked;
}

// The pipe is closed, so that its bytes can never reach another connection.
void Bypass::discard() {
  if (!empty()) {
    pipes[std::exchange(slot_, none)] = KernelPipe();
  }
}

}  // namespace penstock::net
