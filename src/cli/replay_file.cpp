#include "replay_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "penstock/base/error.hpp"
#include "penstock/base/text.hpp"

namespace penstock::cli {
namespace {

constexpr auto npos = std::string_view::npos;

[[noreturn]] void refuse(const std::string& path, int error) {
  throw base::Error(fmt::format("cannot read {}: {}", base::printable(path),
                                std::generic_category().message(error)));
}

}  // namespace

LineFile::LineFile(const std::string& path)
    : file_(nullptr, gzclose), buffer_(too_long), unread_(buffer_.data(), buffer_.data()) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  struct stat status {};
  if (descriptor < 0 || fstat(descriptor, &status) != 0) {
    refuse(path, errno);
  }
  file_.reset(gzdopen(descriptor, "rb"));
  if (!file_ || S_ISDIR(status.st_mode)) {
    refuse(path, file_ ? EISDIR : ENOMEM);
  }
  gzbuffer(file_.get(), too_long / 4);
  if (S_ISREG(status.st_mode)) {
    size_ = status.st_size;
  }
}

std::uint64_t LineFile::position() const {
  return std::max<z_off_t>(gzoffset(file_.get()), 0);
}

bool LineFile::fill() {
  std::memmove(buffer_.data(), unread_.data(), unread_.size());
  const int count = gzread(file_.get(), buffer_.data() + unread_.size(),
                           static_cast<unsigned>(buffer_.size() - unread_.size()));
  const int system_error = errno;
  unread_ = {buffer_.data(), unread_.size() + std::max(count, 0)};
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (count <= 0 && error != Z_OK && failure_.empty()) {
    failure_ = error == Z_ERRNO ? std::generic_category().message(system_error)
                                : "its gzip data is damaged or cut short";
  }
  return count > 0;
}

std::optional<std::string_view> LineFile::next() {
  for (;;) {
    const std::size_t end = unread_.find('\n');
    if (end == npos && unread_.size() < too_long && fill()) {
      continue;
    }
    if (unread_.empty()) {
      return std::nullopt;
    }
    std::string_view line = unread_.substr(0, end);
    unread_.remove_prefix(end == npos ? line.size() : end + 1);
    if (!std::exchange(is_in_long_line_, end == npos)) {
      line.remove_suffix(end != npos && line.ends_with('\r') ? 1 : 0);
      return line;
    }
  }
}

}  // namespace penstock::cli
