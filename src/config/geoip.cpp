#include "geoip.hpp"

#include <fmt/core.h>

#include "attributes.hpp"
#include "penstock/base/error.hpp"
#include "penstock/rules/vocabulary.hpp"

namespace penstock::config {
namespace {

using profile::Trait;

std::string_view database_with(Trait trait) {
  switch (trait) {
    case Trait::country:
    case Trait::continent:
      return "a Country or City";
    case Trait::asn:
    case Trait::as_org:
      return "an ASN or ISP";
    case Trait::isp:
      return "an ISP";
    case Trait::connection_type:
      return "a Connection-Type";
    default:
      return "a City";
  }
}

void add_database(const Value& item, profile::Locator& locator) {
  const std::filesystem::path path = item.path();
  const std::string name = item.is_private() ? item.shown() : path.string();
  try {
    locator.databases.push_back(item.load().environment().open_database(path));
  } catch (const profile::UnfitDatabase& error) {
    item.fail(fmt::format("cannot use {}: {}", name, error.what()),
              "download it again, and name the unpacked .mmdb file");
  } catch (const base::Error& error) {
    item.fail_unavailable(fmt::format("cannot read {}: {}", name, error.what()),
                          "docs/attributes.md says where to get a database; a path is relative to "
                          "the file that names it");
  }
}

}  // namespace

void read_geoip(const Value& value, Draft& draft) {
  value.for_each([&](const Value& item) {
    try {
      add_database(item, draft.settings.engine.geoip);
    } catch (const Unavailable&) {
      // Rule tests do without this one, but may need the next.
      return;
    }
  });
}

void refuse_unknown_locations(const Value& map, const Draft& draft) {
  const engine::Settings& settings = draft.settings.engine;
  const auto is_unknown = [&](const rules::Attribute& attribute) {
    const auto trait = rules::trait_of(attribute);
    return trait && !settings.geoip.has(*trait);
  };
  const auto refuse = [&](const rules::Attribute* unknown, std::string_view kind,
                          std::string_view name, Place place) {
    if (const auto trait = unknown == nullptr ? std::nullopt : rules::trait_of(*unknown)) {
      map.load().error({place,
                        fmt::format("{} `{}` uses `{}`, but no database has it", kind, name,
                                    rules::to_string(*unknown)),
                        fmt::format("name {} database (.mmdb) in `geoip`", database_with(*trait))});
    }
  };
  for (std::size_t i = 0; i < draft.book.rules.size(); ++i) {
    if (const rules::Rule& rule = draft.book.rules[i]; rule.enabled) {
      refuse(rules::find_used(rule, is_unknown), "rule", rule.name, draft.book.places[i]);
    }
  }
  const Place upstreams = find_entry(map, "upstreams").value_or(map).place();
  for (const engine::Destination& each : settings.destinations) {
    refuse(rules::find_used(each.conditions, is_unknown), "upstream", each.name, upstreams);
  }
}

void read_stated_location(const Value& value, std::shared_ptr<profile::Locator>& location) {
  const auto attribute = find_attribute(value.key());
  const auto trait = attribute ? rules::trait_of(*attribute) : std::nullopt;
  if (!location) {
    location = std::make_shared<profile::Locator>();
  }
  if (!attribute || !trait || value.is_null()) {
    return;
  }
  const std::string text = value.text();
  if (const auto complaint = rules::check_value(*attribute, rules::Operator::equals, text)) {
    value.fail(*complaint, "correct it, or remove it");
  }
  location->stated[*trait] = *trait == Trait::asn ? rules::plain_asn(text).value_or(text) : text;
}

}  // namespace penstock::config
