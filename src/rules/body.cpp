#include "penstock/rules/body.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "forms.hpp"
#include "penstock/base/text.hpp"
#include "values.hpp"

namespace penstock::rules {
namespace {

using identity::Json;
using Members = std::vector<Json>;

constexpr auto npos = std::string_view::npos;

// `User[Email][]` is `user.email`.
std::string path_of(std::string_view name) {
  std::string steps = fold_key(name);
  std::ranges::replace_if(
      steps, [](char c) { return c == '[' || c == ']'; }, '.');
  std::string path;
  for (std::string_view rest = steps; !rest.empty();) {
    if (const std::string_view step = base::take_until(rest, '.'); !step.empty()) {
      path.append(path.empty() ? "" : ".").append(step);
    }
  }
  return path;
}

void name_by_paths(Members& members) {
  for (Json& member : members) {
    member.name = path_of(member.name);
    name_by_paths(member.children);
  }
}

// PHP reads dots, spaces and an unclosed bracket in a name as underscores.
std::string php_name(std::string_view sent) {
  std::string name(base::trim(sent));
  const bool is_closed = name.find(']') != npos;
  std::ranges::replace_if(
      name, [is_closed](char c) { return c == '.' || c == ' ' || (c == '[' && !is_closed); }, '_');
  return name;
}

void add_form(const Form& form, Members& members) {
  for (const FormField& field : form) {
    members.push_back({Json::Kind::string, path_of(field.name), field.value, {}});
    if (std::string alias = path_of(php_name(field.name)); alias != members.back().name) {
      members.push_back({Json::Kind::string, std::move(alias), field.value, {}});
    }
  }
}

bool add_json(std::string_view body, Members& members) {
  auto json = Json::parse_object(body);
  if (json) {
    name_by_paths(json->children);
    std::ranges::move(json->children, std::back_inserter(members));
  }
  return json.has_value();
}

// Nothing unless there is exactly one, and the body is not compressed.
std::optional<HeaderValue> content_type(const http::Fields& headers) {
  std::size_t count = 0;
  for (const http::Field& field : headers) {
    count += http::same_cgi_name(field.name, "Content-Type") ? 1U : 0U;
    if (http::same_cgi_name(field.name, "Content-Encoding") &&
        !base::iequals(field.value, "identity")) {
      return std::nullopt;
    }
  }
  return count == 1 ? HeaderValue::parse(headers.find("Content-Type").value_or("")) : std::nullopt;
}

bool add_body(const HeaderValue& type, std::string_view body, Members& members) {
  if (type.value == "application/json" ||
      (type.value.starts_with("application/") && type.value.ends_with("+json"))) {
    return add_json(body, members);
  }
  std::optional<Form> form;
  if (type.value == "application/x-www-form-urlencoded" && type.parameters.empty()) {
    // Many handlers read JSON whatever the type says.
    if (body.find('{') != npos && fold_key(body).starts_with('{')) {
      add_form(split_urlencoded(body), members);
      return add_json(body, members);
    }
    form = read_urlencoded(body);
  } else if (type.value == "multipart/form-data" && type.parameters.size() == 1 &&
             type.parameters.contains("boundary")) {
    form = read_multipart(body, type.parameters.begin()->second);
  }
  if (form) {
    add_form(*form, members);
  }
  return form.has_value();
}

bool is_below(std::string_view path, std::string_view above) {
  return path.starts_with(above) && path.substr(above.size()).starts_with('.');
}

// An empty path has arrived. Elements of lists have no name, so a path passes through them.
template <typename Visit>
void find(const Json& value, std::string_view path, const Visit& visit) {
  static const Json map{Json::Kind::object, {}, {}, {}};
  if (path.empty() && value.kind != Json::Kind::array) {
    if (value.kind != Json::Kind::null) {
      visit(value);
    }
    return;
  }
  for (const Json& child : value.children) {
    if (value.kind == Json::Kind::array) {
      find(child, path, visit);
    } else if (child.name == path || is_below(path, child.name)) {
      find(child, path.substr(std::min(path.size(), child.name.size() + 1)), visit);
    } else if (is_below(child.name, path)) {
      visit(map);
    }
  }
}

// To most readers of JSON, 7, 7.0 and 0.7e1 are one number.
std::string key_of(const Json& value) {
  if (value.kind == Json::Kind::number && value.text.find_first_of(".eE") != npos) {
    return fmt::format("{}", read_number(value.text).value_or(0));
  }
  return fold_key(value.text);
}

}  // namespace

std::optional<BodyFields> BodyFields::parse(const http::Fields& headers, std::string_view body) {
  BodyFields fields;
  if (body.empty()) {
    return fields;
  }
  const auto type = content_type(headers);
  if (body.size() > max_size || !type || !type->reads_as_utf8(body) ||
      !add_body(*type, body, fields.root_.children)) {
    return std::nullopt;
  }
  return fields;
}

void BodyFields::values(std::string_view name, std::vector<std::string_view>& found) const {
  find(root_, path_of(name), [&](const Json& value) { found.emplace_back(value.text); });
}

std::vector<std::string> BodyFields::keys(std::string_view name, std::string_view query) const {
  Form filled = split_urlencoded(query);
  // An empty one names no account, and a form may well be posted to `/login?email=`.
  std::erase_if(filled, [](const FormField& field) { return field.value.empty(); });
  Json parameters;
  add_form(filled, parameters.children);
  std::vector<std::string> keys;
  const std::string path = path_of(name);
  const auto add = [&](const Json& value) { keys.push_back(key_of(value)); };
  find(root_, path, add);
  find(parameters, path, add);
  return keys;
}

}  // namespace penstock::rules
