#include "penstock/config/schema.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "conditions.hpp"
#include "draft.hpp"
#include "penstock/base/text.hpp"
#include "penstock/rules/vocabulary.hpp"
#include "spelling.hpp"

namespace penstock::config {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;
using Kind = Shape::Kind;

object entry(std::string_view key, value content) {
  object map;
  map[key] = std::move(content);
  return map;
}

object reference(std::string_view name) {
  return entry("$ref", value(fmt::format("#/definitions/{}", name)));
}

// Keeps alternatives in one flat list, of which editors make better messages.
void add_alternative(array& all, const value& schema) {
  const object& map = schema.as_object();
  if (map.size() == 1 && map.contains("anyOf")) {
    for (const value& each : map.at("anyOf").as_array()) {
      add_alternative(all, each);
    }
  } else if (std::find(all.begin(), all.end(), schema) == all.end()) {
    all.push_back(schema);
  }
}

template <typename... Schemas>
object any_of(const Schemas&... schemas) {
  array all;
  (add_alternative(all, schemas), ...);
  return entry("anyOf", std::move(all));
}

object typed(std::string_view type) {
  return entry("type", value(type));
}

object matching(std::string_view pattern) {
  return {{"type", "string"}, {"pattern", pattern}};
}

object requiring(std::string_view key) {
  return entry("required", array(1, value(key)));
}

object one_or_list(const object& item, std::int64_t least) {
  return any_of(item, object{{"type", "array"}, {"items", item}, {"minItems", least}});
}

// Draft 7 ignores whatever stands beside a reference.
object described(object schema, std::string_view description) {
  if (schema.contains("$ref")) {
    schema = entry("allOf", array(1, value(std::move(schema))));
  }
  schema["description"] = description;
  return schema;
}

object closed_map(object properties) {
  properties["<<"] = reference("merge");
  return {
      {"type", "object"}, {"properties", std::move(properties)}, {"additionalProperties", false}};
}

object spellings(Words words) {
  std::string pattern;
  for (const std::string_view word : words) {
    pattern += (pattern.empty() ? "" : "|") + spelling_pattern(word);
  }
  return matching(fmt::format("^({})$", pattern));
}

object choice_schema(Words words) {
  object schema = any_of(entry("enum", array(words.begin(), words.end())), spellings(words),
                         reference("variable"));
  // YAML 1.1 reads `off` as false.
  if (std::find(words.begin(), words.end(), "off") != words.end()) {
    schema["anyOf"].as_array().emplace_back(entry("const", false));
  }
  return schema;
}

object number_schema(const Shape& shape) {
  object number = typed(shape.kind == Kind::duration ? "number" : "integer");
  const std::int64_t unit = shape.kind == Kind::duration ? 1000 : 1;
  if (shape.kind == Kind::duration && shape.least > 0) {
    number["exclusiveMinimum"] = 0;
  } else if (shape.least != std::numeric_limits<std::int64_t>::min()) {
    number["minimum"] = shape.least / unit;
  }
  if (shape.most != std::numeric_limits<std::int64_t>::max()) {
    number["maximum"] = shape.most / unit;
  }
  const std::string_view written = shape.kind == Kind::duration ? "duration"
                                   : shape.kind == Kind::size   ? "size"
                                                                : "digits";
  return any_of(number, reference(written), reference("variable"));
}

std::string attribute_pattern(const rules::AttributeInfo& info) {
  return fmt::format("^{}{}$", spelling_pattern(info.word), info.takes_name ? "\\..+" : "");
}

object attribute_schema() {
  array words;
  std::string pattern;
  for (const rules::AttributeInfo& info : rules::attributes()) {
    if (!info.takes_name) {
      words.emplace_back(info.word);
    }
    pattern += (pattern.empty() ? "" : "|") + attribute_pattern(info);
  }
  return any_of(entry("enum", std::move(words)), matching(pattern));
}

object operand_schema(TestKey::Takes takes) {
  switch (takes) {
    case TestKey::Takes::one_value:
      return reference("text");
    case TestKey::Takes::two_values:
      return {{"type", "array"}, {"items", reference("text")}, {"minItems", 2}, {"maxItems", 2}};
    case TestKey::Takes::boolean:
      return reference("boolean");
    default:
      return reference("values");
  }
}

object test_schema() {
  object operators;
  for (const TestKey& key : test_keys()) {
    operators[key.name] = described(operand_schema(key.takes), key.description);
  }
  object map = closed_map(std::move(operators));
  map["minProperties"] = 1;
  return any_of(reference("values"), map);
}

object conditions_schema() {
  object groups{{"all", described(reference("conditions"), "All of these must hold.")},
                {"any", described(reference("conditions"), "One of these must hold.")},
                {"not", described(reference("conditions"), "This must not hold.")}};
  object properties;
  object patterns;
  for (const rules::AttributeInfo& info : rules::attributes()) {
    (info.takes_name ? patterns[attribute_pattern(info)] : properties[info.word]) =
        described(reference("test"), info.description);
    patterns.emplace(attribute_pattern(info), reference("test"));
  }
  // The names are for completion. Strict validators refuse one beside a pattern that matches it.
  object map = closed_map(std::move(groups));
  map["allOf"] = array{entry("properties", std::move(properties))};
  map["patternProperties"] = std::move(patterns);
  return map;
}

// The default as an editor would insert it, or null if it is told in words.
value default_of(const Key& key) {
  if (key.fallback.empty() || key.fallback.find(' ') != std::string_view::npos) {
    return nullptr;
  }
  if (key.shape.kind == Kind::boolean) {
    return value(key.fallback == "true");
  }
  const auto number = base::parse_number<std::int64_t>(key.fallback);
  return number ? value(*number) : value(key.fallback);
}

// Which keys must be there, and which must not, given the choices beside them.
array presence_rules(const Section& section) {
  array all;
  for (const Key& key : section.keys) {
    object present = any_of(requiring(key.name), requiring("<<"));
    if (const auto& [other, words] = key.not_with; !other.empty()) {
      object ruled_out = requiring(other);
      ruled_out["properties"] = entry(other, spellings(words));
      all.emplace_back(object{{"if", ruled_out}, {"then", entry("not", requiring(key.name))}});
      present["anyOf"].as_array().emplace_back(std::move(ruled_out));
    }
    const Key* choice = section.find(key.only_with.key);
    if (choice == nullptr) {
      if (key.use == Key::Use::required) {
        all.emplace_back(present);
      }
      continue;
    }
    const auto& words = key.only_with.words;
    const auto chosen = [&](const object& word) {
      return entry("properties", entry(choice->name, word));
    };
    object fits = chosen(spellings(words));
    if (std::find(words.begin(), words.end(), choice->fallback) == words.end()) {
      fits["required"] = array(1, value(choice->name));
    }
    if (key.use == Key::Use::required) {
      all.emplace_back(object{{"if", fits}, {"then", present}});
    }
    all.emplace_back(object{{"if", requiring(key.name)},
                            {"then", chosen(any_of(spellings(words), reference("variable")))}});
  }
  return all;
}

class SchemaWriter {
 public:
  object write() {
    object schema{{"$schema", "http://json-schema.org/draft-07/schema#"},
                  {"title", "Penstock configuration"}};
    for (const auto& [key, content] : section_schema(settings_table())) {
      schema[key] = content;
    }
    schema["definitions"] = std::move(definitions_);
    return schema;
  }

