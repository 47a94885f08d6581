#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/base/time.hpp"
#include "penstock/http/address.hpp"

namespace penstock::engine {

// Whom a block shuts out.
struct Subject {
  enum class Kind : std::uint8_t { ip, user };

  Kind kind = Kind::ip;
  // In its one spelling.
  std::string name;

  // An address or a CIDR range. An IPv6 address stands for its network, as it does in a limit.
  static std::optional<Subject> of_ip(std::string_view text, int ipv6_prefix);
  // Nothing if the id is empty, over 1,024 bytes, or has control characters.
  static std::optional<Subject> of_user(std::string_view id);

  friend auto operator<=>(const Subject&, const Subject&) = default;
};

// The last word on one subject. A lifted block is kept for as long as it would have lasted, so that
// an older copy from elsewhere cannot bring it back.
struct Block {
  Subject subject;
  base::Instant changed;
  base::Instant until;
  base::Instant forgotten;

  // One line, without its end: the three times in milliseconds, `ip` or `user`, and the name.
  std::string to_string() const;
  static std::optional<Block> parse(std::string_view line);

  friend auto operator<=>(const Block&, const Block&) = default;
};

// Those who are blocked. Immutable.
struct Blocked {
  http::AddressSet addresses;
  std::set<std::string, std::less<>> users;
};

// An operator's blocks, which come before all rules. Any thread may call anything.
class Blocks {
 public:
  // What logs call them.
  static constexpr std::string_view rule_name = "admin.block";
  static constexpr std::size_t most = 10'000;

  // Replaces any earlier block of the subject. False if there are too many.
  bool block(const Subject& subject, base::Duration duration, base::Instant now);
  // False if it is not blocked.
  bool unblock(const Subject& subject, base::Instant now);
  // Takes each of these that is later than its own word on the subject.
  void merge(std::span<const Block> blocks, base::Instant now);
  // Ends the blocks whose time is up. Call it several times a second.
  void sweep(base::Instant now);

  // In the order of their subjects, lifted ones too.
  std::vector<Block> all() const;
  // Changes whenever `all` or `blocked` does. Cheap enough to read for each request.
  std::uint64_t version() const { return version_.load(std::memory_order_relaxed); }
  // Null if nobody is.
  std::shared_ptr<const Blocked> blocked() const;

 private:
  bool set(const Subject& subject, base::Instant until, base::Instant now);
  void publish(base::Instant now);

  mutable std::mutex mutex_;
  std::map<Subject, Block> blocks_;
  std::shared_ptr<const Blocked> blocked_;
  base::Instant next_change_ = base::Instant::max();
  std::atomic<std::uint64_t> version_ = 0;
};

}  // namespace penstock::engine
