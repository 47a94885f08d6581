#include "penstock/fleet/block_sharing.hpp"

#include <algorithm>
#include <array>

#include "penstock/base/keyed_hash.hpp"

namespace penstock::fleet {
namespace {

constexpr base::Duration period{500};
// In one call, so that it does not hold up the store's decisions.
constexpr std::size_t most_sent = 1000;

const redis::Script& script() {
  static const redis::Script blocks(
#include "embedded/blocks.lua.inc"
  );
  return blocks;
}

}  // namespace

BlockSharing::BlockSharing(net::Loop& loop, std::shared_ptr<redis::Deployment> deployment,
                           const std::string& prefix, engine::Blocks& blocks)
    : loop_(loop),
      blocks_(blocks),
      key_(prefix + "v1:blocks"),
      // The workers' clients tell the log of outages.
      client_(loop, std::move(deployment), [](const redis::Change&) {}),
      exchange_(loop, [this] { exchange(); }) {
  exchange_.ring_every(period);
  exchange();
}

void BlockSharing::exchange() {
  if (is_asking_) {
    return;
  }
  const base::Instant now = loop_.clock().now().time;
  std::vector<std::string> texts{revision_, base::random_token(),
                                 std::to_string(now.time_since_epoch().count())};
  for (const engine::Block& block : blocks_.all()) {
    if (texts.size() < most_sent && !std::ranges::binary_search(stored_, block)) {
      texts.push_back(block.to_string());
    }
  }
  const std::vector<std::string_view> arguments(texts.begin(), texts.end());
  const std::array<std::string_view, 1> keys{key_};
  is_asking_ = client_.call(redis::slot_of(key_), script(), keys, arguments,
                            [this](const redis::Result& result) {
                              is_asking_ = false;
                              take_in(result.reply);
                            });
}

void BlockSharing::take_in(const redis::Reply& reply) {
  if (reply.kind() != redis::Reply::Kind::array || reply[0].text() == revision_) {
    return;
  }
  revision_ = reply[0].text();
  stored_.clear();
  for (std::size_t i = 1; i < reply.size(); ++i) {
    if (auto block = engine::Block::parse(reply[i].text())) {
      stored_.push_back(std::move(*block));
    }
  }
  std::ranges::sort(stored_);
  blocks_.merge(stored_, loop_.clock().now().time);
}

}  // namespace penstock::fleet
