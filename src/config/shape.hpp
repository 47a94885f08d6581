#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "penstock/base/time.hpp"

namespace penstock::config {

struct Section;

// What a key's value looks like. Readers take their bounds and choices from it, and the schema and
// the reference describe it.
struct Shape {
  enum class Kind : std::uint8_t {
    text,
    boolean,
    integer,
    duration,
    size,
    choice,
    attribute,
    conditions,
    headers,
    map,
    // A single item may stand for a list of one.
    list,
    either,
  };

  Kind kind = Kind::text;
  // What the reference calls a kind of text, and a regular expression that all such text meets.
  std::string_view label;
  std::string_view pattern;
  // Of an integer, of a duration in milliseconds, of a size in bytes, or of a list's length.
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::vector<std::string_view> words;
  const Section* section = nullptr;
  // A list's item, or the alternatives.
  std::vector<Shape> parts;

  // This shape or the first within it that is of the kind, or null.
  const Shape* find(Kind wanted) const;
};

namespace shape {

Shape text(std::string_view label = "text", std::string_view pattern = {});
Shape boolean();
Shape integer(std::int64_t least, std::int64_t most);
Shape duration(base::Duration least, base::Duration most);
Shape size(std::int64_t least, std::int64_t most);
// The words are in the order of the enum that they are read into.
Shape choice(std::vector<std::string_view> words);
Shape attribute();
Shape conditions();
Shape headers();
Shape map(const Section& section);
Shape one_or_more(Shape item);
Shape any_number_of(Shape item);
Shape either(std::vector<Shape> alternatives);

}  // namespace shape

}  // namespace penstock::config