 private:
  object shape_schema(const Shape& shape) {
    switch (shape.kind) {
      case Kind::text:
        return shape.pattern.empty() ? reference("text")
                                     : any_of(matching(shape.pattern), reference("variable"));
      case Kind::boolean:
        return reference("boolean");
      case Kind::choice:
        return choice_schema(shape.words);
      case Kind::attribute:
        return reference("attribute");
      case Kind::conditions:
        return reference("conditions");
      case Kind::headers:
        return {{"type", "object"}, {"additionalProperties", one_or_list(reference("text"), 1)}};
      case Kind::map:
        return map_schema(*shape.section);
      case Kind::list:
        return list_schema(shape);
      case Kind::either:
        return either_schema(shape);
      default:
        return number_schema(shape);
    }
  }

  object map_schema(const Section& section) {
    if (!definitions_.contains(section.name)) {
      object schema = section_schema(section);
      definitions_[section.name] = std::move(schema);
    }
    return reference(section.name);
  }

  object list_schema(const Shape& shape) {
    const object item = shape_schema(shape.parts.front());
    object schema = one_or_list(item, shape.least);
    array& forms = schema["anyOf"].as_array();
    if (shape.parts.front().kind == Kind::map) {
      forms.erase(forms.begin());
    }
    if (shape.least == 0) {
      forms.emplace_back(typed("null"));
    }
    return schema;
  }

