#include "bypass.hpp"

#include <fcntl.h>

namespace penstock::net {
namespace {

constexpr std::size_t pipes_per_thread = 8;
constexpr int pipe_capacity = 256 * 1024;
// A pipe's capacity counts pieces, and a socket's pieces are larger than a page.
constexpr std::size_t most_drawn = std::size_t{2} << 20;

struct KernelPipe {
  bool open() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) != 0) {
      return false;
    }
    outlet = Descriptor(ends[0]);
    inlet = Descriptor(ends[1]);
    too_small = fcntl(inlet.get(), F_SETPIPE_SZ, pipe_capacity) < 0;
    return !too_small;
  }

  bool is_free() const { return size == 0 && !too_small; }

  Descriptor inlet;
  Descriptor outlet;
  std::size_t size = 0;
  // The user's allowance is spent, and copying is faster than a small pipe.
  bool too_small = false;
};

thread_local std::array<KernelPipe, pipes_per_thread> pipes;

ssize_t move_bytes(const Descriptor& from, const Descriptor& to, std::size_t most) {
  return splice(from.get(), nullptr, to.get(), nullptr, most, SPLICE_F_NONBLOCK);
}

std::size_t draw(Link& source, const Descriptor& inlet, std::size_t most) {
  const ssize_t result = move_bytes(source.descriptor, inlet, std::min(most, most_drawn));
  if (result < 0 && errno != EAGAIN) {
    source.fail(errno);
  }
  const std::size_t size = std::max<ssize_t>(result, 0);
  if (size == 0 || size == most) {
    // Only a read can tell whether anything is left: a splice also stops at urgent data.
    char next = 0;
    source.read({&next, 1}, MSG_PEEK);
  }
  return size;
}

}  // namespace

std::size_t Bypass::fill(Buffer& lead, Link& source, std::size_t most) {
  auto* const pipe = std::ranges::find_if(pipes, &KernelPipe::is_free);
  if (pipe == pipes.end() || (!pipe->inlet && !pipe->open())) {
    return 0;
  }
  if (!lead.empty()) {
    pipe->size = std::max<ssize_t>(write(pipe->inlet.get(), lead.view().data(), lead.size()), 0);
    lead.consume(pipe->size);
    lead.shrink();
  }
  const std::size_t size = lead.empty() ? draw(source, pipe->inlet, most) : 0;
  pipe->size += size;
  slot_ = pipe->size == 0 ? none : static_cast<std::uint8_t>(pipe - pipes.begin());
  return size;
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
