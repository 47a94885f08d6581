#include "penstock/snapshot/format.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/core.h>
#include <sodium/crypto_generichash_blake2b.h>

#include "penstock/snapshot/draft_file.hpp"

namespace penstock::snapshot {
namespace {

using base::Duration;
using base::Instant;

constexpr std::string_view magic = "PENSTOCK";
constexpr std::uint64_t version = 1;
constexpr std::size_t word_size = 4;
constexpr std::size_t key_size = 8;
constexpr std::size_t largest_record = std::size_t{64} << 20;
constexpr std::size_t write_size = std::size_t{256} << 10;
constexpr std::int64_t last_time = limit::end_of_time.time_since_epoch().count();

enum class Record : std::uint8_t { end, secret, table, keys };

// A strategy's number in the file is its place here, whatever becomes of the enum.
constexpr std::array strategies{limit::Strategy::fixed_window,     limit::Strategy::sliding_window,
                                limit::Strategy::token_bucket,     limit::Strategy::sliding_log,
                                limit::Strategy::segmented_window, limit::Strategy::leaky_bucket,
                                limit::Strategy::concurrency};

template <std::size_t Size>
std::string_view as_text(const std::array<unsigned char, Size>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), Size};
}

class Hasher {
 public:
  Hasher() { crypto_generichash_blake2b_init(&state_, nullptr, 0, Checksum().size()); }

  void add(std::string_view bytes) {
    crypto_generichash_blake2b_update(&state_, reinterpret_cast<const unsigned char*>(bytes.data()),
                                      bytes.size());
  }
  Checksum finish() {
    Checksum checksum{};
    crypto_generichash_blake2b_final(&state_, checksum.data(), checksum.size());
    return checksum;
  }

 private:
  crypto_generichash_blake2b_state state_{};
};

void put_fixed(std::string& out, std::uint64_t value, std::size_t size) {
  for (; size > 0; --size, value >>= 8) {
    out += static_cast<char>(value);
  }
}

class Writer final : public limit::Archive {
 public:
  Writer(const std::filesystem::path& path, const base::KeyedHash::Secret& secret) : file_(path) {
    pending_ = magic;
    put_fixed(pending_, version, word_size);
    record_ = as_text(secret);
    end_record(Record::secret);
  }

  void add_table(const limit::SavedTable& table) override {
    const limit::Quota& quota = table.spec.quota;
    put(table.spec.name);
    put(table.spec.key_shape);
    put(std::ranges::find(strategies, quota.strategy) - strategies.begin());
    put(quota.limit);
    put(quota.interval.count());
    put(quota.bucket_size);
    put(quota.segments);
    put(quota.monthly ? 1 : 0);
    put(table.expires.value_or(Instant()));
    end_record(Record::table);
  }

  void add_keys(std::span<limit::SavedKey> keys) override {
    for (const limit::SavedKey& key : keys) {
      put_fixed(record_, key.key, key_size);
      put(key.state.time);
      put(key.state.used);
      put(key.state.carried);
      put(key.banned_until);
      put(std::ssize(key.log));
      Instant previous;
      for (const limit::SavedKey::Charge& charge : key.log) {
        put((charge.time - std::exchange(previous, charge.time)).count());
        put(charge.cost);
      }
    }
    end_record(Record::keys);
  }

  void finish(base::Moment now) {
    put(now.time);
    put(now.skew.count());
    end_record(Record::end);
    flush();
    file_.write(as_text(hasher_.finish()));
    file_.commit();
  }

 private:
  void put(std::int64_t number) {
    auto rest = static_cast<std::uint64_t>(number);
    for (; rest >= 0x80; rest >>= 7) {
      record_ += static_cast<char>(rest | 0x80);
    }
    record_ += static_cast<char>(rest);
  }
  void put(Instant time) { put(time.time_since_epoch().count()); }
  void put(const std::string& text) {
    put(std::ssize(text));
    record_ += text;
  }

  void end_record(Record type) {
    pending_ += static_cast<char>(type);
    put_fixed(pending_, record_.size(), word_size);
    pending_ += record_;
    record_.clear();
    if (pending_.size() >= write_size) {
      flush();
    }
  }

  void flush() {
    hasher_.add(pending_);
    file_.write(pending_);
    pending_.clear();
  }

  DraftFile file_;
  Hasher hasher_;
  std::string record_;
  std::string pending_;
};

void require(bool holds) {
  if (!holds) {
    throw Damaged("it holds a value that cannot be");
  }
}

// Takes values from the front of some bytes.
class Fields {
 public:
  explicit Fields(std::string_view bytes) : rest_(bytes) {}

  std::int64_t left() const { return std::ssize(rest_); }

