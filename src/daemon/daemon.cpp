#include "penstock/daemon/daemon.hpp"

#include <csignal>

#include <fmt/core.h>

#include "penstock/base/error.hpp"
#include "penstock/base/text.hpp"
#include "penstock/base/units.hpp"
#include "penstock/daemon/admin_token.hpp"
#include "planner.hpp"
#include "resources.hpp"
#include "service_manager.hpp"
#include "state_folder.hpp"
#include "worker.hpp"

namespace penstock::daemon {
namespace {

constexpr base::Duration sweep_period{100};
constexpr std::size_t most_reloads_waiting = 64;

}  // namespace

Daemon::Daemon(net::Loop& control, config::Settings settings, std::unique_ptr<ConfigSource> source)
    : control_(control),
      signals_(control, {SIGTERM, SIGINT, SIGHUP}, [this](int number) { on_signal(number); }),
      sweep_(control, [this] { sweep(); }),
      drain_delay_(control, [this] { drain(); }),
      drain_timeout_(
          control,
          [this] {
            telemetry::warn("the drain timed out; closing the connections that are left");
            control_.stop();
          }),
      config_file_(source ? source->file().string() : "") {
  // A log whose reader has gone, or whose file is too large, must not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  error_log_.set_level(settings.log.level);
  planner_ = std::make_unique<Planner>(std::move(settings), std::move(source), counters_);
  plan_ = planner_->first_plan();

  start_admin();
  start_workers();
  share_blocks();
  health_checks_.configure(plan_->targets);
  planner_->start([this](const auto& plan) { control_.post([this, plan] { apply(plan); }); },
                  [this](const auto& done) { control_.post([this, done] { note_reload(done); }); });
  sweep_.ring_every(sweep_period);
  notify_service_manager("READY=1");
}

Daemon::~Daemon() {
  planner_->stop();
  for (const auto& worker : workers_) {
    worker->stop();
  }
}

void Daemon::start_workers() {
  const config::Settings& settings = plan_->settings;
  std::vector<server::Server*> servers;
  for (unsigned count = settings.workers.value_or(usable_cpus()); count > 0; --count) {
    servers.push_back(&workers_.emplace_back(std::make_unique<Worker>(*plan_))->server());
  }
  acceptor_ =
      std::make_unique<server::Acceptor>(settings.listen, std::move(servers), most_connections(),
                                         plan_->policy->settings().trust.proxies);
  // After binding, by when a process that had the address before has begun its drain.
  restore_counts();
  for (const auto& worker : workers_) {
    worker->start();
  }
  for (const http::HostPort& place : places()) {
    telemetry::info(fmt::format("listening on {}", place.to_string()));
  }
  for (const auto& target : plan_->targets) {
    telemetry::info(fmt::format("forwarding to {} with {}", target->to_string(),
                                base::counted(workers_.size(), "worker")));
  }
}

void Daemon::restore_counts() {
  const config::Settings& settings = plan_->settings;
  if (const auto folder = snapshot::folder_for(settings, state_folder(settings))) {
    keeper_.emplace(*folder, counters_.store(),
                    [clock = net::Clock()]() mutable { return clock.now(); });
    counters_.set_hash(keeper_->hash());
    block_file_.emplace(*folder, counters_.blocks(), control_.clock().now().time);
    fleet_size_.emplace(*folder);
    if (plan_->fleet) {
      plan_->fleet->assume_instances(fleet_size_->last_known());
    }
  }
}

void Daemon::share_blocks() {
  block_sharing_.reset();
  if (plan_->fleet) {
    block_sharing_.emplace(control_, plan_->fleet->deployment(), plan_->fleet->settings().prefix,
                           counters_.blocks());
  }
}

void Daemon::sweep() {
  counters_.sweep(control_.clock().now().time);
  if (block_file_) {
    block_file_->save_changes();
  }
  if (fleet_size_ && plan_->fleet) {
    fleet_size_->keep(plan_->fleet->figures().instances);
  }
}

void Daemon::start_admin() {
  const config::Settings& settings = plan_->settings;
  if (!settings.admin) {
    return;
  }
  try {
    admin_.emplace(control_, *settings.admin, static_cast<admin::Host&>(*this));
  } catch (const base::Error& error) {
    // A second instance on one machine should not fail over a port that nobody asked for.
    if (!settings.admin_is_default) {
      throw base::Error(fmt::format("admin: {}", error.what()));
    }
    telemetry::warn(fmt::format("running without the admin listener: {}", error.what()));
    return;
  }
  config::AdminAccess access = settings.admin_access;
  if (access.token.empty()) {
    access.token = kept_admin_token(settings);
  }
  admin_->set_access(std::move(access));
  telemetry::info(fmt::format("admin at {}", admin_->place().to_string()));
}

std::optional<std::string> Daemon::login_link() const {
  if (!admin_ || admin_->access().token.empty()) {
    return std::nullopt;
  }
  return admin::login_link(admin_->place(), admin_->access().token);
}

admin::Host::State Daemon::state() const {
  return {why_unready(), config_file_, places(), workers_.size(),
          last_reload_ ? &*last_reload_ : nullptr};
}

telemetry::Vitals Daemon::vitals() const {
  telemetry::Vitals vitals = proxy::vitals_of(*plan_);
  vitals.version = PENSTOCK_VERSION;
  vitals.started = started_;
  for (const auto& worker : workers_) {
    vitals.connections += worker->server().connection_count();
  }
  vitals.max_connections = most_connections();
  vitals.config_loaded = config_loaded_;
  vitals.last_reload_succeeded = !last_reload_ || last_reload_->ok;
  if (keeper_) {
    vitals.snapshots_work = keeper_->is_working();
  }
  return vitals;
}

bool Daemon::reload(std::function<void(const admin::Reload&)> on_done) {
  if (reloads_waiting_ == most_reloads_waiting) {
    return false;
  }
  ++reloads_waiting_;
  planner_->request_reload([this, on_done = std::move(on_done)](const admin::Reload& done) {
    control_.post([this, on_done, done] {
      --reloads_waiting_;
      on_done(done);
    });
  });
  return true;
}

void Daemon::note_reload(const admin::Reload& reload) {
  last_reload_ = reload;
  if (reload.ok) {
    config_loaded_ = reload.time;
  }
}

std::size_t Daemon::most_connections() const {
  const config::Limits& limits = plan_->settings.limits;
  return limits.connections.value_or(affordable_connections(workers_.size(), limits.header_size));
}

void Daemon::apply(const std::shared_ptr<const admin::Running>& plan) {
  if (std::exchange(plan_, plan)->fleet != plan->fleet) {
    share_blocks();
  }
  for (const auto& worker : workers_) {
    worker->apply(plan);
  }
  if (admin_) {
    admin_->follow_plan();
  }
  health_checks_.configure(plan->targets);
  error_log_.set_level(plan->settings.log.level);
  acceptor_->set_most_connections(most_connections());
  acceptor_->configure(plan->settings.listen, plan->policy->settings().trust.proxies);
}

std::optional<std::string_view> Daemon::why_unready() const {
  if (stopping_) {
    return "stopping";
  }
  const auto& jwt = plan_->policy->settings().identity.jwt;
  if (jwt && !jwt->keys) {
    return "no keys have come from jwks_url yet";
  }
  return std::nullopt;
}

void Daemon::on_signal(int number) {
  if (number == SIGHUP) {
    planner_->request_reload();
    return;
  }
  if (std::exchange(stopping_, true)) {
    telemetry::warn("stopping at once");
    control_.stop();
  } else {
    begin_stopping();
  }
}

void Daemon::begin_stopping() {
  notify_service_manager("STOPPING=1");
  const base::Duration delay = plan_->settings.timeouts.drain_delay;
  if (delay.count() == 0) {
    drain();
    return;
  }
  telemetry::info(
      fmt::format("stopping: unready, but serving for {} more", base::format_duration(delay)));
  for (const auto& worker : workers_) {
    worker->loop().post([&server = worker->server()] { server.stop_keep_alive(); });
  }
  drain_delay_.ring_in(delay);
}

void Daemon::drain() {
  const base::Duration timeout = plan_->settings.timeouts.drain;
  telemetry::info(fmt::format("draining for up to {}; a second signal stops at once",
                              base::format_duration(timeout)));
  drain_timeout_.ring_in(timeout);
  if (keeper_) {
    keeper_->save_soon();
  }
  workers_draining_ = workers_.size();
  const auto on_empty = [this] {
    control_.post([this] {
      if (--workers_draining_ == 0) {
        control_.stop();
      }
    });
  };
  // From the accepting thread, so that each worker has its last connection before it drains.
  workers_.front()->loop().post([this, on_empty] {
    acceptor_->close();
    for (const auto& worker : workers_) {
      worker->drain(on_empty);
    }
  });
}

}  // namespace penstock::daemon
