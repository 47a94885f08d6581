#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "support/connection.hpp"

namespace penstock::support {

// The header block of a request. Names and values are sent as they are, however malformed.
Fields request_block(const std::string& method, const std::string& path, const Fields& more = {});

// Either end of an HTTP/2 connection, on nghttp2 and with none of Penstock's code. Any thread may
// call it. Calls wait: they throw Closed if the stream breaks first, or TimedOut.
// A stream's window is given back only as its body is read.
class Http2 {
 public:
  enum class Role : std::uint8_t { client, server };
  using Stream = std::int32_t;

  struct Head : Message {
    bool ends_stream = false;
  };

  explicit Http2(Connection connection, Role role = Role::client);
  ~Http2();

  Stream open(const Fields& block, bool has_body = false);
  Stream accept();
  void send_head(Stream stream, const Fields& block, bool has_body);
  // Returns once the window has let all of it go.
  void send_body(Stream stream, std::string_view bytes);
  void end_body(Stream stream, const Fields& trailers = {});
  void reset(Stream stream);
  void ping();
  // Wakes all who wait.
  void close();

  // `:authority` becomes `host`.
  Head read_head(Stream stream);
  // Empty at the body's end.
  std::string read_some_body(Stream stream);
  Fields trailers(Stream stream);
  Head read(Stream stream);
  // How much the peer will take now.
  std::int32_t window(Stream stream);
  bool is_closed(Stream stream);
  // Each returns the error code.
  std::uint32_t await_close(Stream stream);
  std::uint32_t await_goaway();
  void await_end();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace penstock::support