  std::string_view bytes(std::size_t size) {
    require(size <= rest_.size());
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }
  std::uint64_t fixed(std::size_t size) {
    std::uint64_t value = 0;
    int shift = 0;
    for (const char byte : bytes(size)) {
      value |= std::uint64_t{static_cast<unsigned char>(byte)} << std::exchange(shift, shift + 8);
    }
    return value;
  }
  std::int64_t number(std::int64_t least, std::int64_t most) {
    std::uint64_t value = 0;
    for (std::uint64_t byte = 0x80, shift = 0; byte >= 0x80; shift += 7) {
      require(shift < 64);
      byte = fixed(1);
      value |= (byte & 0x7f) << shift;
    }
    const auto number = static_cast<std::int64_t>(value);
    require(number >= least && number <= most);
    return number;
  }
  Instant time() { return Instant(Duration(number(0, last_time))); }
  std::string text() { return std::string(bytes(number(0, left()))); }

 private:
  std::string_view rest_;
};

limit::SavedTable read_table(Fields& fields) {
  limit::SavedTable table{{fields.text(), fields.text()}};
  limit::Quota& quota = table.spec.quota;
  quota.strategy = strategies.at(fields.number(0, std::ssize(strategies) - 1));
  quota.limit = fields.number(1, limit::max_used);
  quota.interval = Duration(fields.number(1, limit::max_interval.count()));
  quota.bucket_size = fields.number(0, limit::max_used);
  quota.segments = fields.number(1, limit::max_segments);
  quota.monthly = fields.number(0, 1) == 1;
  if (const Instant expires = fields.time(); expires != Instant()) {
    table.expires = expires;
  }
  return table;
}

limit::SavedKey read_key(Fields& fields) {
  limit::SavedKey key{
      fields.fixed(key_size),
      {fields.time(), fields.number(0, limit::max_used), fields.number(0, limit::max_used)},
      fields.time()};
  require(key.key != 0);
  Instant time;
  for (std::int64_t count = fields.number(0, fields.left()); count > 0; --count) {
    time += Duration(fields.number(key.log.empty() ? -last_time : 0, last_time));
    require(time <= limit::end_of_time);
    key.log.push_back({time, fields.number(0, std::numeric_limits<std::int64_t>::max())});
  }
  return key;
}

class Source {
 public:
  explicit Source(std::istream& file) : file_(file) {
    file_.clear();
    file_.seekg(0);
  }

  // They last until the next call.
  Fields take(std::size_t size) {
    require(size <= largest_record);
    bytes_.resize(size);
    if (!file_.read(bytes_.data(), static_cast<std::streamsize>(size))) {
      if (file_.bad()) {
        throw base::Error("reading it fails");
      }
      throw Damaged("it ends too soon");
    }
    hasher_.add(bytes_);
    return Fields(bytes_);
  }

  Checksum verify() {
    const Checksum checksum = std::exchange(hasher_, {}).finish();
    if (take(checksum.size()).bytes(checksum.size()) != as_text(checksum) ||
        file_.peek() != std::istream::traits_type::eof()) {
      throw Damaged("its checksum is wrong");
    }
    return checksum;
  }

 private:
  Hasher hasher_;
  std::istream& file_;
  std::string bytes_;
};

void check_heading(Source& source) {
  if (source.take(magic.size()).bytes(magic.size()) != magic) {
    throw Damaged("it is not a snapshot");
  }
  if (const std::uint64_t found = source.take(word_size).fixed(word_size); found > version) {
    throw base::Error(
        fmt::format("it has format {}, and this release knows only {}", found, version));
  }
}

}  // namespace

void write_snapshot(const std::filesystem::path& path, limit::KeyStore& store,
                    const base::KeyedHash::Secret& secret, const Clock& clock) {
  Writer writer(path, secret);
  store.save(writer, clock().time);
  writer.finish(clock());
}

Summary read_snapshot(std::istream& file, limit::Archive* archive) {
  Source source(file);
  check_heading(source);
  Summary summary;
  std::vector<limit::SavedKey> keys;
  while (true) {
    const auto type = static_cast<Record>(source.take(1).fixed(1));
    Fields fields = source.take(source.take(word_size).fixed(word_size));
    if (type == Record::secret) {
      std::ranges::copy(fields.bytes(summary.secret.size()), summary.secret.begin());
    } else if (type == Record::table) {
      if (const limit::SavedTable table = read_table(fields); archive != nullptr) {
        archive->add_table(table);
      }
    } else if (type == Record::keys) {
      for (keys.clear(); fields.left() > 0;) {
        keys.push_back(read_key(fields));
      }
      if (archive != nullptr) {
        archive->add_keys(keys);
      }
    } else if (type == Record::end) {
      summary.saved_at = {fields.time(),
                          std::chrono::seconds(fields.number(-last_time, last_time))};
      summary.checksum = source.verify();
      return summary;
    }
  }
}

}  // namespace penstock::snapshot
