#include "penstock/wire/http2_reader.hpp"

#include <nghttp2/nghttp2.h>

#include "http1_guards.hpp"
#include "penstock/base/text.hpp"

namespace penstock::wire {
namespace {

using http::FieldId;

constexpr std::size_t most_fields = 1000;
// Heads have no flow control, so interim ones could pile up in front of a slow client.
constexpr std::size_t most_blocks = 64;
// A reader outlives its streams, and must not stay as large as the largest of them.
constexpr std::size_t most_kept_lines = 64;
// What a field takes in HTTP/1.1 beside its name and value, so that a limit means the same.
constexpr std::size_t line_extras = 4;

std::string_view text_of(nghttp2_rcbuf* text) {
  const nghttp2_vec bytes = nghttp2_rcbuf_get_buf(text);
  return {reinterpret_cast<const char*>(bytes.base), bytes.len};
}

template <typename Head>
void start_afresh(Head& head) {
  http::Fields fields = std::move(head.fields);
  Http2Reader::empty_out(fields);
  head = {};
  head.fields = std::move(fields);
  head.version = http::Version::http_2;
}

}  // namespace

void Http2Reader::clear() {
  forget_lines(lines_.size());
  if (lines_.capacity() > most_kept_lines) {
    lines_ = std::vector<Line>();
  }
  blocks_.clear();
  taken_ = lines_taken_ = block_lines_ = block_bytes_ = body_bytes_ = 0;
  problem_.reset();
  joined_.clear();
}

void Http2Reader::empty_out(http::Fields& fields) {
  if (fields.size() > most_kept_lines) {
    fields = {};
  }
  fields.clear();
}

void Http2Reader::forget_lines(std::size_t count) {
  for (const Line& line : std::span(lines_).first(count)) {
    nghttp2_rcbuf_decref(line.name_text);
    nghttp2_rcbuf_decref(line.value_text);
  }
  lines_.erase(lines_.begin(), lines_.begin() + static_cast<std::ptrdiff_t>(count));
}

void Http2Reader::add(nghttp2_rcbuf* name, nghttp2_rcbuf* value) {
  const Line line{text_of(name), text_of(value), name, value};
  block_bytes_ += line.name.size() + line.value.size() + line_extras;
  if (line.value.size() > limits_.target_size && line.name == ":path") {
    refuse(target_too_long);
  } else if (block_bytes_ > limits_.header_size || block_lines_ == most_fields ||
             blocks_.size() == most_blocks) {
    refuse(head_too_large);
  } else {
    nghttp2_rcbuf_incref(name);
    nghttp2_rcbuf_incref(value);
    lines_.push_back(line);
    ++block_lines_;
  }
}

void Http2Reader::end_block(bool ends_stream) {
  if (blocks_.size() < most_blocks) {
    blocks_.push_back({block_lines_, ends_stream});
  }
  block_lines_ = block_bytes_ = 0;
}

void Http2Reader::count_body(std::size_t size) {
  body_bytes_ += size;
  if (limits_.body_size && body_bytes_ > *limits_.body_size) {
    refuse(body_too_large);
  }
}

std::span<const Http2Reader::Line> Http2Reader::next_block() {
  if (!has_block()) {
    end_block(false);
  }
  const std::size_t count = blocks_[taken_++].lines;
  lines_taken_ += count;
  return std::span(lines_).subspan(lines_taken_ - count, count);
}

// nghttp2 holds the body to its declared length.
void Http2Reader::describe_body(http::Head& head) {
  head.has_body = !blocks_[taken_ - 1].ends_stream;
  if (const auto length = head.fields.find(FieldId::content_length)) {
    head.content_length = base::parse_number<std::uint64_t>(*length);
    if (limits_.body_size && head.content_length > limits_.body_size) {
      refuse(body_too_large);
    }
    // HTTP/1.1 can carry a length or trailers, but not both.
    if (head.has_body && head.fields.find("trailer")) {
      head.content_length.reset();
      head.fields.remove(FieldId::content_length);
    }
  }
}

void Http2Reader::take(http::RequestHead& head) {
  start_afresh(head);
  std::string_view scheme;
  std::string_view authority;
  for (const Line& line : next_block()) {
    if (!line.name.starts_with(':')) {
      head.fields.add(line.name, line.value);
    } else if (line.name == ":method") {
      head.method = line.value;
    } else if (line.name == ":path") {
      head.target = line.value;
    } else if (line.name == ":scheme") {
      scheme = line.value;
    } else if (line.name == ":authority") {
      authority = line.value;
    }
  }
  check(head, scheme, authority);
  join_cookies(head.fields);
  describe_body(head);
  if (!head.has_body && (head.method == "POST" || head.method == "PUT" || head.method == "PATCH")) {
    // Many HTTP/1.1 servers want a length with these.
    head.content_length = 0;
  }
}

void Http2Reader::check(http::RequestHead& head, std::string_view scheme,
                        std::string_view authority) {
  if (head.method == "CONNECT") {
    refuse({400, "This is not a forward proxy, so it does not serve CONNECT."});
  }
  // With any other scheme, nghttp2 lets the path be anything.
  if (!base::iequals(scheme, "https") && !base::iequals(scheme, "http")) {
    refuse({400, "The scheme is not http or https."});
  }
  if (const auto host = head.fields.find(FieldId::host); !host) {
    head.fields.add({"host", authority, FieldId::host});
  } else if (!authority.empty() && !base::iequals(*host, authority)) {
    refuse({400, "The Host field and :authority differ."});
  }
}

// HTTP/2 may send each cookie as a field of its own (RFC 9113, section 8.2.3).
void Http2Reader::join_cookies(http::Fields& fields) {
  if (fields.count(FieldId::cookie) < 2) {
    return;
  }
  constexpr std::string_view separator = "; ";
  std::size_t room = 0;
  for (const http::Field& field : fields) {
    room += field.id == FieldId::cookie ? field.value.size() + separator.size() : 0;
  }
  char* const start = joined_.allocate(room).data();
  char* next = start;
  for (const http::Field& field : fields) {
    if (field.id == FieldId::cookie && !field.value.empty()) {
      next = next == start ? next : std::ranges::copy(separator, next).out;
      next = std::ranges::copy(field.value, next).out;
    }
  }
  fields.remove(FieldId::cookie);
  fields.add({"cookie", {start, next}, FieldId::cookie});
}

void Http2Reader::take(http::ResponseHead& head, bool answers_head_request) {
  start_afresh(head);
  forget_lines(std::exchange(lines_taken_, 0));
  blocks_.erase(blocks_.begin(),
                blocks_.begin() + static_cast<std::ptrdiff_t>(std::exchange(taken_, 0)));
  for (const Line& line : next_block()) {
    if (line.name == ":status") {
      head.status = base::parse_number<int>(line.value).value_or(0);
    } else {
      head.fields.add(line.name, line.value);
    }
  }
  if (head.status < 100 || head.status == 101) {
    refuse({400, "The status is not one that can be passed on."});
  }
  head.reason = http::reason_phrase(head.status);
  describe_body(head);
  if (answers_head_request || head.status < 200 || head.status == 204 || head.status == 304) {
    head.has_body = false;
  } else if (!head.has_body) {
    // Or an HTTP/1.1 client would wait for a body.
    head.content_length = 0;
  }
}

void Http2Reader::take(http::Fields& trailers) {
  for (const Line& line : next_block()) {
    trailers.add(line.name, line.value);
  }
}

}  // namespace penstock::wire
