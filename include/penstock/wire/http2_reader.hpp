#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "penstock/base/text_store.hpp"
#include "penstock/http/head.hpp"
#include "penstock/wire/http1_reader.hpp"

struct nghttp2_rcbuf;

namespace penstock::wire {

// Holds the header blocks that one HTTP/2 stream has received, and makes heads and trailers of
// them. nghttp2 has checked the characters of each field and the pseudo-fields of each block; this
// adds the limits, and the checks that make a head mean the same in HTTP/1.1.
class Http2Reader {
 public:
  Http2Reader() = default;
  Http2Reader(const Http2Reader&) = delete;
  Http2Reader& operator=(const Http2Reader&) = delete;
  ~Http2Reader() { clear(); }

  void start(const ReadLimits& limits) { limits_ = limits; }
  // Ends the life of all heads and trailers.
  void clear();
  // Clears fields that will be used again, and frees them if they have grown large.
  static void empty_out(http::Fields& fields);

  // Shares the text with nghttp2's table rather than copying it.
  void add(nghttp2_rcbuf* name, nghttp2_rcbuf* value);
  void end_block(bool ends_stream);
  void count_body(std::size_t size);
  // The first problem stays.
  void refuse(http::Problem problem) { problem_ = problem_.value_or(problem); }
  std::optional<http::Problem> problem() const { return problem_; }

  bool has_block() const { return taken_ < blocks_.size(); }
  // Each takes the next block, or as much of it as has come.
  void take(http::RequestHead& head);
  // Ends the life of an interim head before it.
  void take(http::ResponseHead& head, bool answers_head_request);
  void take(http::Fields& trailers);

 private:
  struct Line {
    std::string_view name;
    std::string_view value;
    nghttp2_rcbuf* name_text;
    nghttp2_rcbuf* value_text;
  };
  struct Block {
    std::size_t lines;
    bool ends_stream;
  };

  std::span<const Line> next_block();
  void forget_lines(std::size_t count);
  void describe_body(http::Head& head);
  void check(http::RequestHead& head, std::string_view scheme, std::string_view authority);
  void join_cookies(http::Fields& fields);

  ReadLimits limits_;
  std::vector<Line> lines_;
  std::vector<Block> blocks_;
  std::size_t taken_ = 0;
  std::size_t lines_taken_ = 0;
  // Of the block that is arriving.
  std::size_t block_lines_ = 0;
  std::uint64_t block_bytes_ = 0;
  std::uint64_t body_bytes_ = 0;
  std::optional<http::Problem> problem_;
  base::TextStore joined_;
};

}  // namespace penstock::wire
