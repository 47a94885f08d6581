#include "penstock/snapshot/fleet_size.hpp"

#include <algorithm>
#include <fstream>
#include <utility>

#include <fmt/core.h>

#include "penstock/base/error.hpp"
#include "penstock/snapshot/draft_file.hpp"
#include "penstock/telemetry/log.hpp"

namespace penstock::snapshot {
namespace {

constexpr std::int64_t most_instances = 100'000;

}  // namespace

FleetSize::FleetSize(const std::filesystem::path& folder) : path_(folder / "instances") {
  std::ifstream(path_) >> instances_;
  instances_ = std::clamp<std::int64_t>(instances_, 1, most_instances);
}

void FleetSize::keep(std::int64_t instances) {
  if (instances == 0 || std::exchange(instances_, instances) == instances) {
    return;
  }
  try {
    DraftFile draft(path_);
    draft.write(fmt::format("{}\n", instances));
    draft.commit();
  } catch (const base::Error& error) {
    telemetry::warn(fmt::format("the number of instances is not saved: {}", error.what()));
  }
}

}  // namespace penstock::snapshot
