#include "resources.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace penstock::daemon {
namespace {

namespace fs = std::filesystem;

// What a connection can hold while both of its peers are slow, beside two copies of its head.
constexpr std::uint64_t buffers_per_connection = std::uint64_t{192} * 1024;
// Logs, listeners, files being read, the admin side.
constexpr std::uint64_t other_descriptors = 32;
// Its loop, and the pipes that carry large bodies.
constexpr std::uint64_t descriptors_per_worker = 20;

// This process's cgroup and those above it, since a limit on any of them applies. A container sees
// its own as the root.
std::vector<fs::path> cgroup_folders() {
  std::vector<fs::path> folders{"/sys/fs/cgroup"};
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    if (line.starts_with("0::/")) {
      for (const fs::path& part : fs::path(line.substr(4))) {
        folders.push_back(folders.back() / part);
      }
    }
  }
  return folders;
}

// Zero where the file is absent, or says `max` or -1 for no limit.
std::uint64_t read_limit(std::istream&& file) {
  std::int64_t number = 0;
  file >> number;
  return std::max<std::int64_t>(number, 0);
}

void lower_to(std::uint64_t& value, std::uint64_t limit) {
  value = limit == 0 ? value : std::min(value, limit);
}

std::uint64_t cpus_for(std::uint64_t quota, std::uint64_t period) {
  return period == 0 ? 0 : (quota + period - 1) / period;
}

std::uint64_t usable_memory() {
  std::uint64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const fs::path& folder : cgroup_folders()) {
    lower_to(memory, read_limit(std::ifstream(folder / "memory.max")));
  }
  lower_to(memory, read_limit(std::ifstream("/sys/fs/cgroup/memory/memory.limit_in_bytes")));
  return memory;
}

std::uint64_t raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

}  // namespace

unsigned usable_cpus() {
  cpu_set_t allowed;
  std::uint64_t cpus = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : sysconf(_SC_NPROCESSORS_ONLN);
  for (const fs::path& folder : cgroup_folders()) {
    std::uint64_t quota = 0;
    std::uint64_t period = 0;
    std::ifstream(folder / "cpu.max") >> quota >> period;
    lower_to(cpus, cpus_for(quota, period));
  }
  lower_to(cpus, cpus_for(read_limit(std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us")),
                          read_limit(std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us"))));
  return static_cast<unsigned>(cpus);
}

std::size_t affordable_connections(std::size_t workers, std::uint64_t header_size) {
  const std::uint64_t descriptors = raise_descriptor_limit();
  const std::uint64_t reserved = other_descriptors + workers * descriptors_per_worker;
  // Each client may need a connection to the upstream as well.
  const std::uint64_t by_descriptors = (descriptors - std::min(reserved, descriptors / 2)) / 2;
  return std::min(by_descriptors, usable_memory() / (buffers_per_connection + 2 * header_size));
}

}  // namespace penstock::daemon
