#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/net/descriptor.hpp"

// Everything here throws base::Error.
namespace penstock::snapshot {

// With any parents that are missing, for their owner's eyes only.
void make_folder(const std::filesystem::path& path);

// Replaces a file whole or not at all, for its owner's eyes only, making its folder if need be.
class DraftFile {
 public:
  explicit DraftFile(std::filesystem::path path);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  void write(std::string_view bytes);
  void commit();

  // Those that are being written, or that a killed process has left.
  static std::vector<std::filesystem::path> drafts_of(const std::filesystem::path& path);

 private:
  std::filesystem::path path_;
  // Empty once it has been committed.
  std::string draft_;
  net::Descriptor file_;
};

}  // namespace penstock::snapshot
