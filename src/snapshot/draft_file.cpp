#include "penstock/snapshot/draft_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "failure.hpp"

namespace penstock::snapshot {
namespace {

namespace fs = std::filesystem;

std::string draft_stem(const fs::path& path) {
  return path.string() + ".draft-";
}

}  // namespace

void make_folder(const fs::path& path) {
  if (std::error_code unknown; path.empty() || fs::exists(path, unknown)) {
    return;
  }
  if (path.has_relative_path()) {
    make_folder(path.parent_path());
  }
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    fail_to("make", path);
  }
}

DraftFile::DraftFile(fs::path path) : path_(std::move(path)), draft_(draft_stem(path_) + "XXXXXX") {
  make_folder(path_.parent_path());
  file_ = net::Descriptor(mkostemp(draft_.data(), O_CLOEXEC));
  if (!file_) {
    fail_to("write", path_);
  }
}

DraftFile::~DraftFile() {
  if (!draft_.empty()) {
    unlink(draft_.c_str());
  }
}

void DraftFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno != EINTR) {
      fail_to("write", path_);
    }
  }
}

void DraftFile::commit() {
  if (fsync(file_.get()) != 0 || std::rename(draft_.c_str(), path_.c_str()) != 0) {
    fail_to("write", path_);
  }
  draft_.clear();
  // So that the new name, too, outlasts a loss of power.
  if (const net::Descriptor folder(open(path_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
      folder) {
    fsync(folder.get());
  }
}

std::vector<fs::path> DraftFile::drafts_of(const fs::path& path) {
  std::vector<fs::path> drafts;
  std::error_code error;
  for (fs::directory_iterator each(path.parent_path(), error), end; each != end;
       each.increment(error)) {
    if (each->path().string().starts_with(draft_stem(path))) {
      drafts.push_back(each->path());
    }
  }
  return drafts;
}

}  // namespace penstock::snapshot
