#include "api_key_file.hpp"

#include <map>

#include <fmt/core.h>

#include "characters.hpp"
#include "penstock/base/error.hpp"
#include "penstock/base/text.hpp"
#include "penstock/config/api_key_entry.hpp"
#include "penstock/http/fields.hpp"

namespace penstock::config {
namespace {

using identity::Json;

constexpr auto npos = std::string_view::npos;
constexpr std::size_t max_key_file_size = std::size_t{128} << 20;
constexpr std::string_view blanks = " \t";
// Outside quotes, these are more likely a slip than part of a value.
constexpr std::string_view punctuation = "\"'=,;{}[]";

std::optional<Advice> check_text(std::string_view text) {
  if (!http::is_field_value(text)) {
    return Advice{"there is a control character here", "delete it"};
  }
  return check_encoding(text);
}

// Takes one line apart. Its mistakes quote no part of the line, which may hold a key.
class EntryParser {
 public:
  EntryParser(Source& source, std::string_view line) : source_(source), rest_(base::trim(line)) {}

  bool at_end() const { return rest_.empty() || rest_.front() == '#'; }
  Place place() const { return place_of(rest_); }

  identity::KeyDigest digest() {
    const std::string_view word = take_word();
    if (const auto digest = identity::KeyDigest::parse(word)) {
      return *digest;
    }
    source_.conceal(place_of(word).offset);
    if (identity::KeyDigest::parse(word.substr(0, word.find_first_of(":,;=")))) {
      fail(word, {"a space must follow the digest", "write DIGEST USER NAME=VALUE"});
    }
    fail(word,
         {"a line must start with the SHA-256 digest of a key, in 64 hexadecimal digits",
          "never write the key itself here. `penstock api-key USER` makes a key and its line"});
  }

  identity::User user() {
    if (at_end()) {
      fail(rest_, {"the digest has no user id after it", "write DIGEST USER NAME=VALUE"});
    }
    const std::string_view start = rest_;
    std::string id = take_value();
    if (id.empty()) {
      fail(start, {"the user id is empty", "name the key's user"});
    }
    // A name that is repeated makes a list.
    std::map<std::string_view, std::vector<Json>> values;
    while (!at_end()) {
      std::vector<Json>& list = values[take_name()];
      list.push_back({.kind = Json::Kind::string, .text = take_value()});
    }
    Json claims{.kind = Json::Kind::object};
    claims.children.reserve(values.size());
    for (auto& [name, list] : values) {
      claims.children.push_back(list.size() == 1
                                    ? std::move(list.front())
                                    : Json{.kind = Json::Kind::array, .children = std::move(list)});
      claims.children.back().name = name;
    }
    return identity::User(std::move(id), std::move(claims));
  }

 private:
  Place place_of(std::string_view part) const {
    return {&source_, static_cast<std::size_t>(part.data() - source_.text().data())};
  }

  [[noreturn]] void fail(std::string_view part, Advice advice) const {
    throw Mistake{place_of(part), std::move(advice.message), std::move(advice.suggestion)};
  }

  std::string_view next_word() const { return rest_.substr(0, rest_.find_first_of(blanks)); }

  std::string_view take_word() {
    const std::string_view word = next_word();
    rest_ = base::trim(rest_.substr(word.size()));
    return word;
  }

  void check_unquoted(std::string_view word) const {
    std::optional<Advice> advice = check_text(word);
    if (advice || (advice = check_lookalikes(word))) {
      fail(word, std::move(*advice));
    }
    if (const std::size_t at = word.find_first_of(punctuation); at != npos) {
      fail(word.substr(at),
           {fmt::format("`{}` is out of place here", word[at]),
            "write DIGEST USER NAME=VALUE with spaces between, and put a user id or a value that "
            "has this character in double quotes"});
    }
  }

  std::string_view take_name() {
    const std::string_view word = next_word();
    const std::size_t equals = word.find('=');
    if (equals == npos || equals == 0 || equals + 1 == word.size()) {
      fail(word, {"a claim must be NAME=VALUE, with no space around the `=`",
                  "put a user id or a value that has spaces in double quotes, and a comment after "
                  "` #`"});
    }
    check_unquoted(word.substr(0, equals));
    rest_.remove_prefix(equals + 1);
    return word.substr(0, equals);
  }

  std::string take_value() {
    if (rest_.front() == '"') {
      return take_quoted();
    }
    const std::string_view word = take_word();
    check_unquoted(word);
    return std::string(word);
  }

  std::string take_quoted() {
    const std::string_view start = rest_;
    std::string value;
    for (rest_.remove_prefix(1); !rest_.starts_with('"'); rest_.remove_prefix(1)) {
      if (rest_.empty()) {
        fail(start, {"this quote is never closed", "close it on the same line"});
      }
      if (rest_.starts_with("\\\"") || rest_.starts_with("\\\\")) {
        rest_.remove_prefix(1);
      }
      value.push_back(rest_.front());
    }
    if (const std::string_view last = take_word(); last.size() > 1) {
      fail(last.substr(1),
           {"a space must follow the closing quote", "write a quote within quotes as \\\""});
    }
    if (auto advice = check_text(value)) {
      fail(start, std::move(*advice));
    }
    return value;
  }

  Source& source_;
  std::string_view rest_;
};

void add_entry(Source& source, std::size_t line, identity::ApiKeys& keys) {
  EntryParser parser(source, source.line(line));
  if (parser.at_end()) {
    return;
  }
  const Place start = parser.place();
  const identity::KeyDigest digest = parser.digest();
  if (keys.add(digest, parser.user())) {
    return;
  }
  const std::string text = digest.to_string();
  std::size_t first = 0;
  while (!base::istarts_with(base::trim(source.line(first)), text)) {
    ++first;
  }
  throw Mistake{start, fmt::format("this digest is also on line {}", first + 1),
                "remove one of the two: a key has one user"};
}

std::string quote_if_needed(std::string_view text) {
  if (check_text(text)) {
    throw base::Error("a user id or a claim must be UTF-8 text with no control characters");
  }
  if (!text.empty() && text.front() != '#' && text.find_first_of(blanks) == npos &&
      text.find_first_of(punctuation) == npos && !check_lookalikes(text)) {
    return std::string(text);
  }
  std::string quoted = "\"";
  for (const char c : text) {
    quoted.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
  }
  return quoted + '"';
}

}  // namespace

std::shared_ptr<const identity::ApiKeys> read_api_key_file(const Value& name) {
  Load& load = name.load();
  const std::filesystem::path path = name.path();
  Source& source = load.add_source(path, name.read_file(path, max_key_file_size));
  load.count_list_lines(source.line_count(), name.place());
  refuse_binary(source);
  auto keys = std::make_shared<identity::ApiKeys>();
  for (std::size_t line = 0; line < source.line_count(); ++line) {
    load.attempt([&] { add_entry(source, line, *keys); });
  }
  return keys;
}

std::string format_api_key_entry(const identity::KeyDigest& digest, std::string_view user,
                                 std::span<const std::string> claims) {
  if (base::trim(user).empty()) {
    throw base::Error("the user id is empty");
  }
  std::string entry = digest.to_string() + ' ' + quote_if_needed(user);
  for (const std::string& claim : claims) {
    std::string_view value = claim;
    const std::string_view name = base::take_until(value, '=');
    if (name.size() == claim.size() || quote_if_needed(name) != name) {
      throw base::Error(fmt::format("a claim must be NAME=VALUE, as in plan=pro, not `{}`",
                                    base::printable(claim)));
    }
    entry += fmt::format(" {}={}", name, quote_if_needed(value));
  }
  return entry;
}

}  // namespace penstock::config
