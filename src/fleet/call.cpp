#include "call.hpp"

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <utility>

#include <boost/endian/conversion.hpp>
#include <fmt/core.h>
#include <sodium/crypto_generichash_blake2b.h>

namespace penstock::fleet {
namespace {

using base::Duration;
using base::Instant;
using limit::Strategy;

constexpr std::array<std::string_view, cluster_groups> group_tags{
    "ma", "qp", "dj", "wz", "lg", "pv", "uh", "iy", "ly", "ph", "uv", "yc", "rz", "qn", "dt", "ha"};
constexpr std::size_t number_size = 8;
constexpr std::size_t numbers_in_answer = 9;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

template <typename Integer>
void append_little_endian(std::string& out, Integer value) {
  const Integer ordered = boost::endian::native_to_little(value);
  out.append(reinterpret_cast<const char*>(&ordered), sizeof ordered);
}

// As doubles, which are Lua's numbers.
void append_numbers(std::string& out, std::initializer_list<std::int64_t> numbers) {
  for (const std::int64_t number : numbers) {
    append_little_endian(out, std::bit_cast<std::uint64_t>(static_cast<double>(number)));
  }
}

// No reply can make a count or a time that the core's arithmetic would overflow on.
std::int64_t take_number(std::string_view& text, std::int64_t most = std::int64_t{1} << 53) {
  const auto number = std::bit_cast<double>(boost::endian::load_little_u64(bytes_of(text)));
  text.remove_prefix(number_size);
  return number > 0 ? static_cast<std::int64_t>(std::min(number, static_cast<double>(most))) : 0;
}

Answer take_answer(std::string_view& text) {
  Answer answer;
  answer.standing = static_cast<Answer::Standing>(take_number(text, 3));
  answer.wait = Duration(take_number(text));
  answer.remaining = take_number(text);
  answer.reading.reset = Instant(Duration(take_number(text)));
  answer.reading.used = take_number(text, limit::max_used);
  answer.reading.carried = take_number(text, limit::max_used);
  answer.reading.banned_until = Instant(Duration(take_number(text)));
  answer.waiters = take_number(text);
  answer.number = take_number(text);
  return answer;
}

bool has_annex(const Order& order) {
  const limit::Quota& quota = order.quota;
  return quota.has_log() || quota.queue || quota.ban != Duration::zero() ||
         quota.strategy == Strategy::leaky_bucket || quota.strategy == Strategy::concurrency ||
         order.held || order.queued;
}

}  // namespace

std::string group_prefix(std::string_view store_prefix, std::size_t group) {
  return fmt::format("{}v1:{{{}}}:", store_prefix, group_tags[group]);
}

Fingerprint fingerprint(std::string_view name, std::string_view key) {
  Fingerprint print;
  crypto_generichash_blake2b_state state;
  crypto_generichash_blake2b_init(&state, nullptr, 0, print.size());
  crypto_generichash_blake2b_update(&state, bytes_of(name), name.size());
  crypto_generichash_blake2b_update(&state, bytes_of(key), key.size());
  crypto_generichash_blake2b_final(&state, reinterpret_cast<unsigned char*>(print.data()),
                                   print.size());
  return print;
}

Answer Answer::localised(Instant store_time, Instant now) const {
  Answer answer = *this;
  // In whole seconds, so that the end of a window stays where it is from reply to reply.
  answer.reading.reset -= std::chrono::round<std::chrono::seconds>(store_time - now);
  answer.reading.banned_until -= store_time - now;
  return answer;
}

const redis::Script& Call::script() {
  static const redis::Script script(
#include "embedded/strategy.lua.inc"
  // Each builds on the one before.
#include "embedded/account.lua.inc"
#include "embedded/call.lua.inc"
  );
  return script;
}

Call::Call(std::string group_prefix, std::uint64_t caller)
    : prefix_(std::move(group_prefix)),
      caller_(caller),
      clock_key_(prefix_ + "clock"),
      receipt_key_(fmt::format("{}receipt:{:016x}", prefix_, caller)) {}

void Call::write(const Header& header, std::span<const Order> orders) {
  for (std::string* text : {&header_, &quota_rows_, &order_rows_, &names_}) {
    text->clear();
  }
  quotas_.clear();
  name_sizes_.clear();

  append_numbers(header_, {header.given_time.time_since_epoch().count(),
                           header.too_late.time_since_epoch().count(),
                           static_cast<std::int64_t>(header.receipt), header.lease.count()});
  append_little_endian(header_, caller_);
  for (const Order& order : orders) {
    add_order(order);
  }

  keys_.assign({clock_key_, receipt_key_});
  std::string_view names = names_;
  for (const std::size_t size : name_sizes_) {
    keys_.push_back(names.substr(0, size));
    names.remove_prefix(size);
  }
}

void Call::add_order(const Order& order) {
  const bool annexed = has_annex(order);
  order_rows_ += static_cast<char>(order.kind);
  for (const bool flag : {order.last, order.binding, order.held, order.queued, annexed}) {
    order_rows_ += static_cast<char>(flag);
  }
  append_little_endian(order_rows_, number_of(order.quota));
  append_numbers(order_rows_,
                 {order.cost, static_cast<std::int64_t>(order.ticket),
                  order.since.time_since_epoch().count(), order.number, order.patience.count()});
  add_key(order.digest, "");
  if (annexed) {
    add_key(order.digest, ":annex");
  }
}

void Call::add_key(std::uint64_t digest, std::string_view suffix) {
  const std::size_t start = names_.size();
  names_ += prefix_;
  for (int shift = 60; shift >= 0; shift -= 4) {
    names_ += "0123456789abcdef"[digest >> shift & 15];
  }
  names_ += suffix;
  name_sizes_.push_back(names_.size() - start);
}

// Each quota travels once. Lua counts from one.
std::uint32_t Call::number_of(const limit::Quota& quota) {
  const auto is_same = [&](const limit::Quota* known) { return *known == quota; };
  const auto index =
      static_cast<std::uint32_t>(std::ranges::find_if(quotas_, is_same) - quotas_.begin());
  if (index == quotas_.size()) {
    quotas_.push_back(&quota);
    const limit::Queueing queue =
        quota.queue.value_or(limit::Queueing{.limit = 0, .timeout = Duration::zero()});
    append_numbers(
        quota_rows_,
        {static_cast<std::int64_t>(quota.strategy), quota.limit, quota.interval.count(),
         limit::capacity(quota), quota.strategy == Strategy::segmented_window ? quota.segments : 0,
         quota.monthly ? 1 : 0, quota.ban.count(), static_cast<std::int64_t>(queue.limit),
         static_cast<std::int64_t>(queue.order), queue.timeout.count()});
  }
  return index + 1;
}

bool Outcome::read(const redis::Reply& reply, std::span<const Order> orders) {
  std::string_view rows = reply[1].text();
  std::string_view tickets = reply[2].text();
  const std::size_t questions = std::ranges::count_if(orders, &Order::is_question);
  if (reply.size() != 3 || rows.size() != questions * numbers_in_answer * number_size) {
    return false;
  }
  time = Instant(Duration(reply[0].integer()));
  answers.clear();
  while (!rows.empty()) {
    answers.push_back(take_answer(rows));
  }
  woken.clear();
  while (tickets.size() >= number_size) {
    woken.push_back(take_number(tickets));
  }
  return true;
}

}  // namespace penstock::fleet
