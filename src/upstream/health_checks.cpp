#include "penstock/upstream/health_checks.hpp"

#include <deque>

#include <fmt/core.h>

#include "penstock/upstream/pool.hpp"

namespace penstock::upstream {
namespace {

using net::Io;

// Asks one endpoint, again and again.
class Probe final : private net::Watcher, private net::Deadline {
 public:
  Probe(net::Loop& loop, Pool& pool, Balancer& balancer, std::size_t endpoint,
        const config::HealthCheck& settings)
      : loop_(loop), pool_(pool), balancer_(balancer), endpoint_(endpoint), settings_(settings) {
    request_.method = "GET";
    request_.target = settings.path;
    request_.fields.add("User-Agent", "penstock-health-check");
    loop_.expire_in(*this, {});
  }

 private:
  void on_deadline() override {
    if (stream_) {
      if (!answered_) {
        balancer_.note_failed_check(endpoint_, "it did not answer in time");
      }
      rest();
      return;
    }
    began_ = loop_.uptime();
    answered_ = false;
    loop_.expire_in(*this, settings_.timeout);
    stream_ = pool_.open_check(endpoint_, *this, request_);
    stream_->bodies().end_body({});
    on_ready();
  }

  void on_ready() override {
    stream_->bodies().flush();
    Io result = Io::ok;
    while (result == Io::ok) {
      // The body is read only so that the endpoint sees an orderly end.
      result = answered_ ? stream_->bodies().read_body().result : read_head();
    }
    if (result != Io::blocked) {
      rest();
    }
  }

  Io read_head() {
    const Io result = stream_->read_head();
    if (result == Io::failed) {
      balancer_.note_failed_check(endpoint_, stream_->failure().cause);
    } else if (result == Io::ok && !stream_->head().interim()) {
      answered_ = true;
      if (const int status = stream_->head().status; status < 400) {
        balancer_.note_passed_check(endpoint_);
      } else {
        balancer_.note_failed_check(endpoint_, fmt::format("it answered {}", status));
      }
    }
    return result;
  }

  void rest() {
    stream_.reset();
    loop_.expire_in(*this, std::max(began_ + settings_.interval - loop_.uptime(), {}));
  }

  net::Loop& loop_;
  Pool& pool_;
  Balancer& balancer_;
  std::size_t endpoint_;
  const config::HealthCheck& settings_;
  http::RequestHead request_;
  Lease stream_;
  base::Duration began_{0};
  bool answered_ = false;
};

}  // namespace

struct HealthChecks::Checker {
  Checker(net::Loop& loop, const std::shared_ptr<Target>& target,
          const config::HealthCheck& settings)
      : pool(loop) {
    pool.configure(target);
    for (std::size_t endpoint = 0; endpoint < target->endpoints.size(); ++endpoint) {
      probes.emplace_back(loop, pool, target->balancer, endpoint, settings);
    }
  }

  // It keeps the target alive.
  Pool pool;
  std::deque<Probe> probes;
};

HealthChecks::HealthChecks(net::Loop& loop) : loop_(loop) {}

HealthChecks::~HealthChecks() = default;

void HealthChecks::configure(const Targets& targets) {
  auto old = std::exchange(checkers_, {});
  for (const std::shared_ptr<Target>& target : targets) {
    if (const std::optional<config::HealthCheck>& settings = target->settings.health) {
      std::unique_ptr<Checker>& kept = old[target.get()];
      checkers_[target.get()] =
          kept ? std::move(kept) : std::make_unique<Checker>(loop_, target, *settings);
    }
  }
}

}  // namespace penstock::upstream
