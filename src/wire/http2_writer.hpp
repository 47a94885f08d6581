#pragma once

#include <nghttp2/nghttp2.h>

#include <span>
#include <string_view>

#include "penstock/http/head.hpp"

// Makes heads into header blocks, without the fields that belong to an HTTP/1.1 connection. A block
// is views, valid until this thread makes the next; nghttp2 lower-cases the names as it takes it.
namespace penstock::wire {

using HeaderBlock = std::span<const nghttp2_nv>;

HeaderBlock request_block(const http::RequestHead& head, std::string_view scheme,
                          std::string_view authority);
// Adds `date` to a final head without one.
HeaderBlock response_block(const http::ResponseHead& head);
HeaderBlock trailer_block(const http::Fields& trailers);

}  // namespace penstock::wire
