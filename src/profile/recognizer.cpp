#include "recognizer.hpp"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "penstock/base/error.hpp"
#include "penstock/base/text.hpp"

namespace penstock::profile {
namespace {

constexpr int shortest_word = 2;
// The automata grow with what clients send. Beyond these RE2 starts them afresh.
constexpr std::int64_t memory_per_expression = std::int64_t{256} << 10;
constexpr std::int64_t memory_for_words = std::int64_t{8} << 20;

// The whole match, and the groups that a template can name.
using Groups = std::array<re2::StringPiece, 10>;

RE2::Options options_within(std::int64_t memory) {
  RE2::Options options;
  options.set_encoding(RE2::Options::EncodingLatin1);
  options.set_log_errors(false);
  options.set_max_mem(memory);
  return options;
}

// Each value of the file is on one line, in quotes.
std::string unquote(std::string_view text) {
  std::string value;
  const char quote = text.empty() ? '\0' : text.front();
  const bool is_plain =
      quote == '\'' || (quote == '"' && text.find('\\') == std::string_view::npos);
  if (!is_plain || text.find(quote, 1) == std::string_view::npos) {
    throw base::Error(fmt::format("uap-core's data cannot be read at {}", text));
  }
  while (text.starts_with(quote)) {
    text.remove_prefix(1);
    value += base::take_until(text, quote);
    value += text.starts_with(quote) ? "'" : "";
  }
  return value;
}

std::string expand(std::string_view pattern, const Groups& groups) {
  std::string text(base::take_until(pattern, '$'));
  while (!pattern.empty()) {
    if (base::is_digit(pattern.front())) {
      const re2::StringPiece group = groups[static_cast<std::size_t>(pattern.front() - '0')];
      text += std::string_view(group.data(), group.size());
      pattern.remove_prefix(1);
    }
    text += base::take_until(pattern, '$');
  }
  return std::string(base::trim(text));
}

Product product_of(std::span<const std::string> templates, const Groups& groups) {
  Product product;
  if (std::string name = expand(templates.front(), groups); !name.empty()) {
    product.name = std::move(name);
  }
  for (const std::string& each : templates.subspan(1)) {
    const std::string part = expand(each, groups);
    if (part.empty()) {
      break;
    }
    product.version.append(product.version.empty() ? "" : ".").append(part);
  }
  return product;
}

}  // namespace

Recognizer::Recognizer(std::string_view data, std::string_view list)
    : expressions_(shortest_word), words_(options_within(memory_for_words), RE2::UNANCHORED) {
  for (std::string_view current; !data.empty();) {
    std::string_view line = base::trim(base::take_until(data, '\n'));
    const std::string_view key = base::take_until(line, ':');
    if (key.ends_with("_parsers")) {
      current = key;
    } else if (current == list && !key.empty()) {
      add(key, unquote(base::trim(line)));
    }
  }
  std::vector<std::string> words;
  expressions_.Compile(&words);
  for (const std::string& word : words) {
    words_.Add(RE2::QuoteMeta(word), nullptr);
  }
  if (templates_.empty() || !words_.Compile()) {
    throw base::Error(fmt::format("uap-core's {} cannot be compiled", list));
  }
}

void Recognizer::add(std::string_view key, const std::string& value) {
  if (key == "- regex") {
    int id = 0;
    if (expressions_.Add(value, options_within(memory_per_expression), &id) != RE2::NoError) {
      throw base::Error(fmt::format("uap-core's expression {} cannot be compiled", value));
    }
    templates_.push_back({"$1", "$2", "$3", "$4"});
    return;
  }
  key.remove_prefix(key.starts_with("os_v") ? 3 : 0);
  const std::size_t part = key.starts_with('v') ? static_cast<std::size_t>(key[1] - '0') : 0;
  if (key.ends_with("_replacement") && !templates_.empty() && part < Templates().size()) {
    templates_.back()[part] = value;
  }
}

Product Recognizer::recognize(std::string_view agent) const {
  std::vector<int> words;
  std::vector<int> candidates;
  words_.Match(base::to_lower(agent), &words);
  expressions_.AllPotentials(words, &candidates);
  std::ranges::sort(candidates);
  for (const int id : candidates) {
    const RE2& expression = expressions_.GetRE2(id);
    Groups groups;
    const int count = std::min(1 + expression.NumberOfCapturingGroups(), int{groups.size()});
    if (expression.Match({agent.data(), agent.size()}, 0, agent.size(), RE2::UNANCHORED,
                         groups.data(), count)) {
      return product_of(templates_[static_cast<std::size_t>(id)], groups);
    }
  }
  return {};
}

}  // namespace penstock::profile
