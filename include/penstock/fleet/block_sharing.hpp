#pragma once

#include <memory>
#include <string>
#include <vector>

#include "penstock/engine/blocks.hpp"
#include "penstock/redis/client.hpp"

namespace penstock::fleet {

// Keeps this instance's blocks the same as the store's, and so as every other instance's. Each has
// them all, so they hold while the store is down, and come back to a store that has lost them.
class BlockSharing {
 public:
  BlockSharing(net::Loop& loop, std::shared_ptr<redis::Deployment> deployment,
               const std::string& prefix, engine::Blocks& blocks);

 private:
  void exchange();
  void take_in(const redis::Reply& reply);

  net::Loop& loop_;
  engine::Blocks& blocks_;
  std::string key_;
  // What the store last had, in order, and the token by which it knows that state.
  std::vector<engine::Block> stored_;
  std::string revision_;
  bool is_asking_ = false;
  redis::Client client_;
  net::Alarm exchange_;
};

}  // namespace penstock::fleet
