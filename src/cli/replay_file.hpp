#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct gzFile_s;

namespace penstock::cli {

// The lines of a file, plain or gzip, in bounded memory.
class LineFile {
 public:
  // Lines of this length or more are cut to it.
  static constexpr std::size_t too_long = std::size_t{128} << 10;

  // `-` is standard input. Throws base::Error if it cannot be opened.
  explicit LineFile(const std::string& path);

  // Without its line end. It lasts until the next call.
  std::optional<std::string_view> next();
  // Unless empty, why the lines ended before the file did.
  const std::string& failure() const { return failure_; }

  // In bytes on disk. A pipe has no size.
  std::optional<std::uint64_t> size() const { return size_; }
  std::uint64_t position() const;

 private:
  bool fill();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::optional<std::uint64_t> size_;
  std::vector<char> buffer_;
  std::string_view unread_;
  bool is_in_long_line_ = false;
  std::string failure_;
};

}  // namespace penstock::cli
