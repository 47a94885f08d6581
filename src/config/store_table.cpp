#include "store_table.hpp"

#include <utility>

#include <fmt/core.h>

#include "penstock/base/text.hpp"
#include "penstock/http/target.hpp"
#include "table.hpp"

namespace penstock::config {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::uint16_t redis_port = 6379;
constexpr std::uint16_t sentinel_port = 26379;
constexpr std::size_t most_addresses = 64;
constexpr std::size_t longest_prefix = 128;

// A server's URL may hold a password, so no message repeats it.
[[noreturn]] void fail_server(const Value& value, std::string_view problem) {
  value.fail(fmt::format("{} {}", value.name(), problem),
             "write HOST:PORT or redis://USER:PASSWORD@HOST:PORT/DATABASE, with `rediss` for TLS");
}

std::string decode_credential(std::string_view text) {
  std::string escaped;
  for (const char& c : text) {
    // Only in a query does it stand for a space.
    escaped += c == '+' ? "%2B" : std::string_view(&c, 1);
  }
  base::TextStore store;
  return std::string(http::decode_query_part(escaped, store));
}

// Several URLs, and a key of its own, may each give a setting.
template <typename Setting>
void agree(const Value& value, std::string_view what, Setting& setting, Setting given) {
  if (given == Setting()) {
    return;
  }
  if (setting != Setting() && setting != given) {
    value.fail(fmt::format("the store is given more than one {}", what), "give it in one place");
  }
  setting = std::move(given);
}

// As for redis-cli, text with no colon is a password.
void read_credentials(const Value& value, std::string_view text, Store::Access& access) {
  if (text.find(':') != npos) {
    agree(value, "user", access.user, decode_credential(base::take_until(text, ':')));
  }
  agree(value, "password", access.password, decode_credential(text));
}

void read_server(const Value& value, Store& store) {
  const bool is_sentinel = store.kind == Store::Kind::sentinel;
  const std::string text = value.text();
  std::string_view rest = text;
  if (base::istarts_with(rest, "redis://") || base::istarts_with(rest, "rediss://")) {
    store.tls = store.tls || base::istarts_with(rest, "rediss:");
    rest.remove_prefix(rest.find("//") + 2);
    // All but the last would pass for a password.
    if (rest.find("://") != npos) {
      fail_server(value, "has several URLs in one text");
    }
  } else if (rest.find("://") != npos) {
    fail_server(value, "has a scheme other than `redis` and `rediss`");
  }
  if (const std::size_t at = rest.rfind('@'); at != npos) {
    read_credentials(value, rest.substr(0, at), is_sentinel ? store.sentinel_access : store.access);
    rest.remove_prefix(at + 1);
  }
  const auto authority = http::parse_authority(base::take_until(rest, '/'));
  if (!authority || authority->host.empty() || authority->port == 0 ||
      base::parse_number<unsigned>(authority->host)) {
    fail_server(value, "needs a host, and perhaps a port from 1 to 65535");
  }
  const auto database = base::parse_number<unsigned>(rest.empty() ? "0" : rest);
  if (!database) {
    fail_server(value, "can have only a database's number after the host");
  }
  agree(value, "database", store.database, *database);
  store.addresses.push_back({std::string(authority->host),
                             authority->port.value_or(is_sentinel ? sentinel_port : redis_port)});
}

template <Store::Kind Kind>
void read_servers(const Value& value, Store& store) {
  store.kind = Kind;
  if (value.items().size() > most_addresses) {
    value.fail(fmt::format("{} has more than {} addresses", value.name(), most_addresses),
               "a few are enough");
  }
  value.for_each([&](const Value& item) { read_server(item, store); });
}

template <Store::Access Store::*Access>
void read_user(const Value& value, Store& store) {
  agree(value, "user", (store.*Access).user, value.line());
}

template <Store::Access Store::*Access>
void read_password(const Value& value, Store& store) {
  agree(value, "password", (store.*Access).password, value.line());
}

void read_authorities(const Value& value, Store& store) {
  store.authorities = value.read_file(value.path(), max_file_size);
  if (store.authorities.find("-----BEGIN CERTIFICATE-----") == npos) {
    value.fail(fmt::format("{} holds no certificate", value.shown()), "name a file in PEM format");
  }
}

const Table<Store>& tls_table() {
  static const Table<Store> table(
      {"store_tls"}, {{{"ca_file", shape::text("path"), "the system's authorities",
                        "PEM certificates that the servers' own are verified against."},
                       read_authorities}});
  return table;
}

void read_tls(const Value& value, Store& store) {
  if (value.is_map()) {
    tls_table().read(value, store);
    store.tls = true;
  } else if (value.boolean()) {
    store.tls = true;
  } else if (store.tls) {
    value.fail("`tls` is off, but a `rediss` URL asks for it", "remove one of the two");
  }
}

void read_prefix(const Value& value, Store& store) {
  store.prefix = value.text();
  if (store.prefix.find_first_of("{}") != npos || store.prefix.size() > longest_prefix) {
    value.reject(fmt::format("at most {} characters, with no braces", longest_prefix),
                 "write one such as `shop:`; braces would put all keys in one slot of a cluster");
  }
}

const Table<Store>& sentinel_table() {
  static const Table<Store> table(
      {"store_sentinel"},
      {
          {{"master", shape::text("name"), "", "The name by which the sentinels know the master.",
            Key::Use::required},
           [](const Value& v, Store& store) { store.master = v.text(); }},
          {{"addresses", shape::one_or_more(shape::text("address")), "",
            "The sentinels, each as `host:port` or a URL.", Key::Use::required},
           read_servers<Store::Kind::sentinel>},
          {{"user", shape::text("name"), "", "The ACL user for the sentinels themselves."},
           read_user<&Store::sentinel_access>},
          {{"password", shape::text(), "", "The password for the sentinels themselves."},
           read_password<&Store::sentinel_access>},
      });
  return table;
}

const Table<Store>& store_table() {
  static const Table<Store> table(
      {"store"},
      {
          {{"redis", shape::text("URL"), "",
            "One server, as `redis://USER:PASSWORD@HOST:PORT/DATABASE`, or `rediss://` for TLS."},
           read_server},
          {{"sentinel", shape::map(sentinel_table()), "", "A master that sentinels watch over."},
           [](const Value& v, Store& store) { sentinel_table().read(v, store); }},
          {{"cluster", shape::one_or_more(shape::text("address")), "",
            "Some nodes of a cluster, each as `host:port` or a URL."},
           read_servers<Store::Kind::cluster>},
          {{"user", shape::text("name"), "", "The ACL user, unless a URL gives it."},
           read_user<&Store::access>},
          {{"password", shape::text(), "", "The password, unless a URL gives it."},
           read_password<&Store::access>},
          {{"database", shape::integer(0, 1'000'000), "0", "The number of the database."},
           [](const Value& v, Store& store) {
             agree(v, "database", store.database, static_cast<unsigned>(v.integer()));
           }},
          {{"tls", shape::either({shape::boolean(), shape::map(tls_table())}),
            "on if a URL is `rediss://`", "TLS to all of the store's servers, which are verified."},
           read_tls},
          {{"prefix", shape::text(), "penstock:",
            "What every key begins with. Instances with the same prefix share their limits."},
           read_prefix},
          {{"timeout", shape::duration(base::Duration(1), std::chrono::seconds(10)), "50ms",
            "How long the store may take to answer before it counts as failed."},
           [](const Value& v, Store& store) { store.timeout = v.duration(); }},
          {{"on_failure", shape::choice({"local", "allow", "deny"}), "local",
            "What shared limits do while the store has failed. With `local`, each instance "
            "spends its share of what was left."},
           [](const Value& v, Store& store) { store.on_failure = v.choice<Store::OnFailure>(); }},
      });
  return table;
}

}  // namespace

Shape store_shape() {
  return shape::map(store_table());
}

Store read_store(const Value& value) {
  Store store;
  store_table().read(value, store);
  if (!allow_one_of(value, {"redis", "sentinel", "cluster"})) {
    value.fail(fmt::format("{} names no server", value.name()),
               "add `redis: redis://HOST:6379`, `sentinel` or `cluster`");
  }
  if (store.kind == Store::Kind::cluster && store.database != 0) {
    value.fail("a cluster has only database 0", "remove the number, and use `prefix` instead");
  }
  return store;
}

}  // namespace penstock::config
