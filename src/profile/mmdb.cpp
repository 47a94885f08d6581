#include "mmdb.hpp"

#include <netinet/in.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <system_error>

#include <fmt/core.h>

#include "penstock/profile/location.hpp"

namespace penstock::profile {
namespace {

constexpr std::size_t most_samples = 4096;

[[noreturn]] void fail_to_copy() {
  throw base::Error("it cannot be held in memory: " + std::system_category().message(errno));
}

void require(bool is_sound, std::string_view part) {
  if (!is_sound) {
    throw UnfitDatabase(fmt::format("its {} is damaged", part));
  }
}

// Looking for a key that no record has steps over all that the record holds.
bool is_well_formed(MMDB_entry_s record) {
  constexpr std::array<const char*, 2> absent{"\x01", nullptr};
  MMDB_entry_data_s data{};
  return MMDB_aget_value(&record, &data, absent.data()) ==
         MMDB_LOOKUP_PATH_DOES_NOT_MATCH_DATA_ERROR;
}

// This also follows the record's pointers, which takes many times longer.
bool can_be_decoded(MMDB_entry_s record) {
  MMDB_entry_data_list_s* list = nullptr;
  const int status = MMDB_get_entry_data_list(&record, &list);
  MMDB_free_entry_data_list(list);
  return status == MMDB_SUCCESS;
}

}  // namespace

// The library can only map a file, and a mapped file that is overwritten changes answers or kills
// the process. So it is given one that has no name and exists only in memory.
Mmdb::Mmdb(std::string_view bytes) {
  const auto close_file = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close_file)> copy(
      fdopen(memfd_create("geoip", MFD_CLOEXEC), "w"), close_file);
  if (!copy || std::fwrite(bytes.data(), 1, bytes.size(), copy.get()) != bytes.size() ||
      std::fflush(copy.get()) != 0) {
    fail_to_copy();
  }
  const std::string path = fmt::format("/proc/self/fd/{}", fileno(copy.get()));
  const int status = MMDB_open(path.c_str(), MMDB_MODE_MMAP, &handle_);
  if (status == MMDB_FILE_OPEN_ERROR || (status == MMDB_IO_ERROR && !bytes.empty())) {
    fail_to_copy();
  }
  if (status != MMDB_SUCCESS) {
    throw UnfitDatabase("it is not a MaxMind DB file, or is cut short");
  }
}

std::optional<MMDB_entry_s> Mmdb::find(const http::Address& address) const {
  const auto bytes = address.bytes();
  sockaddr_in v4{.sin_family = AF_INET};
  sockaddr_in6 v6{.sin6_family = AF_INET6};
  std::memcpy(&v4.sin_addr, &bytes[bytes.size() - sizeof v4.sin_addr], sizeof v4.sin_addr);
  std::memcpy(&v6.sin6_addr, bytes.data(), bytes.size());
  int status = MMDB_SUCCESS;
  const MMDB_lookup_result_s result = MMDB_lookup_sockaddr(
      &handle_,
      address.is_v4() ? reinterpret_cast<sockaddr*>(&v4) : reinterpret_cast<sockaddr*>(&v6),
      &status);
  return status == MMDB_SUCCESS && result.found_entry ? std::optional(result.entry) : std::nullopt;
}

std::vector<std::uint32_t> Mmdb::record_offsets() const {
  std::vector<std::uint32_t> offsets;
  std::vector<bool> seen(handle_.data_section_size);
  const auto note = [&](std::uint8_t type, std::uint32_t offset) {
    const bool is_record = type == MMDB_RECORD_TYPE_DATA;
    require(type != MMDB_RECORD_TYPE_INVALID && (!is_record || offset < seen.size()), "index");
    if (is_record && !seen[offset]) {
      seen[offset] = true;
      offsets.push_back(offset);
    }
  };
  for (std::uint32_t number = 0; number < handle_.metadata.node_count; ++number) {
    MMDB_search_node_s node{};
    require(MMDB_read_node(&handle_, number, &node) == MMDB_SUCCESS, "index");
    note(node.left_record_type, node.left_record_entry.offset);
    note(node.right_record_type, node.right_record_entry.offset);
  }
  return offsets;
}

std::vector<MMDB_entry_s> Mmdb::survey() const {
  const std::vector<std::uint32_t> offsets = record_offsets();
  const std::size_t stride = 1 + offsets.size() / most_samples;
  std::vector<MMDB_entry_s> samples;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const MMDB_entry_s record{&handle_, offsets[i]};
    // Zeros, as in the gaps of an unfinished download, would pass for empty records.
    require(handle_.data_section[record.offset] != 0 && is_well_formed(record), "data");
    if (i % stride == 0) {
      require(can_be_decoded(record), "data");
      samples.push_back(record);
    }
  }
  return samples;
}

}  // namespace penstock::profile
