#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "penstock/base/text_store.hpp"

namespace penstock::http {

struct Target {
  // Set by an absolute-form target only.
  std::optional<std::string_view> authority;
  // As sent. `*` for the asterisk form; `/` where an absolute form has none.
  std::string_view path;
  // As sent, without the `?`.
  std::string_view query;
};

// Nothing if the target is in no form that a gateway serves, or has a `#`.
std::optional<Target> split_target(std::string_view target);

// The one spelling of a path that rules see: percent-decoded once, `\` as `/`, `;parameters`
// dropped and repeated slashes merged. Case and a final slash stay. Nothing if upstreams would
// disagree on its meaning: it has a `.` or `..` segment or a NUL.
std::optional<std::string_view> normalise_path(std::string_view path, base::TextStore& store);

// Decodes a query name or value: `%XX`, and `+` as a space. A stray `%` stays.
std::string_view decode_query_part(std::string_view part, base::TextStore& store);

// Appends text with what cannot stand in a URI's path or query percent-encoded, but for the
// characters in `also_allowed`. What is encoded already stays so.
void append_as_uri(std::string& out, std::string_view text, std::string_view also_allowed = {});

}  // namespace penstock::http
