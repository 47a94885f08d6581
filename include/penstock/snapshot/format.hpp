#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <istream>

#include "penstock/base/error.hpp"
#include "penstock/base/keyed_hash.hpp"
#include "penstock/limit/saved.hpp"

// The file that docs/restarts.md describes.
namespace penstock::snapshot {

using Clock = std::function<base::Moment()>;
using Checksum = std::array<unsigned char, 32>;

struct Summary {
  // Of the hash that made the keys.
  base::KeyedHash::Secret secret{};
  base::Moment saved_at;
  Checksum checksum{};
};

class Damaged : public base::Error {
 public:
  using base::Error::Error;
};

// Throws base::Error, and then leaves the file as it was.
void write_snapshot(const std::filesystem::path& path, limit::KeyStore& store,
                    const base::KeyedHash::Secret& secret, const Clock& clock);

// Reads from the start. The checksum comes last, so read with no archive first. Throws Damaged, or
// base::Error if the file cannot be read or has a newer format.
Summary read_snapshot(std::istream& file, limit::Archive* archive = nullptr);

}  // namespace penstock::snapshot
