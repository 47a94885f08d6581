#pragma once

#include <cstdint>
#include <string_view>

#include "penstock/net/buffer.hpp"
#include "penstock/net/socket.hpp"

namespace penstock::net {

// A socket with the bytes that it has received and those that it has yet to send.
class Channel final : private Stager {
 public:
  Socket& socket() { return socket_; }
  const Socket& socket() const { return socket_; }
  // Bytes may arrive in it between calls, while it is empty.
  Buffer& input() { return input_; }
  Buffer& output() { return output_; }

  // Goes on with the connection and the bytes of `other`, for a new watcher.
  void take_over(Channel& other, Watcher& watcher);

  // Reads more into `input`. Invalidates views into it.
  Io fill();
  // Queues bytes after `output`. Large pieces go out at once, so that they need no copy.
  void send(std::string_view bytes);
  // `ok` once the kernel has every byte. An empty `output` alone does not mean that.
  Io flush();
  // Sends up to `most` bytes that `source` has yet to read, without copying them. Both sockets must
  // be bare. The result is that of this channel; with `ok` and no bytes, use the source's `fill`.
  Transfer relay_from(Channel& source, std::size_t most);
  // Whether more may be queued without flushing. This is what bounds a stream's memory.
  bool has_room() const { return output_.size() < batch_size; }
  // Changes whenever bytes move in either direction.
  std::uint32_t progress() const { return progress_; }

 private:
  static constexpr std::size_t batch_size = std::size_t{16} * 1024;

  void read_ahead() override;
  void write_behind() override;
  Io receive(std::size_t size);
  Io write_through(std::string_view extra);

  Socket socket_{*this};
  Buffer input_;
  Buffer output_;
  std::uint32_t progress_ = 0;
  // The last read was large, so the next is better left whole than begun ahead.
  bool streaming_ = false;
};

}  // namespace penstock::net
