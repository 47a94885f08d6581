#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "penstock/config/settings.hpp"
#include "penstock/engine/engine.hpp"
#include "penstock/fleet/fleet.hpp"
#include "penstock/net/recycler.hpp"
#include "penstock/server/stream.hpp"
#include "penstock/telemetry/access_log.hpp"
#include "penstock/telemetry/advisor.hpp"
#include "penstock/telemetry/monitor.hpp"
#include "penstock/upstream/pool.hpp"

namespace penstock::proxy {

class Exchange;

// A config in the form that workers use. They all share one, and a reload swaps it whole.
struct Plan {
  // Its rules are in `policy`.
  config::Settings settings;
  std::shared_ptr<const engine::Policy> policy;
  // Null with no `store`.
  std::shared_ptr<fleet::Fleet> fleet;
  upstream::Targets targets;
  std::shared_ptr<telemetry::LogOutput> access_log;
  // Asks for newer keys, if they are fetched. Any worker may call it.
  std::function<void()> on_unknown_key;
  // The same in every plan. Null if there is no admin listener to read it.
  std::shared_ptr<telemetry::Monitor> monitor;
};

// All of them but those that only the daemon knows. Any thread may call it.
telemetry::Vitals vitals_of(const Plan& plan);

// 32 hex digits: a random half for the worker, and a count.
class RequestIds {
 public:
  using Text = std::array<char, 32>;

  RequestIds();
  Text next();

 private:
  Text last_;
};

// Handles one worker's requests.
class Proxy final : public server::Handler {
 public:
  Proxy(net::Loop& loop, const Plan& plan);
  ~Proxy();

  void apply(const Plan& plan);
  fleet::Member& fleet_member() { return fleet_; }
  server::Exchange& begin(server::Stream& stream) override;

 private:
  friend class Exchange;

  void observe(const engine::Transaction& transaction);

  net::Loop& loop_;
  config::Timeouts timeouts_;
  std::function<void()> on_unknown_key_;
  fleet::Member fleet_;
  engine::Engine engine_;
  upstream::Pools pools_;
  telemetry::AccessLog access_log_;
  telemetry::Advisor advisor_;
  std::optional<telemetry::Recorder> recorder_;
  net::Alarm flush_log_;
  RequestIds request_ids_;
  net::Recycler<Exchange> exchanges_;
};

}  // namespace penstock::proxy
