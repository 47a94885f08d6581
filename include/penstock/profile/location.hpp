#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/base/error.hpp"
#include "penstock/base/text_store.hpp"
#include "penstock/http/address.hpp"

// Where an address is, and whose network it is in.
namespace penstock::profile {

enum class Trait : std::uint8_t {
  country,
  continent,
  state,
  city,
  postal_code,
  latitude,
  longitude,
  time_zone,
  asn,
  as_org,
  isp,
  connection_type,
};

class UnfitDatabase : public base::Error {
 public:
  using Error::Error;
};

// A MaxMind DB file. It keeps a copy of its own, so nothing that happens to the file can reach it.
// Immutable, and shared by threads.
class Database {
 public:
  static constexpr std::size_t max_size = std::size_t{2} << 30;

  // Throws UnfitDatabase, saying why, if the bytes are no such file or a damaged one.
  explicit Database(std::string_view bytes);
  ~Database();

  bool has(Trait trait) const;
  // Appends nothing if it is not known. A state has two values: its code, then its name.
  void find(Trait trait, const http::Address& address, base::TextStore& store,
            std::vector<std::string_view>& values) const;

 private:
  struct Contents;

  std::unique_ptr<Contents> contents_;
};

struct Locator {
  // The first that knows a trait of an address gives it.
  std::vector<std::shared_ptr<const Database>> databases;
  // What a rule test says of its request, whatever the address.
  std::map<Trait, std::string> stated;

  bool has(Trait trait) const;
  void find(Trait trait, const http::Address& address, base::TextStore& store,
            std::vector<std::string_view>& values) const;
};

}  // namespace penstock::profile
