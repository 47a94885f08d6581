#pragma once

#include <nghttp2/nghttp2.h>

#include "penstock/wire/http2_session.hpp"

namespace penstock::wire {

// nghttp2's callbacks. They only take notes: watchers are told once nghttp2 has returned.
struct Http2Events {
  static const nghttp2_session_callbacks* callbacks();
  // Where nghttp2 finds the body of any stream.
  static const nghttp2_data_provider body_source;

 private:
  using Bytes = const std::uint8_t*;

  static int on_begin_headers(nghttp2_session* raw, const nghttp2_frame* frame, void* user);
  static int on_field(nghttp2_session* raw, const nghttp2_frame* frame, nghttp2_rcbuf* name,
                      nghttp2_rcbuf* value, std::uint8_t flags, void* user);
  static int on_invalid_field(nghttp2_session* raw, const nghttp2_frame* frame, nghttp2_rcbuf* name,
                              nghttp2_rcbuf* value, std::uint8_t flags, void* user);
  static int on_data(nghttp2_session* raw, std::uint8_t flags, std::int32_t id, Bytes data,
                     std::size_t size, void* user);
  static int on_frame_received(nghttp2_session* raw, const nghttp2_frame* frame, void* user);
  static int on_frame_sent(nghttp2_session* raw, const nghttp2_frame* frame, void* user);
  static int on_close(nghttp2_session* raw, std::int32_t id, std::uint32_t error, void* user);
  static ssize_t measure_data(nghttp2_session* raw, std::int32_t id, std::uint8_t* unused,
                              std::size_t most, std::uint32_t* flags, nghttp2_data_source* source,
                              void* user);
  static int send_data(nghttp2_session* raw, nghttp2_frame* frame, Bytes header, std::size_t size,
                       nghttp2_data_source* source, void* user);
};

inline std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

}  // namespace penstock::wire
