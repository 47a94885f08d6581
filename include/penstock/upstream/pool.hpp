#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/net/loop.hpp"
#include "penstock/upstream/retry_budget.hpp"
#include "penstock/upstream/stream.hpp"
#include "penstock/upstream/target.hpp"

namespace penstock::upstream {

enum class Reuse : std::uint8_t;

// One thread's connections to one upstream. Its streams may outlive it.
class Pool {
 public:
  explicit Pool(net::Loop& loop) : loop_(loop) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  // Connections to an earlier target finish their requests and close.
  void configure(std::shared_ptr<Target> target, const config::Limits& limits = {});

  // Writes the head. `watcher` is told when the stream can go on, for as long as the lease lasts.
  Lease open(net::Watcher& watcher, const http::RequestHead& head);
  // The same again after `read_head` has failed, or null if that is unsafe or of no use. The caller
  // writes the body anew.
  Lease retry(const Stream& failed, net::Watcher& watcher, const http::RequestHead& head);
  // To this endpoint alone, whatever its health.
  Lease open_check(std::size_t endpoint, net::Watcher& watcher, const http::RequestHead& head);

 private:
  bool allow_retry(const Stream& failed, Attempt& next);
  Lease send(const Attempt& attempt, Reuse reuse, net::Watcher& watcher,
             const http::RequestHead& head);
  void close_endpoints();

  net::Loop& loop_;
  std::shared_ptr<Target> target_;
  std::uint64_t header_size_ = 0;
  // As the target's endpoints. Each is made when it is first used.
  std::vector<std::shared_ptr<EndpointPool>> endpoints_;
  std::size_t turn_ = 0;
  RetryBudget retries_;
};

// One worker's pools, by the names of their upstreams.
class Pools {
 public:
  explicit Pools(net::Loop& loop) : loop_(loop) {}

  void configure(const Targets& targets, const config::Limits& limits);
  // Null if there is no such upstream, or no longer. Valid until the next `configure`.
  Pool* find(std::string_view name) { return name.empty() ? unnamed_ : search(name); }

 private:
  Pool* search(std::string_view name);

  net::Loop& loop_;
  std::map<std::string, Pool, std::less<>> pools_;
  Pool* unnamed_ = nullptr;
};

}  // namespace penstock::upstream
