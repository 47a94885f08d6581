#include "penstock/net/channel.hpp"

#include <algorithm>

namespace penstock::net {
namespace {

constexpr std::size_t read_size = std::size_t{64} * 1024;
constexpr std::size_t read_ahead_size = 4096;
// Below this, copying costs less than a system call of its own.
constexpr std::size_t large_piece = std::size_t{8} * 1024;

}  // namespace

void Channel::take_over(Channel& other, Watcher& watcher) {
  socket_.take_over(other.socket_, watcher);
  for (auto [to, from] : {std::pair(&input_, &other.input_), {&output_, &other.output_}}) {
    to->release();
    to->append(from->view());
    from->release();
  }
}

Io Channel::fill() {
  // Behind unread bytes, such as half a head, the block grows only as fast as it fills.
  return receive(input_.empty() ? read_size : input_.size());
}

[[gnu::flatten]] void Channel::read_ahead() {
  if (input_.empty() && !streaming_) {
    receive(read_ahead_size);
  }
}

Io Channel::receive(std::size_t size) {
  const Transfer transfer =
      socket_.readable() ? socket_.read(input_.prepare(size)) : Transfer{Io::blocked};
  if (transfer.result == Io::ok) {
    input_.commit(transfer.size);
    streaming_ = transfer.size >= read_ahead_size;
    ++progress_;
  } else {
    input_.shrink();
  }
  return transfer.result;
}

void Channel::send(std::string_view bytes) {
  if (bytes.size() < large_piece) {
    output_.append(bytes);
  } else {
    write_through(bytes);
  }
}

Io Channel::flush() {
  if (output_.empty()) {
    return socket_.flush();
  }
  return has_room() && socket_.defer_write() ? Io::blocked : write_through("");
}

Transfer Channel::relay_from(Channel& source, std::size_t most) {
  const std::size_t size = socket_.relay_from(source.socket_, most, output_);
  if (size == 0) {
    // Copying would only queue bytes behind those that wait.
    return {output_.empty() ? socket_.flush() : write_through("")};
  }
  source.streaming_ = size < most;
  ++source.progress_;
  ++progress_;
  return {Io::ok, size};
}

[[gnu::flatten]] void Channel::write_behind() {
  if (!output_.empty()) {
    write_through("");
  }
}

Io Channel::write_through(std::string_view extra) {
  const Transfer transfer = socket_.write(output_.view(), extra);
  const std::size_t from_output = std::min(transfer.size, output_.size());
  progress_ += transfer.size > 0 ? 1 : 0;
  output_.consume(from_output);
  if (transfer.result == Io::blocked) {
    output_.append(extra.substr(transfer.size - from_output));
    output_.shrink();
  } else {
    output_.release();
  }
  return transfer.result;
}

}  // namespace penstock::net
