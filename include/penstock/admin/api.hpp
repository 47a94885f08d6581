#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "penstock/admin/running.hpp"
#include "penstock/server/responder.hpp"
#include "penstock/telemetry/figures.hpp"

namespace penstock::admin {

// What the admin side may ask of the daemon, on the loop that they share.
class Host {
 public:
  struct State {
    // Unset while it is ready for traffic.
    std::optional<std::string_view> why_unready;
    // Empty if it runs without a file.
    std::string config_file;
    std::vector<http::HostPort> places;
    std::size_t workers = 0;
    const Reload* last_reload = nullptr;
  };

  virtual const std::shared_ptr<const Running>& running() const = 0;
  virtual State state() const = 0;
  virtual telemetry::Vitals vitals() const = 0;
  // Calls back on the same loop, once the result is in force. False if too many are waiting.
  virtual bool reload(std::function<void(const Reload&)> on_done) = 0;

 protected:
  ~Host() = default;
};

struct Context;

// The admin listener: health, metrics, the API of docs/openapi.yaml and the dashboard's files.
class Api {
 public:
  // Nobody may use the API until `set_access` gives a token. Throws base::Error if it cannot
  // listen.
  Api(net::Loop& loop, const http::HostPort& place, Host& host);
  ~Api();

  const http::HostPort& place() const { return responder_.place(); }
  const config::AdminAccess& access() const { return access_; }
  void set_access(config::AdminAccess access) { access_ = std::move(access); }
  // Call it when the host runs another plan.
  void follow_plan();

 private:
  server::Handling handle(const http::RequestHead& head);
  std::optional<server::Response> serve_open(std::string_view path) const;

  config::AdminAccess access_;
  std::unique_ptr<Context> context_;
  server::Responder responder_;
};

// The token is in the fragment, which a browser sends to no server.
std::string login_link(const http::HostPort& place, std::string_view token);
// Percent-encoded.
std::string as_query_value(std::string_view text);

}  // namespace penstock::admin
