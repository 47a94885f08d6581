#include <limits>
#include <map>

#include <fmt/core.h>

#include "conditions.hpp"
#include "draft.hpp"
#include "penstock/base/error.hpp"
#include "penstock/base/units.hpp"
#include "penstock/config/schema.hpp"
#include "penstock/rules/vocabulary.hpp"
#include "spelling.hpp"

namespace penstock::config {
namespace {

using Kind = Shape::Kind;
// Markdown, by name.
using Tables = std::map<std::string_view, std::string>;

std::string describe(const Shape& shape) {
  switch (shape.kind) {
    case Kind::text:
      return std::string(shape.label);
    case Kind::boolean:
      return "boolean";
    case Kind::integer:
      return shape.most == std::numeric_limits<std::int64_t>::max()
                 ? "integer"
                 : fmt::format("{} to {}", shape.least, shape.most);
    case Kind::duration:
      return fmt::format("{} to {}", base::format_duration(base::Duration(shape.least)),
                         base::format_duration(base::Duration(shape.most)));
    case Kind::size:
      return fmt::format("{} to {}", base::format_size(shape.least), base::format_size(shape.most));
    case Kind::choice:
      return listed(shape.words);
    case Kind::attribute:
      return "[attribute](#attributes)";
    case Kind::conditions:
      return "[conditions](#conditions)";
    case Kind::headers:
      return "map of names to text";
    case Kind::map:
      return fmt::format("[map](#keys-{})", shape.section->name);
    case Kind::list:
      return fmt::format("list of: {}", describe(shape.parts.front()));
    case Kind::either:
      break;
  }
  std::string text;
  for (const Shape& part : shape.parts) {
    text += (text.empty() ? "" : ", ") + describe(part);
  }
  return text;
}

std::string describe_default(const Key& key) {
  if (key.use == Key::Use::required) {
    return "required";
  }
  const bool is_literal = !key.fallback.empty() && key.fallback.find(' ') == std::string_view::npos;
  return is_literal ? fmt::format("`{}`", key.fallback) : std::string(key.fallback);
}

void add_section(const Section& section, Tables& tables);

void add_sections_within(const Shape& shape, Tables& tables) {
  if (shape.section != nullptr) {
    add_section(*shape.section, tables);
  }
  for (const Shape& part : shape.parts) {
    add_sections_within(part, tables);
  }
}

void add_section(const Section& section, Tables& tables) {
  std::string table = fmt::format(
      "<a id=\"keys-{}\"></a>\n\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n",
      section.name);
  for (const Key& key : section.keys) {
    const std::string only =
        key.only_with.key.empty() ? "" : fmt::format(" For {} only.", listed(key.only_with.words));
    const std::string never =
        key.not_with.key.empty() ? "" : fmt::format(" Not with {}.", listed(key.not_with.words));
    table += fmt::format("| `{}` | {} | {} | {}{}{} |\n", key.name, describe(key.shape),
                         describe_default(key), key.description, only, never);
    add_sections_within(key.shape, tables);
  }
  tables[section.name] = std::move(table);
}

std::string attribute_table() {
  std::string table = "| Attribute | Meaning |\n|---|---|\n";
  for (const rules::AttributeInfo& info : rules::attributes()) {
    table += fmt::format("| `{}{}` | {} |\n", info.word, info.takes_name ? ".NAME" : "",
                         info.description);
  }
  return table;
}

std::string operator_table() {
  std::string table = "| Operator | Meaning |\n|---|---|\n";
  const auto& keys = test_keys();
  for (auto key = keys.begin(); key != keys.end(); ++key) {
    // A `not_` form follows its operator.
    const bool has_not_form = key + 1 != keys.end() && key[1].negated;
    if (!key->negated) {
      table +=
          fmt::format("| `{}`{} | {} |\n", key->name,
                      has_not_form ? fmt::format(", `{}`", key[1].name) : "", key->description);
    }
  }
  return table;
}

}  // namespace

std::string with_key_tables(std::string page) {
  Tables tables{{"attributes", attribute_table()}, {"operators", operator_table()}};
  add_section(settings_table(), tables);
  for (const auto& [name, table] : tables) {
    const std::string opening = fmt::format("<!-- table: {} -->\n", name);
    const std::size_t start = page.find(opening);
    const std::size_t end = page.find("<!-- end -->", start);
    if (end == std::string::npos) {
      throw base::Error(
          fmt::format("the page needs a place for a table:\n{}<!-- end -->", opening));
    }
    page.replace(start, end - start, fmt::format("{}{}\n", opening, table));
  }
  return page;
}

}  // namespace penstock::config
