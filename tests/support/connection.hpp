#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/descriptor.hpp"
#include "support/message.hpp"
#include "support/waiting.hpp"

namespace penstock::support {

// The peer closed or reset the connection before a read or a write was done.
struct Closed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A TCP socket on a loopback address. Port 0 takes a free one.
Descriptor bound_socket(const std::string& address, std::uint16_t port);

// Either end of an HTTP/1.1 connection. It sends any bytes at all, and reads strictly, with none
// of Penstock's code: sloppy framing throws, as does a wait that outlasts `patience`.
// One thread may send while another reads.
class Connection {
 public:
  explicit Connection(Descriptor socket) : socket_(std::move(socket)) {}
  // Other addresses of 127.0.0.0/8 stand for other clients.
  static Connection to(std::uint16_t port, const std::string& from = "127.0.0.1");

  void send(std::string_view bytes) const;
  // False if the peer would not take them all.
  bool offer(std::string_view bytes) const;
  // Offers one byte to a segment.
  void trickle(std::string_view bytes) const;
  void finish_sending() const;
  void close() { socket_ = {}; }
  void reset();

  // A whole request or response.
  Message read();
  Message ask(std::string_view request);
  // A head alone. Its body, unless it answers a HEAD, follows through `read_body`.
  Message read_head();
  // Exactly so many bytes of the body, however they were framed.
  std::string read_body(std::size_t size);
  // The rest of the body.
  std::string read_body();
  // Empty at the body's end.
  std::string read_some_body(std::size_t most);
  // Those of the body that has just ended.
  Fields take_trailers() { return std::exchange(trailers_, {}); }

  std::string read_bytes(std::size_t size);
  // All that comes until the peer closes or resets.
  std::string read_to_end();
  // Whether there is a byte to read now. Closes the connection if it has ended instead.
  bool has_input();

  int descriptor() const { return socket_.get(); }

 private:
  enum class Framing : std::uint8_t { length, chunks, until_close };

  bool receive();
  void receive_or_throw();
  std::string take(std::size_t most);
  std::string read_line();
  Fields read_fields();
  void start_body(const Message& head);

  Descriptor socket_;
  std::string input_;
  Framing framing_ = Framing::length;
  // Of the body, or of the current chunk.
  std::size_t remaining_ = 0;
  bool chunk_is_open_ = false;
  Fields trailers_;
};

}  // namespace penstock::support
