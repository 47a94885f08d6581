#include "penstock/proxy/proxy.hpp"

#include "exchange.hpp"
#include "penstock/base/keyed_hash.hpp"

namespace penstock::proxy {

telemetry::Vitals vitals_of(const Plan& plan) {
  engine::Counters& counters = plan.policy->counters();
  telemetry::Vitals vitals{.keys = counters.size(),
                           .max_keys = plan.policy->settings().max_keys,
                           .exhausted_evictions = counters.store().exhausted_evictions(),
                           .waiters = counters.store().waiters()};
  for (const auto& target : plan.targets) {
    telemetry::Vitals::Upstream& upstream = vitals.upstreams.emplace_back();
    upstream.name = target->settings.name;
    upstream.gate =
        upstream.name.empty() ? counters.gate().status() : counters.gate(upstream.name)->status();
    for (std::size_t i = 0; i < target->endpoints.size(); ++i) {
      upstream.endpoints.push_back(
          {target->endpoints[i].settings.to_string(), target->balancer.in_service(i)});
    }
  }
  if (plan.fleet) {
    const fleet::Figures figures = plan.fleet->figures();
    vitals.store = {figures.available, figures.instances, figures.calls, figures.failures};
  }
  return vitals;
}

RequestIds::RequestIds() {
  base::random_token().copy(last_.data(), last_.size());
}

RequestIds::Text RequestIds::next() {
  // Copied first: reading all of it right after writing one digit would stall the CPU.
  const Text id = last_;
  for (char* digit = last_.data() + last_.size(); digit-- != last_.data();) {
    *digit = *digit == 'f' ? '0' : *digit == '9' ? 'a' : static_cast<char>(*digit + 1);
    if (*digit != '0') {
      break;
    }
  }
  return id;
}

Proxy::Proxy(net::Loop& loop, const Plan& plan)
    : loop_(loop), fleet_(loop), engine_(plan.policy), pools_(loop), flush_log_(loop, [this] {
        access_log_.flush();
      }) {
  apply(plan);
  flush_log_.ring_every(base::Duration(1));
}

Proxy::~Proxy() = default;

void Proxy::apply(const Plan& plan) {
  timeouts_ = plan.settings.timeouts;
  on_unknown_key_ = plan.on_unknown_key;
  if (recorder_) {
    recorder_->set_policy(*plan.policy);
  } else if (plan.monitor) {
    recorder_.emplace(plan.monitor, *plan.policy);
  }
  engine_.set_policy(plan.policy);
  engine_.set_shared_store(fleet_.join(plan.fleet));
  pools_.configure(plan.targets, plan.settings.limits);
  access_log_.set_output(plan.access_log);
}

server::Exchange& Proxy::begin(server::Stream& stream) {
  // It gives itself back when it ends.
  Exchange& exchange = *exchanges_.take(*this).release();
  exchange.begin(stream);
  return exchange;
}

void Proxy::observe(const engine::Transaction& transaction) {
  const engine::Record& record = transaction.record();
  access_log_.write(record);
  advisor_.observe(record);
  if (recorder_) {
    recorder_->observe(record, transaction.policy()->rule_set(), transaction.claims(),
                       loop_.clock().now());
  }
}

}  // namespace penstock::proxy
