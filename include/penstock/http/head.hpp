#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "penstock/http/fields.hpp"

namespace penstock::http {

enum class Version : std::uint8_t { http_1_0, http_1_1, http_2 };

// What requests and responses share, whatever protocol carried them. Codecs write all framing
// from `has_body` and `content_length`, never from the fields.
struct Head {
  Version version = Version::http_1_1;
  Fields fields;
  // Whether body bytes or trailers follow.
  bool has_body = false;
  // The declared length. An answer to HEAD has one without a body.
  std::optional<std::uint64_t> content_length;
  // Asks for, or agrees to, a switch to WebSocket.
  bool websocket = false;
};

struct RequestHead : Head {
  std::string_view method;
  std::string_view target;
};

struct ResponseHead : Head {
  int status = 0;
  std::string_view reason;

  // A 1xx answer that a final one follows.
  bool interim() const { return status < 200 && !websocket; }
};

// Why Penstock answers a request itself, with an error.
struct Problem {
  int status = 0;
  // A constant sentence for the client. It never holds a client's text.
  std::string_view detail;
};

std::string_view reason_phrase(int status);
bool is_idempotent(std::string_view method);

}  // namespace penstock::http
