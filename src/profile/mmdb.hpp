#pragma once

#include <maxminddb.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "penstock/http/address.hpp"

namespace penstock::profile {

// libmaxminddb, reading bytes that are held in memory.
class Mmdb {
 public:
  // Throws base::Error if it cannot open them.
  explicit Mmdb(std::string_view bytes);
  Mmdb(const Mmdb&) = delete;
  Mmdb& operator=(const Mmdb&) = delete;
  ~Mmdb() { MMDB_close(&handle_); }

  std::optional<MMDB_entry_s> find(const http::Address& address) const;

  // Checks every node of the tree and the structure of every record, and throws UnfitDatabase at
  // the first damage. Returns a few thousand of the records, from all over the file.
  std::vector<MMDB_entry_s> survey() const;

 private:
  std::vector<std::uint32_t> record_offsets() const;

  MMDB_s handle_{};
};

}  // namespace penstock::profile
