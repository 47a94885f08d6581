#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "penstock/config/settings.hpp"
#include "penstock/net/loop.hpp"
#include "penstock/net/resolver.hpp"
#include "penstock/upstream/retry_budget.hpp"
#include "penstock/upstream/stream.hpp"

namespace penstock::upstream {

class Http1Connection;

// Where requests go. Workers share it.
struct Target {
  explicit Target(config::Upstream upstream)
      : settings(std::move(upstream)),
        authority(settings.url.authority()),
        resolver(settings.url.server) {}

  config::Upstream settings;
  std::string authority;
  net::Resolver resolver;
};

// How much a request minds that an upstream may close an idle connection just as it is reused.
enum class Reuse : std::uint8_t {
  any,
  // It cannot be retried, so it takes only a connection that no server would yet call idle.
  recent,
  // It is a retry.
  never,
};

// One worker's connections to the upstream.
class Pool {
 public:
  explicit Pool(net::Loop& loop);
  ~Pool();

  // Connections to an earlier target finish their requests and close.
  void configure(std::shared_ptr<Target> target, const config::Settings& settings);

  // `watcher` is told when the stream can go on, for as long as the lease lasts.
  Lease open(net::Watcher& watcher, Reuse reuse);
  // Spends from the budget for retries, if it can.
  bool may_retry() { return retries_.try_spend(loop_.uptime()); }

 private:
  friend class Http1Connection;

  void take_back(std::unique_ptr<Http1Connection> connection);
  void discard_idle(const Http1Connection& connection);
  void forget_connections();

  net::Loop& loop_;
  std::shared_ptr<Target> target_;
  base::Duration connect_timeout_{0};
  std::uint64_t header_size_ = 0;
  RetryBudget retries_;
  std::uint32_t resolver_version_ = 0;
  // A connection from an earlier epoch may lead to the wrong place.
  std::uint32_t epoch_ = 0;
  // The address that last took a connection is tried first.
  std::size_t preferred_address_ = 0;
  // The most recently used is last.
  std::vector<std::unique_ptr<Http1Connection>> idle_;
};

}  // namespace penstock::upstream
