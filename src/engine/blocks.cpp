#include "penstock/engine/blocks.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "penstock/base/text.hpp"

namespace penstock::engine {
namespace {

constexpr std::size_t longest_user_id = 1024;

}  // namespace

std::optional<Subject> Subject::of_ip(std::string_view text, int ipv6_prefix) {
  const auto range = http::AddressRange::parse(text);
  if (!range) {
    return std::nullopt;
  }
  const auto [first, last] = *range;
  int bits = 128 - std::popcount(first.high ^ last.high) - std::popcount(first.low ^ last.low);
  if (first.is_v4()) {
    return Subject{Kind::ip,
                   first.to_string() + (bits == 128 ? "" : fmt::format("/{}", bits - 96))};
  }
  bits = text.find('/') == std::string_view::npos ? ipv6_prefix : bits;
  return Subject{Kind::ip, fmt::format("{}/{}", first.masked(bits).to_string(), bits)};
}

std::optional<Subject> Subject::of_user(std::string_view id) {
  if (id.empty() || id.size() > longest_user_id || base::printable(id) != id) {
    return std::nullopt;
  }
  return Subject{Kind::user, std::string(id)};
}

std::string Block::to_string() const {
  return fmt::format("{} {} {} {} {}", changed.time_since_epoch().count(),
                     until.time_since_epoch().count(), forgotten.time_since_epoch().count(),
                     subject.kind == Subject::Kind::ip ? "ip" : "user", subject.name);
}

std::optional<Block> Block::parse(std::string_view line) {
  Block block;
  for (base::Instant* time : {&block.changed, &block.until, &block.forgotten}) {
    const auto count = base::parse_number<std::int64_t>(base::take_until(line, ' '));
    if (!count) {
      return std::nullopt;
    }
    *time = base::Instant(base::Duration(*count));
  }
  const std::string_view kind = base::take_until(line, ' ');
  const auto subject = kind == "ip"     ? Subject::of_ip(line, 128)
                       : kind == "user" ? Subject::of_user(line)
                                        : std::nullopt;
  if (!subject) {
    return std::nullopt;
  }
  block.subject = *subject;
  return block;
}

bool Blocks::block(const Subject& subject, base::Duration duration, base::Instant now) {
  const std::scoped_lock lock(mutex_);
  return set(subject, now + duration, now);
}

bool Blocks::unblock(const Subject& subject, base::Instant now) {
  const std::scoped_lock lock(mutex_);
  const auto known = blocks_.find(subject);
  return known != blocks_.end() && known->second.until > now && set(subject, {}, now);
}

bool Blocks::set(const Subject& subject, base::Instant until, base::Instant now) {
  if (blocks_.size() >= most && !blocks_.contains(subject)) {
    // Remembering a lifted block matters less than making a new one.
    const auto lifted =
        std::ranges::find_if(blocks_, [now](const auto& each) { return each.second.until <= now; });
    if (lifted == blocks_.end()) {
      return false;
    }
    blocks_.erase(lifted);
  }
  Block& block = blocks_[subject];
  // Later than the word that it replaces, even if that came from a clock that is ahead.
  block = {subject, std::max(now, block.changed + base::Duration(1)), until,
           std::max(until, block.forgotten)};
  publish(now);
  return true;
}

void Blocks::merge(std::span<const Block> blocks, base::Instant now) {
  const std::scoped_lock lock(mutex_);
  bool has_news = false;
  for (const Block& block : blocks) {
    const auto known = blocks_.find(block.subject);
    // Instances that were apart may each have had their fill.
    const bool is_news = known == blocks_.end() ? blocks_.size() < 2 * most : known->second < block;
    if (is_news && block.forgotten > now) {
      blocks_[block.subject] = block;
      has_news = true;
    }
  }
  if (has_news) {
    publish(now);
  }
}

void Blocks::sweep(base::Instant now) {
  const std::scoped_lock lock(mutex_);
  if (next_change_ <= now) {
    publish(now);
  }
}

void Blocks::publish(base::Instant now) {
  std::erase_if(blocks_, [now](const auto& each) { return each.second.forgotten <= now; });
  next_change_ = base::Instant::max();
  Blocked blocked;
  std::vector<http::AddressRange> ranges;
  for (const auto& [subject, block] : blocks_) {
    next_change_ = std::min(next_change_, block.until > now ? block.until : block.forgotten);
    if (block.until <= now) {
      continue;
    }
    if (subject.kind == Subject::Kind::user) {
      blocked.users.insert(subject.name);
    } else if (const auto range = http::AddressRange::parse(subject.name)) {
      ranges.push_back(*range);
    }
  }
  blocked.addresses = http::AddressSet(std::move(ranges));
  blocked_ = blocked.addresses.empty() && blocked.users.empty()
                 ? nullptr
                 : std::make_shared<const Blocked>(std::move(blocked));
  ++version_;
}

std::vector<Block> Blocks::all() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Block> blocks;
  blocks.reserve(blocks_.size());
  for (const auto& [subject, block] : blocks_) {
    blocks.push_back(block);
  }
  return blocks;
}

std::shared_ptr<const Blocked> Blocks::blocked() const {
  const std::scoped_lock lock(mutex_);
  return blocked_;
}

}  // namespace penstock::engine
