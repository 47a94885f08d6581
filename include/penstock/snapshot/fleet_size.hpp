#pragma once

#include <cstdint>
#include <filesystem>

namespace penstock::snapshot {

// Keeps the number of instances that share a store, for a start at which it cannot be reached.
class FleetSize {
 public:
  explicit FleetSize(const std::filesystem::path& folder);

  std::int64_t last_known() const { return instances_; }
  // Zero stands for unknown, and changes nothing. A failure is only logged.
  void keep(std::int64_t instances);

 private:
  std::filesystem::path path_;
  std::int64_t instances_ = 1;
};

}  // namespace penstock::snapshot
