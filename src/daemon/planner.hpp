#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "jwks_fetcher.hpp"
#include "penstock/daemon/config_source.hpp"
#include "penstock/net/loop.hpp"
#include "penstock/proxy/proxy.hpp"

namespace penstock::daemon {

// Turns configs and fetched keys into plans, on a thread of its own, since a large config takes a
// while to compile and to free. A reload is a transaction: it ends in a whole plan, or in none.
class Planner {
 public:
  using SharedPlan = std::shared_ptr<const proxy::Plan>;

  // Makes the first plan, or throws base::Error. `source` may be null.
  Planner(config::Settings settings, std::unique_ptr<ConfigSource> source,
          engine::Counters& counters);
  ~Planner() { stop(); }

  // Not after `start`.
  const SharedPlan& first_plan() const { return current_; }
  // `publish` gets each later plan, on the planner's thread.
  void start(std::function<void(const SharedPlan&)> publish);
  void stop();
  // May be called from any thread.
  void request_reload();

 private:
  SharedPlan make_plan(config::Settings settings);
  std::shared_ptr<challenge::Challenger> challenger_for(const config::Settings& settings);
  void tend();
  void reload();
  void take_new_keys();
  void replace_plan(SharedPlan plan);
  void warn_of_restart(const config::Settings& next) const;

  net::Loop loop_;
  net::Alarm tend_{loop_, [this] { tend(); }};
  std::unique_ptr<ConfigSource> source_;
  engine::Counters& counters_;
  // The settings that only a restart changes.
  config::Settings at_start_;
  std::shared_ptr<JwksFetcher> jwks_;
  SharedPlan current_;
  // Held until no worker uses them, so that no worker has to free one.
  std::vector<SharedPlan> retired_;
  std::function<void(const SharedPlan&)> publish_;
  bool reload_requested_ = false;
  std::thread thread_;
};

}  // namespace penstock::daemon
