#include "admin_table.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "addresses.hpp"
#include "listen_table.hpp"
#include "penstock/base/text.hpp"

namespace penstock::config {
namespace {

constexpr std::size_t shortest_token = 16;
constexpr std::size_t longest_token = 1024;

void read_address(const Value& value, Draft& draft) {
  if (value.is_map()) {
    value.reject("a host and a port", "write 127.0.0.1:9180, or :9180 for all interfaces");
  }
  if (value.as_boolean() != false) {
    http::HostPort endpoint = read_endpoint(value, "127.0.0.1");
    refuse_taken(value, endpoint, draft.settings);
    draft.settings.admin = std::move(endpoint);
  }
  draft.settings.admin_is_default = false;
}

void read_token(const Value& value, Draft& draft) {
  std::string token = value.text();
  if (token.size() < shortest_token || token.size() > longest_token ||
      !std::ranges::all_of(token, [](char c) { return c > ' ' && c < 0x7f; })) {
    value.fail(fmt::format("{} must be {} to {} ASCII characters, with no spaces", value.name(),
                           shortest_token, longest_token),
               "make one with `openssl rand -hex 32`");
  }
  draft.settings.admin_access.token = std::move(token);
}

void read_hosts(const Value& value, Draft& draft) {
  value.for_each([&](const Value& item) {
    const std::string name = base::to_lower(item.text());
    const auto authority = http::parse_authority(name);
    if (!authority || authority->host != name || name.find('*') != std::string::npos) {
      item.reject("a host's name", "write it with no scheme, port or `*`, as in admin.example.com");
    }
    draft.settings.admin_access.hosts.push_back(name);
  });
}

const Table<Draft>& admin_table() {
  static const Table<Draft> table(
      {"admin"},
      {
          {{"address", endpoint_shape(), "`$PENSTOCK_ADMIN`, else `127.0.0.1:9180`",
            "`host:port`, `:port` for all interfaces, or a port on 127.0.0.1."},
           read_address},
          {{"token", shape::text(), "`$PENSTOCK_ADMIN_TOKEN`, else one kept in `state_dir`",
            "The bearer token of the API, of 16 characters or more."},
           read_token},
          {{"hosts", shape::any_number_of(shape::text("name")), "",
            "The names by which the API and the dashboard may be reached, beside `localhost` and "
            "IP addresses."},
           read_hosts},
      });
  return table;
}

}  // namespace

Shape admin_shape() {
  return shape::either({shape::choice({"off"}), endpoint_shape(), shape::map(admin_table())});
}

void read_admin(const Value& value, Draft& draft) {
  if (value.is_map()) {
    admin_table().read(value, draft);
  } else {
    read_address(value, draft);
  }
}

void complete_admin(Load& load, Draft& draft) {
  if (draft.settings.admin_is_default) {
    if (const auto variable = setting_variable(load, "PENSTOCK_ADMIN")) {
      load.attempt([&] { read_address(*variable, draft); });
    } else {
      draft.settings.admin = {"127.0.0.1", 9180};
    }
  }
  if (draft.settings.admin_access.token.empty()) {
    if (const auto variable = setting_variable(load, "PENSTOCK_ADMIN_TOKEN")) {
      load.attempt([&] { read_token(*variable, draft); });
    }
  }
}

}  // namespace penstock::config
