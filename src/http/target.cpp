#include "penstock/http/target.hpp"

#include "penstock/base/text.hpp"

namespace penstock::http {
namespace {

// Takes one byte from the front of the text, decoding it if it is an escape.
char take_decoded(std::string_view& text) {
  if (text.front() == '%' && text.size() >= 3) {
    unsigned char byte = 0;
    const char* end = text.data() + 3;
    if (std::from_chars(&text[1], end, byte, 16).ptr == end) {
      text.remove_prefix(3);
      return static_cast<char>(byte);
    }
  }
  const char plain = text.front();
  text.remove_prefix(1);
  return plain;
}

bool is_plain_path(std::string_view path) {
  static constexpr base::ByteSet is_ordinary([](char c) {
    return c != '%' && c != '\\' && c != ';' && c != '\0' && c != '/' && c != '.';
  });
  char previous = 0;
  for (const char c : path) {
    if (!is_ordinary(c) && (previous == '/' || (c != '/' && c != '.'))) {
      return false;
    }
    previous = c;
  }
  return true;
}

bool ends_in_dot_segment(std::string_view path) {
  return path.ends_with("/.") || path.ends_with("/..");
}

enum class Parameters { end_at_any_slash, end_at_sent_slash };

std::optional<std::string_view> rewrite_path(std::string_view path, Parameters mode, char* out) {
  std::size_t size = 0;
  bool in_parameter = false;
  bool until_sent_slash = false;
  while (!path.empty()) {
    const char sent = path.front();
    const char c = take_decoded(path);
    until_sent_slash =
        mode == Parameters::end_at_sent_slash && sent != '/' && (until_sent_slash || sent == ';');
    const bool slash = !until_sent_slash && (c == '/' || c == '\\');
    if (c == '\0' || (slash && ends_in_dot_segment({out, size}))) {
      return std::nullopt;
    }
    in_parameter = !slash && (in_parameter || c == ';');
    if (!in_parameter && !(slash && size > 0 && out[size - 1] == '/')) {
      out[size++] = slash ? '/' : c;
    }
  }
  const std::string_view normal(out, size);
  return ends_in_dot_segment(normal) ? std::nullopt : std::optional(normal);
}

}  // namespace

std::optional<Target> split_target(std::string_view target) {
  if (target.find('#') != std::string_view::npos) {
    return std::nullopt;
  }
  Target parts;
  if (!target.starts_with('/') && target != "*") {
    if (!base::istarts_with(target, "http://") && !base::istarts_with(target, "https://")) {
      return std::nullopt;
    }
    target.remove_prefix(target.find("//") + 2);
    parts.authority = target.substr(0, target.find_first_of("/?"));
    target.remove_prefix(parts.authority->size());
  }
  parts.path = base::take_until(target, '?');
  parts.query = target;
  if (parts.path.empty()) {
    parts.path = "/";
  }
  return parts;
}

std::optional<std::string_view> normalise_path(std::string_view path, base::TextStore& store) {
  if (is_plain_path(path)) {
    return path;
  }
  char* const out = store.allocate(path.size()).data();
  // Servers that drop parameters do so before they decode, so that is the spelling for rules.
  // Others could find a dot segment inside a parameter.
  return rewrite_path(path, Parameters::end_at_any_slash, out)
             ? rewrite_path(path, Parameters::end_at_sent_slash, out)
             : std::nullopt;
}

std::string_view decode_query_part(std::string_view part, base::TextStore& store) {
  if (std::none_of(part.begin(), part.end(), [](char c) { return c == '%' || c == '+'; })) {
    return part;
  }
  char* const out = store.allocate(part.size()).data();
  std::size_t size = 0;
  while (!part.empty()) {
    const bool space = part.front() == '+';
    const char c = take_decoded(part);
    out[size++] = space ? ' ' : c;
  }
  return {out, size};
}

void append_as_uri(std::string& out, std::string_view text, std::string_view also_allowed) {
  constexpr std::string_view punctuation = "-._~!$&'()*+,;=:@/?%";
  constexpr std::string_view digits = "0123456789ABCDEF";
  for (const char c : text) {
    if (base::is_alphanumeric(c) || punctuation.find(c) != std::string_view::npos ||
        also_allowed.find(c) != std::string_view::npos) {
      out += c;
    } else {
      const auto byte = static_cast<unsigned char>(c);
      out += {'%', digits[byte / 16], digits[byte % 16]};
    }
  }
}

}  // namespace penstock::http
