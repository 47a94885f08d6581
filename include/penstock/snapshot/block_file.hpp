#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "penstock/engine/blocks.hpp"

namespace penstock::snapshot {

// Keeps blocks in the file that docs/admin.md describes. Whatever goes wrong is only logged.
class BlockFile {
 public:
  // Adds what the file holds to `blocks`.
  BlockFile(const std::filesystem::path& folder, engine::Blocks& blocks, base::Instant now);
  BlockFile(const BlockFile&) = delete;
  BlockFile& operator=(const BlockFile&) = delete;
  ~BlockFile() { save_changes(); }

  void save_changes();

 private:
  void load(base::Instant now);

  std::filesystem::path path_;
  engine::Blocks& blocks_;
  std::vector<engine::Block> saved_;
  std::uint64_t saved_version_ = 0;
  bool may_replace_ = true;
  bool is_failing_ = false;
};

}  // namespace penstock::snapshot
