#include "penstock/config/loader.hpp"

#include <utility>

#include <fmt/core.h>

#include "admin_table.hpp"
#include "draft.hpp"
#include "geoip.hpp"
#include "listen_table.hpp"
#include "penstock/base/error.hpp"
#include "review.hpp"
#include "upstream_table.hpp"
#include "yaml.hpp"

namespace penstock::config {
namespace {

void read_default_listen(Load& load, Draft& draft) {
  const auto variable = setting_variable(load, "PENSTOCK_LISTEN");
  read_listen(variable ? *variable : Value::literal(load, "listen", "127.0.0.1:8080"), draft);
}

template <typename Reader>
Loaded load_with(Environment& environment, Purpose purpose, const Reader& read) {
  Load load(environment, purpose);
  Loaded loaded;
  loaded.diagnostics = load.run([&] { loaded.settings = read(load); });
  return loaded;
}

Value parse_text(Load& load, const std::filesystem::path& path, std::string text) {
  return {load, parse_yaml(load.add_source(path, std::move(text)), load)};
}

Value parse_file(Load& load, const std::filesystem::path& path) {
  std::string text;
  try {
    text = load.environment().read_file(path, max_file_size);
  } catch (const base::Error& error) {
    throw Mistake{{&load.add_source(path, {})}, fmt::format("cannot read it: {}", error.what())};
  }
  return parse_text(load, path, std::move(text));
}

}  // namespace

std::optional<Value> setting_variable(Load& load, const std::string& name) {
  auto text = load.purpose() == Purpose::serve ? load.environment().variable(name) : std::nullopt;
  if (!text || text->empty()) {
    return std::nullopt;
  }
  return Value::literal(load, "$" + name, std::move(*text));
}

std::optional<Settings> read_settings(const Value& map) {
  Load& load = map.load();
  Source* const source = map.place().source;
  Draft draft;
  draft.book.open_files.push_back(source->path().lexically_normal());
  settings_table().read(map, draft);
  if (!find_entry(map, "listen")) {
    read_default_listen(load, draft);
  }
  refuse_unreachable_listeners(map, draft.settings);
  complete_admin(load, draft);
  if (load.purpose() == Purpose::serve && !find_entry(map, "upstream") &&
      !find_entry(map, "upstreams")) {
    load.error({{source},
                "`upstream` is missing",
                "name your application, as in `upstream: http://127.0.0.1:3000`"});
  }
  if (load.purpose() == Purpose::serve && !draft.names_identity_source) {
    refuse_uses_of_identity(map, draft);
  }
  if (load.purpose() == Purpose::serve && !load.failed()) {
    refuse_unknown_locations(map, draft);
  }
  if (!load.failed()) {
    refuse_oversized_logs(draft.book, draft.settings.engine.max_keys, load);
  }
  if (load.failed()) {
    return std::nullopt;
  }
  review_rules(draft.book, load);
  draft.settings.engine.rules = std::move(draft.book.rules);
  return std::move(draft.settings);
}

Loaded load_file(const std::filesystem::path& path, Environment& environment, Purpose purpose) {
  return load_with(environment, purpose,
                   [&](Load& load) { return read_settings(parse_file(load, path)); });
}

Loaded load_text(std::string text, const std::filesystem::path& path, Environment& environment,
                 Purpose purpose) {
  return load_with(environment, purpose, [&](Load& load) {
    return read_settings(parse_text(load, path, std::move(text)));
  });
}

Settings find_admin(const std::optional<std::filesystem::path>& path, Environment& environment) {
  Draft draft;
  Load load(environment, Purpose::serve);
  if (path) {
    load.run([&] {
      const Value map = parse_file(load, *path);
      if (const auto entry = find_entry(map, "admin")) {
        load.attempt(
            [&] { read_admin(entry->shaped(settings_table().find("admin")->shape), draft); });
      }
      if (const auto entry = find_entry(map, "state_dir")) {
        draft.settings.state_dir = entry->path();
      }
    });
  }
  load.run([&] { complete_admin(load, draft); });
  return std::move(draft.settings);
}

Loaded load_flags(const Flags& flags, Environment& environment) {
  return load_with(environment, Purpose::serve, [&](Load& load) {
    Draft draft;
    load.attempt([&] { read_upstream(Value::literal(load, "--upstream", flags.upstream), draft); });
    if (flags.limit) {
      const Value limit = Value::literal(load, "--limit", *flags.limit);
      load.attempt([&] {
        draft.settings.engine.rules.push_back({.name = "per-address", .quota = read_rate(limit)});
      });
    }
    if (flags.listen) {
      read_listen(Value::literal(load, "--listen", *flags.listen), draft);
    } else {
      read_default_listen(load, draft);
    }
    complete_admin(load, draft);
    return load.failed() ? std::nullopt : std::optional(std::move(draft.settings));
  });
}

}  // namespace penstock::config
