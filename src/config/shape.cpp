#include "shape.hpp"

#include <utility>

namespace penstock::config {

const Shape* Shape::find(Kind wanted) const {
  if (kind == wanted) {
    return this;
  }
  for (const Shape& part : parts) {
    if (const Shape* found = part.find(wanted)) {
      return found;
    }
  }
  return nullptr;
}

namespace shape {

using Kind = Shape::Kind;

Shape text(std::string_view label, std::string_view pattern) {
  return {.kind = Kind::text, .label = label, .pattern = pattern};
}

Shape boolean() {
  return {.kind = Kind::boolean};
}

Shape integer(std::int64_t least, std::int64_t most) {
  return {.kind = Kind::integer, .least = least, .most = most};
}

Shape duration(base::Duration least, base::Duration most) {
  return {.kind = Kind::duration, .least = least.count(), .most = most.count()};
}

Shape size(std::int64_t least, std::int64_t most) {
  return {.kind = Kind::size, .least = least, .most = most};
}

Shape choice(std::vector<std::string_view> words) {
  return {.kind = Kind::choice, .words = std::move(words)};
}

Shape attribute() {
  return {.kind = Kind::attribute};
}

Shape conditions() {
  return {.kind = Kind::conditions};
}

Shape headers() {
  return {.kind = Kind::headers};
}

Shape map(const Section& section) {
  return {.kind = Kind::map, .section = &section};
}

Shape one_or_more(Shape item) {
  return {.kind = Kind::list, .least = 1, .parts = {std::move(item)}};
}

Shape any_number_of(Shape item) {
  return {.kind = Kind::list, .parts = {std::move(item)}};
}

Shape either(std::vector<Shape> alternatives) {
  return {.kind = Kind::either, .parts = std::move(alternatives)};
}

}  // namespace shape

}  // namespace penstock::config
