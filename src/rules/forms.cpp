#include "forms.hpp"

#include <algorithm>
#include <cctype>

#include "penstock/base/text.hpp"
#include "penstock/http/fields.hpp"
#include "penstock/http/target.hpp"
#include "unicode.hpp"

namespace penstock::rules {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view crlf = "\r\n";

bool names_utf8(std::string_view charset) {
  return base::iequals(charset, "utf-8") || base::iequals(charset, "utf8") ||
         base::iequals(charset, "us-ascii");
}

// Java's clients name it by default.
bool names_latin1(std::string_view charset) {
  return base::iequals(charset, "iso-8859-1") || base::iequals(charset, "windows-1252");
}

bool skip(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

std::optional<std::string_view> take_before(std::string_view& text, std::string_view separator) {
  const std::size_t end = text.find(separator);
  if (end == npos) {
    return std::nullopt;
  }
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(end + separator.size());
  return taken;
}

// Upstreams disagree on escapes, and some search for a parameter even inside another's quotes.
std::optional<std::string_view> read_parameter_value(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
  text = is_quoted ? text.substr(1, text.size() - 2) : text;
  const std::string lower = base::to_lower(text);
  if (text.find_first_of(is_quoted ? "\"\\" : "\"\\, \t") != npos || lower.find("name=") != npos ||
      lower.find("boundary=") != npos || lower.find("charset=") != npos) {
    return std::nullopt;
  }
  return text;
}

bool has_only_whole_escapes(std::string_view text) {
  const auto is_hex = [](unsigned char c) { return std::isxdigit(c) != 0; };
  for (auto at = text.find('%'); at != npos; at = text.find('%', at + 1)) {
    if (std::ranges::count_if(text.substr(at + 1, 2), is_hex) != 2) {
      return false;
    }
  }
  return true;
}

bool is_readable(const FormField& field) {
  // Java's servers read a whole form in the charset that this field names.
  return http::is_field_value(field.name) && is_utf8(field.name) && is_utf8(field.value) &&
         (field.name != "_charset_" || names_utf8(field.value));
}

void add_pair(std::string_view pair, Form& form) {
  if (!pair.empty()) {
    base::TextStore store;
    const std::string_view name = base::take_until(pair, '=');
    form.push_back({std::string(http::decode_query_part(name, store)),
                    std::string(http::decode_query_part(pair, store))});
  }
}

bool is_harmless_part_header(std::string_view name, const HeaderValue& header) {
  if (!header.parameters.empty()) {
    return false;
  }
  if (base::iequals(name, "Content-Transfer-Encoding")) {
    return header.value == "binary" || header.value == "8bit" || header.value == "7bit";
  }
  return base::iequals(name, "Content-Length") ||
         (base::iequals(name, "Content-Type") && !header.value.starts_with("multipart/"));
}

// Consumes a part's head, and returns its Content-Disposition.
std::optional<HeaderValue> take_part_head(std::string_view& part) {
  std::optional<HeaderValue> disposition;
  while (!skip(part, crlf)) {
    std::string_view line = take_before(part, crlf).value_or("");
    const std::string_view name = base::take_until(line, ':');
    auto header = HeaderValue::parse(line);
    if (header && !disposition && base::iequals(name, "Content-Disposition")) {
      disposition = std::move(header);
    } else if (!header || !is_harmless_part_header(name, *header) || !header->reads_as_utf8(part)) {
      return std::nullopt;
    }
  }
  return disposition;
}

std::optional<FormField> read_part(std::string_view part) {
  auto disposition = take_part_head(part);
  if (!disposition || disposition->value != "form-data" || disposition->is_latin1 ||
      !part.ends_with(crlf)) {
    return std::nullopt;
  }
  part.remove_suffix(crlf.size());
  auto& parameters = disposition->parameters;
  const bool is_file = parameters.erase("filename") + parameters.erase("filename*") > 0;
  const std::string_view name = parameters["name"];
  // Some upstreams decode `%` and `=?` in a name. A file's content is no field's value, yet some
  // take it for one, so it counts if it is text.
  FormField field{std::string(name), std::string(is_file && !is_utf8(part) ? "" : part)};
  if (parameters.size() != 1 || name.empty() || name.find_first_of("%=") != npos ||
      !is_readable(field)) {
    return std::nullopt;
  }
  return field;
}

}  // namespace

std::optional<HeaderValue> HeaderValue::parse(std::string_view text) {
  if (!http::is_field_value(text)) {
    return std::nullopt;
  }
  HeaderValue header{base::to_lower(base::trim(base::take_until(text, ';'))), {}};
  if (header.value.empty() || header.value.find_first_of(",:\" \t") != npos) {
    return std::nullopt;
  }
  while (!base::trim(text).empty()) {
    std::string_view parameter = base::trim(base::take_until(text, ';'));
    const std::string name = base::to_lower(base::take_until(parameter, '='));
    const auto value = read_parameter_value(parameter);
    if (!value || !http::is_token(name) || name.starts_with("charset*") ||
        (name == "charset" && !names_utf8(*value) && !names_latin1(*value)) ||
        !header.parameters.emplace(name, *value).second) {
      return std::nullopt;
    }
  }
  header.is_latin1 = names_latin1(header.parameters["charset"]);
  header.parameters.erase("charset");
  return header;
}

bool HeaderValue::reads_as_utf8(std::string_view content) const {
  base::TextStore store;
  return !is_latin1 || is_ascii(http::decode_query_part(content, store));
}

Form split_urlencoded(std::string_view text) {
  Form form;
  while (!text.empty()) {
    std::string_view pair = base::take_until(text, '&');
    add_pair(pair, form);
    if (pair.find(';') != npos) {
      while (!pair.empty()) {
        add_pair(base::take_until(pair, ';'), form);
      }
    }
  }
  return form;
}

std::optional<Form> read_urlencoded(std::string_view body) {
  Form form = split_urlencoded(body);
  if (!has_only_whole_escapes(body) || !is_utf8(body) || !std::ranges::all_of(form, is_readable)) {
    return std::nullopt;
  }
  return form;
}

// Lenient upstreams find a boundary wherever it stands, so it may stand only where it should, with
// nothing before the first or after the last.
std::optional<Form> read_multipart(std::string_view body, std::string_view boundary) {
  constexpr std::size_t max_boundary_size = 70;
  const std::string delimiter = "--" + std::string(boundary);
  if (boundary.empty() || boundary.size() > max_boundary_size || boundary != base::trim(boundary) ||
      boundary.find_first_of(",%") != npos || !skip(body, delimiter)) {
    return std::nullopt;
  }
  Form form;
  while (skip(body, crlf)) {
    auto field = read_part(take_before(body, delimiter).value_or(""));
    if (!field) {
      return std::nullopt;
    }
    form.push_back(std::move(*field));
  }
  if (!skip(body, "--") || body.find_first_not_of(crlf) != npos) {
    return std::nullopt;
  }
  return form;
}

}  // namespace penstock::rules
