#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "penstock/admin/api.hpp"
#include "penstock/config/settings.hpp"
#include "penstock/daemon/config_source.hpp"
#include "penstock/engine/counters.hpp"
#include "penstock/fleet/block_sharing.hpp"
#include "penstock/net/loop.hpp"
#include "penstock/net/signals.hpp"
#include "penstock/proxy/proxy.hpp"
#include "penstock/server/acceptor.hpp"
#include "penstock/snapshot/block_file.hpp"
#include "penstock/snapshot/fleet_size.hpp"
#include "penstock/snapshot/keeper.hpp"
#include "penstock/telemetry/log.hpp"
#include "penstock/upstream/health_checks.hpp"

namespace penstock::daemon {

class Planner;
class Worker;

// The running firewall. Workers serve requests on threads of their own, and the planner reloads on
// another. Signals and the admin side run on `control`, which the daemon stops when it has drained.
class Daemon final : private admin::Host {
 public:
  // Starts to serve, or throws base::Error. With a `source`, it reloads from that.
  Daemon(net::Loop& control, config::Settings settings, std::unique_ptr<ConfigSource> source = {});
  ~Daemon();

  // With the ports that were bound.
  const std::vector<http::HostPort>& places() const { return acceptor_->places(); }
  // To the dashboard. Nothing if the admin listener is off or has no token.
  std::optional<std::string> login_link() const;

 private:
  const std::shared_ptr<const admin::Running>& running() const override { return plan_; }
  State state() const override;
  telemetry::Vitals vitals() const override;
  bool reload(std::function<void(const admin::Reload&)> on_done) override;

  void start_workers();
  void start_admin();
  void restore_counts();
  void share_blocks();
  void sweep();
  void apply(const std::shared_ptr<const admin::Running>& plan);
  void note_reload(const admin::Reload& reload);
  std::size_t most_connections() const;
  std::optional<std::string_view> why_unready() const;
  void on_signal(int number);
  void begin_stopping();
  void drain();

  net::Loop& control_;
  telemetry::ErrorLog error_log_;
  net::Signals signals_;
  engine::Counters counters_;
  // It outlives the workers, so that its last snapshot has all that they counted.
  std::optional<snapshot::Keeper> keeper_;
  std::optional<snapshot::BlockFile> block_file_;
  std::optional<snapshot::FleetSize> fleet_size_;
  std::optional<fleet::BlockSharing> block_sharing_;
  std::unique_ptr<Planner> planner_;
  std::shared_ptr<const admin::Running> plan_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::unique_ptr<server::Acceptor> acceptor_;
  std::optional<admin::Api> admin_;
  upstream::HealthChecks health_checks_{control_};
  net::Alarm sweep_;
  net::Alarm drain_delay_;
  net::Alarm drain_timeout_;
  std::string config_file_;
  base::Instant started_ = control_.clock().now().wall();
  base::Instant config_loaded_ = started_;
  std::optional<admin::Reload> last_reload_;
  std::size_t reloads_waiting_ = 0;
  bool stopping_ = false;
  std::size_t workers_draining_ = 0;
};

}  // namespace penstock::daemon
