#include "worker.hpp"

namespace penstock::daemon {

Worker::Worker(const proxy::Plan& plan) : proxy_(loop_, plan), server_(loop_, proxy_) {
  server_.configure(plan.settings.timeouts, plan.settings.limits);
}

void Worker::start() {
  thread_ = std::thread([this] {
    loop_.run();
    server_.close_all();
  });
}

void Worker::apply(const std::shared_ptr<const proxy::Plan>& plan) {
  loop_.post([this, plan] {
    proxy_.apply(*plan);
    server_.configure(plan->settings.timeouts, plan->settings.limits);
  });
}

void Worker::drain(const std::function<void()>& on_done) {
  loop_.post([this, on_done] {
    server_.drain([this, on_done] { proxy_.fleet_member().await_quiet(on_done); });
  });
}

void Worker::stop() {
  if (thread_.joinable()) {
    loop_.stop();
    thread_.join();
  }
}

}  // namespace penstock::daemon
