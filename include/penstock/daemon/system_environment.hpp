#pragma once

#include "penstock/config/loader.hpp"

namespace penstock::daemon {

// The real files and variables.
class SystemEnvironment : public config::Environment {
 public:
  std::string read_file(const std::filesystem::path& path, std::size_t max_size) override;
  std::vector<std::filesystem::path> glob(const std::filesystem::path& pattern) override;
  std::optional<std::string> variable(const std::string& name) override;

  // Of the variables that were asked for. Any of them may be secret.
  const std::vector<std::string>& values_given() const { return values_given_; }

 private:
  std::vector<std::string> values_given_;
};

}  // namespace penstock::daemon
