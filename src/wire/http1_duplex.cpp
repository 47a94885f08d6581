#include "penstock/wire/http1_duplex.hpp"

namespace penstock::wire {
namespace {

using net::Io;

// For a smaller body, one read and one write cost less than a bypass.
constexpr std::uint64_t least_passed = std::uint64_t{64} * 1024;

}  // namespace

template <typename Head>
void Http1Duplex<Head>::attach(net::Channel& channel) {
  channel_ = &channel;
  framing_ = Framing::none;
  tunnel_ = finish_after_flush_ = false;
}

template <typename Head>
Io Http1Duplex<Head>::read_head() {
  while (true) {
    if (!channel_->input().empty()) {
      if (const Io parsed = reader_.read_head(channel_->input()); parsed != Io::blocked) {
        return parsed;
      }
    }
    if (const Io filled = channel_->fill(); filled != Io::ok) {
      return filled;
    }
  }
}

template <typename Head>
Piece Http1Duplex<Head>::read_body() {
  if (tunnel_) {
    return read_tunnel();
  }
  while (true) {
    if (const Piece piece = reader_.read_body(channel_->input()); piece.result != Io::blocked) {
      return piece;
    }
    if (const Io filled = channel_->fill(); filled != Io::ok) {
      return {filled == Io::ended ? reader_.end_input() : filled};
    }
  }
}

template <typename Head>
Piece Http1Duplex<Head>::read_tunnel() {
  net::Buffer& input = channel_->input();
  const Io filled = input.empty() ? channel_->fill() : Io::ok;
  const Piece piece{filled, input.view()};
  input.consume(piece.bytes.size());
  return piece;
}

template <typename Head>
void Http1Duplex<Head>::write_body(std::string_view bytes) {
  if (framing_ == Framing::none || bytes.empty()) {
    return;
  }
  if (framing_ == Framing::chunks) {
    write_chunk_size(channel_->output(), bytes.size());
  }
  channel_->send(bytes);
  if (framing_ == Framing::chunks) {
    channel_->output().append("\r\n");
  }
}

template <typename Head>
void Http1Duplex<Head>::end_body(const http::Fields& trailers) {
  if (framing_ == Framing::chunks) {
    write_last_chunk(channel_->output(), trailers);
  }
  if (std::is_same_v<Head, http::RequestHead> && !reader_.keep_alive() && reader_.done()) {
    channel_->socket().expect_close();
  }
  finish_after_flush_ = framing_ == Framing::close;
  framing_ = Framing::none;
}

template <typename Head>
Io Http1Duplex<Head>::flush() {
  const Io flushed = channel_->flush();
  if (flushed == Io::ok && std::exchange(finish_after_flush_, false)) {
    channel_->socket().finish_writing();
  }
  return flushed;
}

template <typename Head>
net::Transfer Http1Duplex<Head>::pass_body(Duplex& sink) {
  const std::uint64_t left = tunnel_ ? 0 : reader_.body_left();
  if (left == 0 || reader_.head().content_length < least_passed || !channel_->input().empty() ||
      !channel_->socket().is_bare()) {
    return {};
  }
  net::Channel* output = sink.bare_output();
  const net::Transfer passed =
      output != nullptr ? output->relay_from(*channel_, left) : net::Transfer{};
  reader_.skip_body(passed.size);
  return passed;
}

template <typename Head>
net::Channel* Http1Duplex<Head>::bare_output() {
  return framing_ == Framing::length && channel_->socket().is_bare() ? channel_ : nullptr;
}

template <typename Head>
void Http1Duplex<Head>::begin_tunnel() {
  tunnel_ = true;
  framing_ = Framing::close;
}

template class Http1Duplex<http::RequestHead>;
template class Http1Duplex<http::ResponseHead>;

}  // namespace penstock::wire