  object either_schema(const Shape& shape) {
    array all;
    for (const Shape& part : shape.parts) {
      add_alternative(all, shape_schema(part));
    }
    return entry("anyOf", std::move(all));
  }

  object section_schema(const Section& section) {
    object properties;
    for (const Key& key : section.keys) {
      object property = described(shape_schema(key.shape), key.description);
      if (value fallback = default_of(key); !fallback.is_null()) {
        property["default"] = std::move(fallback);
      }
      properties[key.name] = std::move(property);
    }
    object schema = closed_map(std::move(properties));
    if (section.is_whole_file) {
      schema["patternProperties"] = entry("^x-", entry("description", "Holds anchors."));
    }
    if (array presence = presence_rules(section); !presence.empty()) {
      schema["allOf"] = std::move(presence);
    }
    const auto is_required = [](const Key& key) { return key.use == Key::Use::required; };
    if (!section.is_whole_file &&
        std::none_of(section.keys.begin(), section.keys.end(), is_required)) {
      schema["type"] = array{"object", "null"};
    }
    return schema;
  }

  object definitions_{
      {"variable", matching(R"(\$\{)")},
      {"merge", one_or_list(typed("object"), 0)},
      {"text", entry("type", array{"string", "number", "boolean"})},
      {"values", one_or_list(reference("text"), 1)},
      {"boolean", any_of(typed("boolean"), spellings(boolean_words), reference("variable"))},
      {"digits", matching(R"(^\s*[+-]?[0-9]+\s*$)")},
      {"duration", matching(R"(^\s*[0-9.]+\s*([dhmsDHMS][a-zA-Z]*\s*([0-9.]+\s*)?)*$)")},
      {"size", matching(R"(^\s*[0-9.]+\s*([kKmMgG]([iI][bB]?|[bB])|[bB][a-zA-Z]*)?\s*$)")},
      {"attribute", attribute_schema()},
      {"test", test_schema()},
      {"condition", conditions_schema()},
      {"conditions", one_or_list(reference("condition"), 0)},
  };
};

// Keeps on one line whatever is short enough.
void print(const value& json, std::size_t indent, std::string& out) {
  constexpr std::size_t longest_inline = 120;
  if (const std::string flat = serialize(json); flat.size() <= longest_inline || json.is_string()) {
    out += flat;
    return;
  }
  std::string_view joint = json.is_object() ? "{" : "[";
  const auto print_member = [&](std::string_view label, const value& member) {
    out += fmt::format("{}\n{:{}}{}", std::exchange(joint, ","), "", indent + 2, label);
    print(member, indent + 2, out);
  };
  if (json.is_object()) {
    for (const auto& [key, member] : json.get_object()) {
      print_member(serialize(value(key)) + ": ", member);
    }
  } else {
    for (const value& member : json.get_array()) {
      print_member("", member);
    }
  }
  out += fmt::format("\n{}{}", std::string(indent, ' '), json.is_object() ? '}' : ']');
}

}  // namespace

std::string json_schema() {
  std::string out;
  print(SchemaWriter().write(), 0, out);
  return out + '\n';
}

}  // namespace penstock::config
