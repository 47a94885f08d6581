#include "penstock/snapshot/block_file.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <utility>

#include <fmt/core.h>

#include "penstock/base/error.hpp"
#include "penstock/base/keyed_hash.hpp"
#include "penstock/base/text.hpp"
#include "penstock/snapshot/draft_file.hpp"
#include "penstock/telemetry/log.hpp"

namespace penstock::snapshot {
namespace {

constexpr std::string_view heading = "penstock blocks ";
constexpr int format_version = 1;

std::string first_line(std::string_view lines) {
  return fmt::format("{}{} {:016x}", heading, format_version, base::KeyedHash({})(lines));
}

bool is_newer_format(std::string_view line) {
  if (!line.starts_with(heading)) {
    return false;
  }
  line.remove_prefix(heading.size());
  return base::parse_number<int>(base::take_until(line, ' ')) > format_version;
}

}  // namespace

BlockFile::BlockFile(const std::filesystem::path& folder, engine::Blocks& blocks, base::Instant now)
    : path_(folder / "blocks"), blocks_(blocks) {
  if (std::error_code unknown; std::filesystem::exists(path_, unknown)) {
    load(now);
  }
  saved_version_ = blocks_.version();
  saved_ = blocks_.all();
}

void BlockFile::load(base::Instant now) {
  const std::ifstream file(path_);
  std::ostringstream text;
  text << file.rdbuf();
  std::string_view lines = text.view();
  const std::string_view first = base::take_until(lines, '\n');
  if (!file || is_newer_format(first)) {
    may_replace_ = false;
    telemetry::error(fmt::format("{} {}, so blocks are neither restored nor saved", path_.string(),
                                 file ? "has a newer format" : "cannot be read"));
    return;
  }
  if (first != first_line(lines)) {
    std::error_code error;
    std::filesystem::rename(path_, path_.string() + ".damaged", error);
    telemetry::error(
        fmt::format("{} is damaged, and is set aside with its blocks", path_.string()));
    return;
  }
  std::vector<engine::Block> kept;
  while (!lines.empty()) {
    if (auto block = engine::Block::parse(base::take_until(lines, '\n'))) {
      kept.push_back(std::move(*block));
    }
  }
  blocks_.merge(kept, now);
}

void BlockFile::save_changes() {
  const std::uint64_t version = blocks_.version();
  if (version == saved_version_ || !may_replace_) {
    return;
  }
  std::vector<engine::Block> blocks = blocks_.all();
  // That a block has run out is no news, and a successor may have written the file since.
  if (std::ranges::includes(saved_, blocks)) {
    saved_version_ = version;
    return;
  }
  std::string lines;
  for (const engine::Block& block : blocks) {
    lines += block.to_string() + '\n';
  }
  try {
    DraftFile draft(path_);
    draft.write(first_line(lines) + '\n' + lines);
    draft.commit();
    saved_ = std::move(blocks);
    saved_version_ = version;
    is_failing_ = false;
  } catch (const base::Error& error) {
    if (!std::exchange(is_failing_, true)) {
      telemetry::error(fmt::format("blocks are not saved: {}", error.what()));
    }
  }
}

}  // namespace penstock::snapshot
