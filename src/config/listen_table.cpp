#include "listen_table.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "addresses.hpp"
#include "certificate_table.hpp"

namespace penstock::config {
namespace {

constexpr std::size_t max_listeners = 256;

void read_address(const Value& value, Listen& listen) {
  if (value.is_map()) {
    value.reject("a host and a port", "write 127.0.0.1:8080, or :8080 for all interfaces");
  }
  listen.address = read_endpoint(value, "");
}

void read_tls(const Value& value, Listen& listen) {
  value.for_each([&](const Value& item) {
    if (auto certificate = read_certificate(item)) {
      listen.tls.push_back(std::move(*certificate));
    }
  });
}

const Table<Listen>& listener_table() {
  static const Table<Listen> table(
      {"listener"},
      {
          {{"address", endpoint_shape(), "", "`host:port`, `:port` for all interfaces, or a port.",
            Key::Use::required},
           read_address},
          {{"tls", shape::one_or_more(certificate_shape()), "clear text",
            "Certificates, chosen by the name that a client asks for. The first is for all other "
            "names.",
            Key::Use::serving},
           read_tls},
          {{"proxy_protocol", shape::boolean(), "false",
            "Whether each connection starts with a PROXY header. Only `trusted_proxies` may then "
            "connect."},
           [](const Value& v, Listen& listen) { listen.proxy_protocol = v.boolean(); }},
      });
  return table;
}

}  // namespace

void refuse_taken(const Value& value, const http::HostPort& endpoint, const Settings& settings) {
  if (endpoint.port != 0 && std::ranges::count(settings.listen, endpoint, &Listen::address) != 0) {
    value.fail(fmt::format("{} names an address that `listen` already has", value.name()),
               "use another port");
  }
}

Shape listen_shape() {
  return shape::one_or_more(shape::either({endpoint_shape(), shape::map(listener_table())}));
}

void read_listen(const Value& value, Draft& draft) {
  if (value.is_list() && value.node().children.size() > max_listeners) {
    value.fail(fmt::format("`listen` has over {} addresses", max_listeners),
               "use :PORT for all interfaces");
  }
  value.for_each([&](const Value& item) {
    Listen listen;
    if (item.is_map()) {
      listener_table().read(item, listen);
    } else {
      read_address(item, listen);
    }
    refuse_taken(item, listen.address, draft.settings);
    draft.settings.listen.push_back(std::move(listen));
  });
}

void refuse_unreachable_listeners(const Value& map, const Settings& settings) {
  const auto listen = find_entry(map, "listen");
  if (listen && !map.load().failed() && settings.engine.trust.proxies.empty() &&
      std::ranges::any_of(settings.listen, &Listen::proxy_protocol)) {
    map.load().error(
        {listen->key_place(),
         "with `proxy_protocol`, only `trusted_proxies` may connect, and there are none",
         "name your load balancers, as in `trusted_proxies: [10.0.0.0/8]`"});
  }
}

}  // namespace penstock::config
