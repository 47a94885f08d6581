#include "header_map.hpp"

#include "penstock/base/text.hpp"
#include "table.hpp"

namespace penstock::config {

std::vector<http::OwnedField> read_header_map(const Value& map) {
  std::vector<http::OwnedField> fields;
  for (const Value& entry : map.entries()) {
    if (!http::is_token(entry.key())) {
      map.load().error(unknown_key(entry, "header", "use letters, digits and dashes"));
      continue;
    }
    entry.for_each([&](const Value& item) {
      std::string value(base::trim(item.line()));
      if (http::field_id(entry.key()) == http::FieldId::content_length &&
          !base::parse_number<std::uint64_t>(value)) {
        item.reject("a number of bytes", "write digits only");
      }
      fields.push_back({std::string(entry.key()), std::move(value)});
    });
  }
  return fields;
}

}  // namespace penstock::config
