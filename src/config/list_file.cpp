#include "list_file.hpp"

#include "characters.hpp"
#include "penstock/base/text.hpp"
#include "penstock/http/fields.hpp"

namespace penstock::config {
namespace {

constexpr std::size_t max_list_size = std::size_t{64} << 20;

std::string_view entry_of(std::string_view line, Entries entries) {
  for (std::size_t i = 0; i < line.size(); ++i) {
    if ((line[i] == '#' || line[i] == ';') &&
        (entries == Entries::words || i == 0 || line[i - 1] == ' ' || line[i - 1] == '\t')) {
      return base::trim(line.substr(0, i));
    }
  }
  return base::trim(line);
}

std::optional<Advice> check_entry(std::string_view entry, const EntryReader& read) {
  if (!http::is_field_value(entry)) {
    return Advice{"there is a control character on this line", "delete it"};
  }
  if (auto advice = check_encoding(entry)) {
    return advice;
  }
  if (auto advice = check_lookalikes(entry)) {
    return advice;
  }
  if (entry.size() > 1 && entry.front() == '"' && entry.back() == '"') {
    return Advice{"this value is in quotes", "write one value a line, with no quotes"};
  }
  return read(entry);
}

}  // namespace

void read_list_file(const Value& name, Entries entries, const EntryReader& read) {
  Load& load = name.load();
  const std::filesystem::path path = name.path();
  std::string text = name.read_file(path, max_list_size);
  load.count_list_lines(Load::weight_of(text.size()), name.place());
  Source& source = load.add_source(path, std::move(text));
  load.count_list_lines(source.line_count(), name.place());
  refuse_binary(source);
  const bool is_secret = name.place().source->is_hidden(name.place().offset);
  for (std::size_t line = 0; line < source.line_count(); ++line) {
    const std::string_view entry = entry_of(source.line(line), entries);
    auto advice = entry.empty() ? std::nullopt : check_entry(entry, read);
    if (!advice) {
      continue;
    }
    const Place place{&source, static_cast<std::size_t>(entry.data() - source.text().data())};
    if (is_secret) {
      source.conceal(place.offset);
    }
    if (source.is_hidden(place.offset + entry.size() - 1)) {
      advice = {"this value cannot be used", "write one value a line"};
    }
    load.error({place, std::move(advice->message), std::move(advice->suggestion)});
  }
}

}  // namespace penstock::config
