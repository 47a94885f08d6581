#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "penstock/http/head.hpp"
#include "penstock/net/buffer.hpp"
#include "penstock/wire/duplex.hpp"

namespace penstock::wire {

struct ReadLimits {
  // Also bounds a chunk line, and the trailers.
  std::uint64_t header_size = std::uint64_t{64} * 1024;
  std::uint64_t target_size = std::uint64_t{16} * 1024;
  std::optional<std::uint64_t> body_size;
};

// Reads one HTTP/1.1 message after another from bytes, however they are split. Beast parses; this
// adds the guards that a gateway needs, so that only messages with one meaning get through.
// `Head` is http::RequestHead or http::ResponseHead. `blocked` means that more input is needed.
template <typename Head>
class Http1Reader {
 public:
  Http1Reader();
  ~Http1Reader();

  // Ends the life of the last message's head and trailers.
  void clear();
  // Clears, and begins a message.
  void start(const ReadLimits& limits, bool answers_head_request = false);

  net::Io read_head(net::Buffer& input);
  Piece read_body(net::Buffer& input);
  // How much is still to come of a body whose head gave its length. Otherwise 0.
  std::uint64_t body_left() const;
  // So many of those bytes have gone past the input.
  void skip_body(std::size_t size);
  // The input has ended in good order: `ended` if that ends the body, else `failed`.
  net::Io end_input();

  // As far as it was read.
  Head& head();
  http::Fields& trailers();
  // Set once reading has failed.
  std::optional<http::Problem> problem() const;
  // Whether the head lets the connection carry another message.
  bool keep_alive() const;
  bool done() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace penstock::wire
