#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "penstock/config/settings.hpp"
#include "table.hpp"

namespace penstock::config {

inline constexpr std::int64_t max_waiters = 1'000'000;

// The rules of all files, while they are read.
struct RuleBook {
  std::vector<rules::Rule> rules;
  // Where each of them starts.
  std::vector<Place> places;
  std::unordered_map<std::string, Place> names;
  // The chain of files that are being read, and all that have been.
  std::vector<std::filesystem::path> open_files;
  std::set<std::filesystem::path> read_files;
};

// The settings, while they are read.
struct Draft {
  Settings settings;
  RuleBook book;
  // True even if the source has a mistake, which is then the only one reported.
  bool names_identity_source = false;
};

const Table<Draft>& settings_table();
const Table<Draft>& identity_table();
const Section& rule_section();

void read_rules(const Value& value, RuleBook& book);
void read_includes(const Value& value, RuleBook& book);
// As in `100/1m`.
limit::Quota read_rate(const Value& value);

// A variable that is set, not empty, and of use to this load.
std::optional<Value> setting_variable(Load& load, const std::string& name);

// A whole config, from the top of a file or from a map inside another. Nothing if it has an error.
std::optional<Settings> read_settings(const Value& map);

}  // namespace penstock::config
