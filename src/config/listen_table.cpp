#include "listen_table.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "addresses.hpp"

namespace penstock::config {
namespace {

constexpr std::size_t max_listeners = 256;

void refuse_taken(const Value& value, const http::HostPort& endpoint, const Settings& settings) {
  if (endpoint.port != 0 && std::ranges::count(settings.listen, endpoint, &Listen::address) != 0) {
    value.fail(fmt::format("{} names an address that `listen` already has", value.name()),
               "use another port");
  }
}

}  // namespace

Shape listen_shape() {
  return shape::one_or_more(endpoint_shape());
}

void read_listen(const Value& value, Draft& draft) {
  if (value.is_list() && value.node().children.size() > max_listeners) {
    value.fail(fmt::format("`listen` has over {} addresses", max_listeners),
               "use :PORT for all interfaces");
  }
  value.for_each([&](const Value& item) {
    http::HostPort endpoint = read_endpoint(item, "");
    refuse_taken(item, endpoint, draft.settings);
    draft.settings.listen.push_back({std::move(endpoint)});
  });
}

void read_admin(const Value& value, Draft& draft) {
  draft.settings.admin_is_default = false;
  if (value.is_map() || value.as_boolean() != false) {
    http::HostPort endpoint = read_endpoint(value, "127.0.0.1");
    refuse_taken(value, endpoint, draft.settings);
    draft.settings.admin = std::move(endpoint);
  }
}

}  // namespace penstock::config
