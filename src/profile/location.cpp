#include "penstock/profile/location.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "mmdb.hpp"

namespace penstock::profile {
namespace {

// Where a trait stands in a record.
struct Column {
  Trait trait;
  std::array<const char*, 5> path;
};

constexpr std::array known_columns{
    Column{Trait::country, {"country", "iso_code"}},
    Column{Trait::continent, {"continent", "code"}},
    Column{Trait::state, {"subdivisions", "0", "iso_code"}},
    Column{Trait::state, {"subdivisions", "0", "names", "en"}},
    Column{Trait::city, {"city", "names", "en"}},
    Column{Trait::postal_code, {"postal", "code"}},
    Column{Trait::latitude, {"location", "latitude"}},
    Column{Trait::longitude, {"location", "longitude"}},
    Column{Trait::time_zone, {"location", "time_zone"}},
    Column{Trait::asn, {"autonomous_system_number"}},
    Column{Trait::as_org, {"autonomous_system_organization"}},
    Column{Trait::isp, {"isp"}},
    Column{Trait::connection_type, {"connection_type"}},
    // Enterprise databases, which have everything in one file.
    Column{Trait::asn, {"traits", "autonomous_system_number"}},
    Column{Trait::as_org, {"traits", "autonomous_system_organization"}},
    Column{Trait::isp, {"traits", "isp"}},
    Column{Trait::connection_type, {"traits", "connection_type"}},
};

template <typename Number>
std::string_view keep_number(Number number, base::TextStore& store) {
  std::array<char, 32> text{};
  return store.keep(
      std::string_view(text.data(), std::to_chars(text.begin(), text.end(), number).ptr));
}

// Empty if the record has nothing there.
std::string_view read(MMDB_entry_s record, const Column& column, base::TextStore& store) {
  MMDB_entry_data_s data{};
  if (MMDB_aget_value(&record, &data, column.path.data()) != MMDB_SUCCESS || !data.has_data) {
    return {};
  }
  switch (data.type) {
    case MMDB_DATA_TYPE_UTF8_STRING:
      return {data.utf8_string, data.data_size};
    case MMDB_DATA_TYPE_DOUBLE:
      return keep_number(data.double_value, store);
    case MMDB_DATA_TYPE_FLOAT:
      return keep_number(data.float_value, store);
    case MMDB_DATA_TYPE_UINT16:
      return keep_number(data.uint16, store);
    case MMDB_DATA_TYPE_UINT32:
      return keep_number(data.uint32, store);
    case MMDB_DATA_TYPE_UINT64:
      return keep_number(data.uint64, store);
    default:
      return {};
  }
}

}  // namespace

struct Database::Contents {
  explicit Contents(std::string_view bytes) : file(bytes) {}

  Mmdb file;
  // Told from the records, since vendors name their kinds of database as they please.
  std::vector<Column> columns;
};

Database::Database(std::string_view bytes) : contents_(std::make_unique<Contents>(bytes)) {
  const std::vector<MMDB_entry_s> samples = contents_->file.survey();
  base::TextStore store;
  for (const Column& column : known_columns) {
    if (std::ranges::any_of(samples, [&](const MMDB_entry_s& record) {
          return !read(record, column, store).empty();
        })) {
      contents_->columns.push_back(column);
    }
  }
  if (contents_->columns.empty()) {
    throw UnfitDatabase("it has no locations or networks in the layout of GeoIP2");
  }
}

Database::~Database() = default;

bool Database::has(Trait trait) const {
  return std::ranges::count(contents_->columns, trait, &Column::trait) > 0;
}

void Database::find(Trait trait, const http::Address& address, base::TextStore& store,
                    std::vector<std::string_view>& values) const {
  const auto record = has(trait) ? contents_->file.find(address) : std::nullopt;
  if (!record) {
    return;
  }
  for (const Column& column : contents_->columns) {
    const std::string_view value = column.trait == trait ? read(*record, column, store) : "";
    if (!value.empty()) {
      values.push_back(value);
    }
  }
}

bool Locator::has(Trait trait) const {
  return std::ranges::any_of(databases, [trait](const auto& each) { return each->has(trait); });
}

void Locator::find(Trait trait, const http::Address& address, base::TextStore& store,
                   std::vector<std::string_view>& values) const {
  const std::size_t before = values.size();
  if (const auto found = stated.find(trait); found != stated.end()) {
    values.emplace_back(found->second);
  }
  for (auto each = databases.begin(); each != databases.end() && values.size() == before; ++each) {
    (*each)->find(trait, address, store, values);
  }
}

}  // namespace penstock::profile
