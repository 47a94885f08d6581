#include "penstock/config/draft_rules.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "draft.hpp"
#include "penstock/base/error.hpp"
#include "penstock/base/units.hpp"
#include "review.hpp"
#include "yaml.hpp"

namespace penstock::config {
namespace {

class SealedEnvironment final : public Environment {
 public:
  std::string read_file(const std::filesystem::path& /*path*/, std::size_t /*max_size*/) override {
    throw base::Error("a draft may name no file, so write the values out");
  }
  std::vector<std::filesystem::path> glob(const std::filesystem::path& /*pattern*/) override {
    return {};
  }
  std::optional<std::string> variable(const std::string& /*name*/) override { return std::nullopt; }
};

void read_draft(const Value& top, RuleBook& book) {
  static const Table<RuleBook> table({.name = "draft", .is_whole_file = true},
                                     {{*settings_table().find("rules"), read_rules}});
  const Shape& list_shape = settings_table().find("rules")->shape;
  if (top.is_list()) {
    read_rules(top.shaped(list_shape), book);
  } else if (!top.is_map()) {
    top.fail("this is not a rule", "write one as in the config, starting with `name: ...`");
  } else if (find_entry(top, "rules")) {
    table.read(top, book);
  } else {
    Node& list = top.load().add_node(Node::Kind::list, top.place());
    list.children.push_back({.value = &top.node()});
    read_rules(Value(top.load(), list).shaped(list_shape), book);
  }
}

// The rules that were there before have no line in the draft.
RuleBook merge(std::vector<rules::Rule> rules, RuleBook draft, Source& source) {
  RuleBook book{.rules = std::move(rules)};
  book.places.assign(book.rules.size(), Place{&source});
  for (std::size_t i = 0; i < draft.rules.size(); ++i) {
    const auto same = std::ranges::find(book.rules, draft.rules[i].name, &rules::Rule::name);
    if (same == book.rules.end()) {
      book.rules.push_back(std::move(draft.rules[i]));
      book.places.push_back(draft.places[i]);
    } else {
      *same = std::move(draft.rules[i]);
      book.places[same - book.rules.begin()] = draft.places[i];
    }
  }
  return book;
}

}  // namespace

DraftRules add_draft_rules(engine::Settings settings, std::string text) {
  SealedEnvironment environment;
  Load load(environment, Purpose::rules_only);
  DraftRules result;
  result.diagnostics = load.run([&] {
    Source& source = load.add_source("draft", std::move(text));
    if (source.text().size() > max_draft_size) {
      throw Mistake{{&source},
                    fmt::format("the draft is longer than {}", base::format_size(max_draft_size)),
                    "put it in a config, and use `penstock replay --against`"};
    }
    RuleBook draft;
    read_draft({load, parse_yaml(source, load, "write a rule, starting with `name: ...`")}, draft);
    if (!load.failed()) {
      refuse_oversized_logs(draft, settings.max_keys, load);
    }
    if (load.failed()) {
      return;
    }
    for (const rules::Rule& rule : draft.rules) {
      result.names.push_back(rule.name);
    }
    RuleBook book = merge(std::move(settings.rules), std::move(draft), source);
    review_rules(book, load);
    settings.rules = std::move(book.rules);
    result.settings = std::move(settings);
  });
  std::erase_if(result.diagnostics, [](const Diagnostic& each) {
    return each.severity == Diagnostic::Severity::warning && each.line == 0;
  });
  return result;
}

}  // namespace penstock::config
