#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/http/fields.hpp"
#include "penstock/identity/json.hpp"

namespace penstock::rules {

// The fields of a request's body: a form, URL-encoded or multipart, or a JSON object.
//
// A client must not be able to show rules one value and the upstream another. So a body that
// upstreams could take apart differently is refused, and a name finds every field that some
// framework would take for it: case does not count, and `user[email]` is `user.email`.
class BodyFields {
 public:
  static constexpr std::size_t max_size = std::size_t{16} << 10;

  // Nothing if the body is too large, of another type or charset, compressed or malformed. An empty
  // body has no fields. The result owns its text.
  static std::optional<BodyFields> parse(const http::Fields& headers, std::string_view body);

  // A list gives each element, a map the empty text, and null nothing.
  void values(std::string_view name, std::vector<std::string_view>& found) const;
  // The same, each as `fold_key` makes it. Rails and PHP let the query stand in for a field, so its
  // parameters of that name are among them.
  std::vector<std::string> keys(std::string_view name, std::string_view query) const;

 private:
  // Its members are named by their dotted paths, in lower case.
  identity::Json root_;
};

// One spelling for all that an application may take for the same account: trimmed, case-folded, and
// with accented, wide and styled letters as plain ones.
std::string fold_key(std::string_view text);

}  // namespace penstock::rules
