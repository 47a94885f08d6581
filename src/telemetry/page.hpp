#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string_view>

#include "penstock/engine/record.hpp"
#include "penstock/telemetry/figures.hpp"

namespace penstock::telemetry {

// One request in a page. Its texts follow it, end to end. Times are limiter time.
struct Entry {
  enum Text : std::uint8_t { user_id, method, host, path, user_agent, rule, request_id, error };

  std::string_view text(Text which) const;
  RecentRequest to_request(std::chrono::seconds skew) const;

  http::Address client;
  base::Instant arrived;
  base::Instant ended;
  std::array<std::uint16_t, error + 1> lengths;
  std::uint32_t delay_ms;
  // With its texts and padding.
  std::uint16_t size;
  std::uint16_t status;
  engine::Outcome outcome;
  bool upstream_answered;
};

// Entries in the order in which their requests ended. One thread appends, and others may read
// meanwhile, because what is written never changes.
class Page {
 public:
  static constexpr std::size_t capacity = std::size_t{32} * 1024;

  // False if there is no room. An empty page has room for any request.
  bool append(const engine::Record& record, base::Moment now);
  // Only while nobody else has the page.
  void clear() { size_.store(0, std::memory_order_relaxed); }

  // Starts at an offset that an earlier call has returned, or at zero.
  template <typename Visitor>
  std::size_t visit_from(std::size_t offset, Visitor visit) const {
    for (const std::size_t size = size_.load(std::memory_order_acquire); offset < size;) {
      const Entry& entry = *std::launder(reinterpret_cast<const Entry*>(bytes_.data() + offset));
      visit(entry);
      offset += entry.size;
    }
    return offset;
  }

 private:
  std::atomic<std::size_t> size_{0};
  alignas(Entry) std::array<unsigned char, capacity> bytes_;
};

}  // namespace penstock::telemetry
