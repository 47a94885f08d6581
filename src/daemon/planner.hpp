#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "jwks_fetcher.hpp"
#include "penstock/admin/running.hpp"
#include "penstock/daemon/config_source.hpp"
#include "penstock/net/loop.hpp"

namespace penstock::daemon {

// Turns configs and fetched keys into plans, on a thread of its own, since a large config takes a
// while to compile and to free. A reload is a transaction: it ends in a whole plan, or in none.
class Planner {
 public:
  using SharedPlan = std::shared_ptr<const admin::Running>;
  using OnReload = std::function<void(const admin::Reload&)>;

  // Makes the first plan, or throws base::Error. `source` may be null.
  Planner(config::Settings settings, std::unique_ptr<ConfigSource> source,
          engine::Counters& counters);
  ~Planner() { stop(); }

  // Not after `start`.
  const SharedPlan& first_plan() const { return current_; }
  // `publish` gets each later plan, and then `report` hears how a reload went. Both are called on
  // the planner's thread.
  void start(std::function<void(const SharedPlan&)> publish, OnReload report);
  void stop();
  // May be called from any thread. `on_done` comes after `report`, and only if there is a source.
  void request_reload(OnReload on_done = {});

 private:
  SharedPlan make_plan(config::Settings settings);
  std::shared_ptr<challenge::Challenger> challenger_for(const config::Settings& settings);
  void tend();
  void reload();
  void adopt(config::Settings settings, admin::Reload& result);
  void conclude(admin::Reload result, bool has_same_files);
  void take_new_keys();
  void replace_plan(SharedPlan plan);
  std::vector<std::string_view> keys_needing_restart() const;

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
  OnReload report_;
  std::vector<OnReload> waiting_;
  admin::Reload last_reload_;
  bool reload_requested_ = false;
  std::thread thread_;
};

}  // namespace penstock::daemon
