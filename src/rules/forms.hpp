#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The two encodings of HTML forms. Their readers take only what all upstreams read alike.
namespace penstock::rules {

// As in `text/plain; charset=utf-8`. The value and the parameters' names are in lower case.
struct HeaderValue {
  std::string value;
  std::map<std::string, std::string_view, std::less<>> parameters;
  bool is_latin1 = false;

  // Nothing if it is malformed, or names a charset other than UTF-8 or Latin-1. The charset is not
  // kept among the parameters.
  static std::optional<HeaderValue> parse(std::string_view text);

  // Whether the content, with any escapes decoded, says the same in its charset as in UTF-8.
  bool reads_as_utf8(std::string_view content) const;
};

struct FormField {
  std::string name;
  std::string value;
};

using Form = std::vector<FormField>;

// Where a `;` could end a field, there are both readings.
Form split_urlencoded(std::string_view text);
std::optional<Form> read_urlencoded(std::string_view body);
std::optional<Form> read_multipart(std::string_view body, std::string_view boundary);

}  // namespace penstock::rules
