#include "planner.hpp"

#include <malloc.h>

#include <algorithm>

#include <fmt/core.h>

#include "challenge_secret.hpp"
#include "penstock/base/text.hpp"
#include "penstock/challenge/challenger.hpp"
#include "penstock/lookup/service.hpp"
#include "penstock/rules/rule_set.hpp"
#include "penstock/telemetry/log.hpp"
#include "penstock/telemetry/monitor.hpp"
#include "state_folder.hpp"

namespace penstock::daemon {
namespace {

constexpr base::Duration tending_period{100};

void log_diagnostics(const std::vector<config::Diagnostic>& diagnostics) {
  for (const config::Diagnostic& diagnostic : diagnostics) {
    std::string text = to_string(diagnostic);
    text.pop_back();
    (diagnostic.severity == config::Diagnostic::Severity::error ? telemetry::error
                                                                : telemetry::warn)(text);
  }
}

}  // namespace

Planner::Planner(config::Settings settings, std::unique_ptr<ConfigSource> source,
                 engine::Counters& counters)
    : source_(std::move(source)), counters_(counters) {
  at_start_.state_dir = settings.state_dir;
  current_ = make_plan(std::move(settings));
  at_start_ = current_->settings;
}

void Planner::start(std::function<void(const SharedPlan&)> publish, OnReload report) {
  report_ = std::move(report);
  publish_ = std::move(publish);
  tend_.ring_every(tending_period);
  thread_ = std::thread([this] { loop_.run(); });
}

void Planner::stop() {
  if (thread_.joinable()) {
    loop_.stop();
    thread_.join();
  }
}

void Planner::request_reload(OnReload on_done) {
  loop_.post([this, on_done = std::move(on_done)] {
    if (source_) {
      if (on_done) {
        waiting_.push_back(on_done);
      }
      reload_requested_ = true;
      tend();
    } else {
      telemetry::info("there is no config file to reload");
    }
  });
}

Planner::SharedPlan Planner::make_plan(config::Settings settings) {
  auto plan = std::make_shared<admin::Running>();
  // A file is opened anew each time, which is how it is rotated.
  const bool same_stream = current_ && current_->settings.log.access == settings.log.access &&
                           settings.log.access.kind != config::AccessLog::Kind::file;
  plan->access_log =
      same_stream ? current_->access_log : telemetry::open_access_log(settings.log.access);
  plan->targets =
      upstream::make_targets(settings, current_ ? current_->targets : upstream::Targets{});

  if (settings.store) {
    plan->fleet = current_ && current_->settings.store == settings.store
                      ? current_->fleet
                      : std::make_shared<fleet::Fleet>(*settings.store);
  }

  std::optional<identity::JwtSettings>& jwt = settings.engine.identity.jwt;
  std::shared_ptr<JwksFetcher> jwks;
  if (jwt && jwt->jwks_url) {
    jwks = jwks_ && jwks_->url() == *jwt->jwks_url
               ? jwks_
               : std::make_shared<JwksFetcher>(*jwt->jwks_url, state_folder(at_start_),
                                               [this] { loop_.post([this] { take_new_keys(); }); });
    jwt->keys = jwks->keys();
    plan->on_unknown_key = jwks->nudger();
  }

  settings.engine.challenger = challenger_for(settings);

  if (const auto& wanted = settings.engine.identity.lookup) {
    // Keeping the directory keeps what it remembers.
    const auto running = current_ ? current_->policy->settings().identity.directory : nullptr;
    settings.engine.identity.directory =
        running && running->settings() == *wanted ? running : lookup::start_directory(*wanted);
  }

  if (current_) {
    plan->monitor = current_->monitor;
  } else if (settings.admin) {
    plan->monitor = std::make_shared<telemetry::Monitor>();
  }
  if (plan->monitor) {
    plan->whole_rules = admin::WholeRules(settings.engine.rules);
    plan->secrets = source_ ? source_->values_given() : std::vector<std::string>();
  }

  // Last, because it is the one step that changes what is running: it rebinds the counters.
  plan->policy = std::make_shared<const engine::Policy>(std::exchange(settings.engine, {}),
                                                        counters_, loop_.clock().now().time);
  plan->whole_rules.forget_what_is_in(plan->policy->rule_set());
  plan->settings = std::move(settings);
  jwks_ = std::move(jwks);
  // Reading a long list leaves much free memory, which the allocator would keep.
  malloc_trim(0);
  return plan;
}

std::shared_ptr<challenge::Challenger> Planner::challenger_for(const config::Settings& settings) {
  if (current_ && current_->policy->settings().challenger &&
      current_->settings.challenge_secret == settings.challenge_secret) {
    return current_->policy->settings().challenger;
  }
  if (std::ranges::count(settings.engine.rules, rules::Action::challenge, &rules::Rule::action) ==
      0) {
    return nullptr;
  }
  return std::make_shared<challenge::Challenger>(
      settings.challenge_secret ? *settings.challenge_secret
                                : kept_challenge_secret(state_folder(at_start_)),
      loop_.clock().now().wall());
}

void Planner::tend() {
  std::erase_if(retired_, [](const SharedPlan& plan) {
    return plan.use_count() == 1 && plan->policy.use_count() == 1;
  });
  if (!source_) {
    return;
  }
  const base::Duration now = loop_.uptime();
  if (source_->has_settled_change(now) || (reload_requested_ && !source_->save_in_progress(now))) {
    reload_requested_ = false;
    reload();
  }
}

void Planner::reload() {
  const bool has_same_files = !source_->changed();
  admin::Reload result;
  try {
    config::Loaded loaded = source_->load();
    if (source_->changed()) {
      // It may have read half of a save. The rest will bring another reload.
      return;
    }
    log_diagnostics(loaded.diagnostics);
    result.diagnostics = std::move(loaded.diagnostics);
    if (loaded.settings) {
      adopt(std::move(*loaded.settings), result);
    }
  } catch (const std::exception& error) {
    telemetry::error(error.what());
    result.diagnostics.push_back({.file = source_->file().string(), .message = error.what()});
  }
  conclude(std::move(result), has_same_files);
}

void Planner::adopt(config::Settings settings, admin::Reload& result) {
  const SharedPlan before = current_;
  replace_plan(make_plan(std::move(settings)));
  result.ok = true;
  if (current_->monitor) {
    result.changes = admin::compare_rules(*before, *current_);
  }
  for (const std::string& rule : current_->policy->restarted_rules()) {
    telemetry::info(fmt::format(
        "the counters of rule {} start afresh, because its strategy or limit_by changed", rule));
  }
  result.needs_restart = keys_needing_restart();
  for (const std::string_view key : result.needs_restart) {
    telemetry::warn(fmt::format("the change to {} needs a restart to take effect", key));
  }
}

void Planner::conclude(admin::Reload result, bool has_same_files) {
  result.time = result.changed_at = loop_.clock().now().wall();
  result.rules_in_force = current_->policy->rule_set().rules().size();
  // Whoever saves a file and then asks for a reload is often slower than the watch on that file.
  if (result.ok && last_reload_.ok && has_same_files) {
    result.changes = last_reload_.changes;
    result.changed_at = last_reload_.changed_at;
  }
  last_reload_ = std::move(result);
  report_(last_reload_);
  const std::string name = base::printable(source_->file().string());
  if (last_reload_.ok) {
    telemetry::info(fmt::format("reloaded {}: {} in force", name,
                                base::counted(last_reload_.rules_in_force, "rule")));
  } else {
    telemetry::error(fmt::format("{} is refused; the old config stays in force", name));
  }
  for (const OnReload& on_done : std::exchange(waiting_, {})) {
    on_done(last_reload_);
  }
}

std::vector<std::string_view> Planner::keys_needing_restart() const {
  const config::Settings& next = current_->settings;
  std::vector<std::string_view> keys;
  for (const auto& [key, changed] :
       {std::pair("listen", next.listen != at_start_.listen),
        {"workers", next.workers != at_start_.workers},
        {"admin", next.admin != at_start_.admin || next.admin_access != at_start_.admin_access},
        {"state_dir", next.state_dir != at_start_.state_dir}}) {
    if (changed) {
      keys.emplace_back(key);
    }
  }
  return keys;
}

void Planner::take_new_keys() {
  if (jwks_ && jwks_->keys() != current_->policy->settings().identity.jwt->keys) {
    auto plan = std::make_shared<admin::Running>(*current_);
    plan->policy = plan->policy->with_keys(jwks_->keys());
    replace_plan(std::move(plan));
  }
}

void Planner::replace_plan(SharedPlan plan) {
  retired_.push_back(std::exchange(current_, std::move(plan)));
  publish_(current_);
}

}  // namespace penstock::daemon
