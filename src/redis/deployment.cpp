#include "deployment.hpp"

#include <utility>

namespace penstock::redis {

Deployment::Deployment(config::Store settings) : settings_(std::move(settings)) {
  if (settings_.tls) {
    tls_.emplace(net::TlsClientOptions{.authorities = settings_.authorities});
  }
}

net::TlsSession Deployment::session_for(const std::string& host) const {
  return tls_ ? tls_->session_for(host) : nullptr;
}

std::shared_ptr<net::Resolver> Deployment::resolver_for(const http::HostPort& place) {
  const std::lock_guard lock(mutex_);
  std::erase_if(resolvers_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<net::Resolver>& known = resolvers_[place.to_string()];
  std::shared_ptr<net::Resolver> resolver = known.lock();
  if (!resolver) {
    resolver = std::make_shared<net::Resolver>(place);
    known = resolver;
  }
  return resolver;
}

std::shared_ptr<Deployment> make_deployment(const config::Store& settings) {
  return std::make_shared<Deployment>(settings);
}

}  // namespace penstock::redis
