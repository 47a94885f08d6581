#pragma once

#include <fnmatch.h>

#include <map>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "penstock/base/error.hpp"
#include "penstock/config/loader.hpp"
#include "penstock/config/rule_tests.hpp"

namespace penstock::config {

// Loads text as `etc/penstock.yaml`, among files and variables that are held in memory.
class Config : public testing::Test, public Environment {
 public:
  std::string read_file(const std::filesystem::path& path, std::size_t /*max_size*/) override {
    const auto file = files.find(path.lexically_normal());
    if (file == files.end()) {
      throw base::Error("No such file");
    }
    return file->second;
  }

  std::vector<std::filesystem::path> glob(const std::filesystem::path& pattern) override {
    std::vector<std::filesystem::path> paths;
    for (const auto& [path, text] : files) {
      if (fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME) == 0) {
        paths.emplace_back(path);
      }
    }
    return paths;
  }

  std::optional<std::string> variable(const std::string& name) override {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  }

  Loaded load(const std::string& text) {
    return load_text(text, "etc/penstock.yaml", *this, purpose);
  }

  static std::string printed(const Loaded& loaded) {
    std::string all;
    for (const Diagnostic& diagnostic : loaded.diagnostics) {
      all += to_string(diagnostic);
    }
    return all;
  }

  static Settings clean(const Loaded& loaded) {
    EXPECT_EQ(printed(loaded), "");
    return loaded.settings.value_or(Settings{});
  }

  Settings accepted(const std::string& text) { return clean(load(text)); }

  std::string errors(const std::string& text) {
    const Loaded loaded = load(text);
    EXPECT_FALSE(loaded.settings) << text;
    return printed(loaded);
  }

  std::string warnings(const std::string& text) {
    const Loaded loaded = load(text);
    EXPECT_TRUE(loaded.settings) << printed(loaded);
    return printed(loaded);
  }

  // A file with one deny rule, whose conditions are these lines.
  static std::string denying(const std::string& conditions) {
    return "rules:\n- name: a\n  action: deny\n  conditions:\n    " + conditions + "\n";
  }

  std::map<std::string, std::string> files;
  std::map<std::string, std::string> variables;
  Purpose purpose = Purpose::rules_only;
};

inline const std::string upstream = "upstream: http://app:3000\n";
inline const std::string long_secret(40, 's');

}  // namespace penstock::config
