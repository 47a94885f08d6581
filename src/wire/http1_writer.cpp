#include "penstock/wire/http1_writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "penstock/wire/date.hpp"

namespace penstock::wire {
namespace {

using http::FieldId;

// Enough for the fixed parts of a first line and for every field that the writer adds itself.
constexpr std::size_t own_text_size = 192;

// Writes into space that was reserved once for a whole head.
class Cursor {
 public:
  Cursor(net::Buffer& out, const http::Fields& fields, std::size_t other_text) : out_(out) {
    std::size_t size = own_text_size + other_text;
    for (const http::Field& field : fields) {
      size += field.name.size() + field.value.size() + 4;
    }
    start_ = next_ = out.prepare(size).data();
  }
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() { out_.commit(next_ - start_); }

  Cursor& operator<<(std::string_view text) {
    next_ = std::copy(text.begin(), text.end(), next_);
    return *this;
  }
  Cursor& operator<<(std::uint64_t number) {
    next_ = std::to_chars(next_, next_ + 20, number).ptr;
    return *this;
  }

  void write_fields(const http::Fields& fields) {
    for (const http::Field& field : fields) {
      if (field.id != FieldId::content_length && field.id != FieldId::transfer_encoding &&
          field.id != FieldId::host) {
        *this << field.name << ": " << field.value << "\r\n";
      }
    }
  }

  void write_framing(const http::Head& head, Framing framing) {
    if (framing == Framing::chunks) {
      *this << "Transfer-Encoding: chunked\r\n";
    } else if (head.content_length) {
      *this << "Content-Length: " << *head.content_length << "\r\n";
    }
  }

 private:
  net::Buffer& out_;
  char* start_;
  char* next_;
};

}  // namespace

Framing framing_for(const http::Head& head, http::Version version) {
  if (!head.has_body) {
    return Framing::none;
  }
  if (head.content_length) {
    return Framing::length;
  }
  return version == http::Version::http_1_0 ? Framing::close : Framing::chunks;
}

void write_request_head(net::Buffer& out, const http::RequestHead& head, std::string_view host) {
  Cursor cursor(out, head.fields, head.method.size() + head.target.size() + host.size());
  cursor << head.method << " " << head.target << " HTTP/1.1\r\nHost: " << host << "\r\n";
  cursor.write_fields(head.fields);
  if (head.fields.has(FieldId::te)) {
    cursor << "Connection: TE\r\n";
  }
  cursor.write_framing(head, framing_for(head, http::Version::http_1_1));
  cursor << "\r\n";
}

void write_response_head(net::Buffer& out, const http::ResponseHead& head, Framing framing,
                         std::string_view connection) {
  Cursor cursor(out, head.fields, head.reason.size() + connection.size());
  cursor << "HTTP/1.1 " << static_cast<std::uint64_t>(head.status) << " " << head.reason << "\r\n";
  cursor.write_fields(head.fields);
  if (head.status >= 200 && !head.fields.has(FieldId::date)) {
    cursor << "Date: " << date_now() << "\r\n";
  }
  if (head.status >= 200 && head.status != 204) {
    cursor.write_framing(head, framing);
  }
  if (!connection.empty()) {
    cursor << "Connection: " << connection << "\r\n";
  }
  cursor << "\r\n";
}

void write_chunk_size(net::Buffer& out, std::size_t size) {
  std::array<char, 16> digits;
  out.append({digits.data(), std::to_chars(digits.begin(), digits.end(), size, 16).ptr});
  out.append("\r\n");
}

void write_last_chunk(net::Buffer& out, const http::Fields& trailers) {
  Cursor cursor(out, trailers, 0);
  cursor << "0\r\n";
  cursor.write_fields(trailers);
  cursor << "\r\n";
}

}  // namespace penstock::wire
