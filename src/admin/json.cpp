#include "penstock/admin/json.hpp"

#include "penstock/base/text.hpp"
#include "penstock/base/units.hpp"

namespace penstock::admin {
namespace {

Json to_json(const simulate::Fact& fact) {
  return Json::object({{"value", fact.value}, {"why", fact.why}});
}

}  // namespace

Json::Json(std::string_view text) : text_() {
  base::append_json_string(text_, text);
}

Json Json::verbatim(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

Json Json::object(std::initializer_list<Member> members) {
  Json json = verbatim("{}");
  for (const auto& [name, value] : members) {
    json.add(name, value);
  }
  return json;
}

void Json::append(std::string_view text) {
  const char closer = text_.back();
  text_.pop_back();
  text_.append(text_.size() > 1 ? "," : "").append(text) += closer;
}

Json to_json(std::span<const config::Diagnostic> diagnostics) {
  return Json::array(diagnostics, [](const config::Diagnostic& each) {
    const bool is_error = each.severity == config::Diagnostic::Severity::error;
    return Json::object({{"severity", is_error ? "error" : "warning"},
                         {"file", each.file},
                         {"line", each.line},
                         {"column", each.column},
                         {"message", each.message},
                         {"suggestion", each.suggestion},
                         {"text", to_string(each)}});
  });
}

Json to_json(std::span<const config::Finding> findings) {
  using config::Aspect;
  Json object = Json::object({});
  for (const auto& [aspect, value] : findings) {
    const std::string_view word = config::aspect_words[static_cast<std::size_t>(aspect)];
    if (value && aspect == Aspect::delay) {
      object.add("delay_ms", base::parse_duration(*value));
    } else if (value && (aspect == Aspect::status || aspect == Aspect::retry_after ||
                         aspect == Aspect::remaining)) {
      object.add(word, base::parse_number<std::int64_t>(*value));
    } else {
      object.add(word, value);
    }
  }
  return object;
}

Json to_json(const simulate::Verdict& verdict) {
  Json object = to_json(verdict.findings);
  if (!verdict.reason.empty()) {
    object.add("reason", verdict.reason);
  }
  return object;
}

Json to_json(const simulate::Explanation& explanation) {
  const auto standing = [](const simulate::RuleStanding& rule) {
    return Json::object({{"name", rule.name},
                         {"priority", rule.priority},
                         {"standing", to_string(rule.standing)},
                         {"why", rule.why}});
  };
  return Json::object({{"client", to_json(explanation.client)},
                       {"user", to_json(explanation.user)},
                       {"path", to_json(explanation.path)},
                       {"rules", Json::array(explanation.rules, standing)},
                       {"verdict", to_json(explanation.verdict)}});
}

}  // namespace penstock::admin
