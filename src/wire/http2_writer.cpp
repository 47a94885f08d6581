#include "http2_writer.hpp"

#include <array>
#include <charconv>
#include <vector>

#include "penstock/base/text.hpp"
#include "penstock/wire/date.hpp"

namespace penstock::wire {
namespace {

using http::FieldId;

// Such a field would push those that do repeat out of the table, and make each search of it long.
bool seldom_repeats(const http::Field& field) {
  return field.id == FieldId::x_request_id || base::iequals(field.name, "X-RateLimit-Remaining");
}

class BlockBuilder {
 public:
  static BlockBuilder& start() {
    thread_local BlockBuilder builder;
    builder.lines_.clear();
    return builder;
  }

  // `name` is a constant in lower case, so nghttp2 need not copy it.
  void add_own(std::string_view name, std::string_view value) {
    add(name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME);
  }

  void add_status(int status) { add_own(":status", format(status, status_)); }

  void add_length(const http::Head& head) {
    // A length that was made up for HTTP/1.1 would pass for metadata in a gRPC trailers-only
    // answer.
    if (head.content_length &&
        (head.version != http::Version::http_2 || head.fields.has(FieldId::content_length))) {
      add_own("content-length", format(*head.content_length, length_));
    }
  }

  void add_fields(const http::Fields& fields) {
    for (const http::Field& field : fields) {
      switch (field.id) {
        case FieldId::connection:
        case FieldId::content_length:
        case FieldId::host:
        case FieldId::keep_alive:
        case FieldId::proxy_connection:
        case FieldId::te:
        case FieldId::transfer_encoding:
        case FieldId::upgrade:
          break;
        default:
          add(field.name, base::trim(field.value),
              seldom_repeats(field) ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE);
      }
    }
  }

  HeaderBlock block() const { return lines_; }

 private:
  using Digits = std::array<char, 20>;

  static std::string_view format(std::uint64_t number, Digits& digits) {
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
  }
  static std::uint8_t* bytes(std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  }
  void add(std::string_view name, std::string_view value, std::uint8_t flags) {
    lines_.push_back({bytes(name), bytes(value), name.size(), value.size(), flags});
  }

  std::vector<nghttp2_nv> lines_;
  Digits status_{};
  Digits length_{};
};

}  // namespace

HeaderBlock request_block(const http::RequestHead& head, std::string_view scheme,
                          std::string_view authority) {
  BlockBuilder& builder = BlockBuilder::start();
  builder.add_own(":method", head.method);
  builder.add_own(":scheme", scheme);
  builder.add_own(":authority", authority);
  builder.add_own(":path", head.target);
  builder.add_fields(head.fields);
  if (head.fields.lists(FieldId::te, "trailers")) {
    builder.add_own("te", "trailers");
  }
  builder.add_length(head);
  return builder.block();
}

HeaderBlock response_block(const http::ResponseHead& head) {
  BlockBuilder& builder = BlockBuilder::start();
  builder.add_status(head.status);
  builder.add_fields(head.fields);
  if (head.status >= 200 && !head.fields.has(FieldId::date)) {
    builder.add_own("date", date_now());
  }
  if (head.status >= 200 && head.status != 204) {
    builder.add_length(head);
  }
  return builder.block();
}

HeaderBlock trailer_block(const http::Fields& trailers) {
  BlockBuilder& builder = BlockBuilder::start();
  builder.add_fields(trailers);
  return builder.block();
}

}  // namespace penstock::wire
