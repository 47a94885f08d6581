#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "penstock/net/resolver.hpp"
#include "penstock/net/tls.hpp"
#include "penstock/redis/client.hpp"

namespace penstock::redis {

class Deployment {
 public:
  explicit Deployment(config::Store settings);

  const config::Store& settings() const { return settings_; }
  // Null unless the settings call for TLS.
  net::TlsSession session_for(const std::string& host) const;
  // All workers share one for each place, since a name needs a thread.
  std::shared_ptr<net::Resolver> resolver_for(const http::HostPort& place);

 private:
  config::Store settings_;
  std::optional<net::TlsClient> tls_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<net::Resolver>> resolvers_;
};

}  // namespace penstock::redis
