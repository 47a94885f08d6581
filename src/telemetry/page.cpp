#include "page.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "penstock/telemetry/access_log.hpp"

namespace penstock::telemetry {
namespace {

constexpr std::size_t text_count = std::tuple_size_v<decltype(Entry::lengths)>;
static_assert(sizeof(Entry) + text_count * longest_value <= Page::capacity);

// In the order of Entry::Text.
std::array<std::string_view, text_count> texts_of(const engine::Record& record) {
  const http::Request& request = record.request;
  const bool refused = record.outcome != engine::Outcome::passed;
  return {record.user_id,
          request.head->method,
          request.host,
          request.sent_path,
          request.head->fields.find(http::FieldId::user_agent).value_or(""),
          record.rule,
          refused ? request.id : std::string_view(),
          refused ? record.error : std::string_view()};
}

}  // namespace

std::string_view Entry::text(Text which) const {
  const auto offset = std::accumulate(lengths.begin(), lengths.begin() + which, sizeof(Entry));
  return {reinterpret_cast<const char*>(this) + offset, lengths[which]};
}

RecentRequest Entry::to_request(std::chrono::seconds skew) const {
  return {.time = arrived + skew,
          .client = client,
          .outcome = outcome,
          .status = status,
          .upstream_answered = upstream_answered,
          .duration = ended - arrived,
          .delay = base::Duration(delay_ms),
          .method = std::string(text(method)),
          .host = std::string(text(host)),
          .path = std::string(text(path)),
          .user_agent = std::string(text(user_agent)),
          .user_id = std::string(text(user_id)),
          .rule = std::string(text(rule)),
          .request_id = std::string(text(request_id)),
          .error = std::string(text(error))};
}

bool Page::append(const engine::Record& record, base::Moment now) {
  const std::size_t start = size_.load(std::memory_order_relaxed);
  std::size_t end = start + sizeof(Entry);
  if (end > capacity) {
    return false;
  }
  Entry& entry = *new (bytes_.data() + start) Entry;
  const auto texts = texts_of(record);
#pragma GCC unroll 8
  for (std::size_t which = 0; which < text_count; ++which) {
    const std::size_t length = std::min(texts[which].size(), longest_value);
    if (length > capacity - end) {
      return false;
    }
    if (length > 0) {
      // Not memcpy, which GCC turns into a slow `rep movs` when it knows a bound on the length.
      std::memmove(bytes_.data() + end, texts[which].data(), length);
    }
    entry.lengths[which] = static_cast<std::uint16_t>(length);
    end += length;
  }
  end = (end + alignof(Entry) - 1) / alignof(Entry) * alignof(Entry);
  entry.client = record.request.client;
  // The wall clock may have stepped back while the request ran.
  entry.arrived = std::min<base::Instant>(record.time - now.skew, now.time);
  entry.ended = now.time;
  entry.delay_ms = static_cast<std::uint32_t>(record.delay.count());
  entry.size = static_cast<std::uint16_t>(end - start);
  entry.status = static_cast<std::uint16_t>(record.status);
  entry.outcome = record.outcome;
  entry.upstream_answered = record.upstream_time.has_value();
  size_.store(end, std::memory_order_release);
  return true;
}

}  // namespace penstock::telemetry
