#include "key.hpp"

#include <algorithm>
#include <functional>

#include "penstock/base/error.hpp"
#include "penstock/base/text.hpp"
#include "penstock/http/target.hpp"
#include "penstock/rules/body.hpp"
#include "penstock/rules/vocabulary.hpp"

namespace penstock::engine {
namespace {

using rules::AttributeKind;

template <typename Value>
void append_bytes(std::string& key, const Value& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// The length keeps `ab`, `c` apart from `a`, `bc`.
void append_text(std::string& key, std::string_view text) {
  append_bytes(key, static_cast<std::uint32_t>(text.size()));
  key += text;
}

void append_ignoring_case(std::string& key, std::string_view text) {
  append_text(key, text);
  const std::span added = std::span(key).last(text.size());
  std::ranges::transform(added, added.begin(), [](char c) { return base::to_lower(c); });
}

bool is_list(const rules::Attribute& part) {
  return part.kind == AttributeKind::claim || part.kind == AttributeKind::query_keys;
}

template <typename Facts>
KeyStatus append_values(std::string& key, const rules::Attribute& part, Facts& facts) {
  const auto values = facts.key_values(part);
  if (is_list(part)) {
    // These are lists by nature, and the whole list is the key.
    append_bytes(key, static_cast<std::uint32_t>(values.size()));
    for (const std::string_view value : values) {
      append_text(key, value);
    }
  } else if (std::ranges::adjacent_find(values, std::not_equal_to()) != values.end()) {
    return KeyStatus::ambiguous;
  } else {
    append_text(key, values.empty() ? "" : std::string_view(values.front()));
  }
  return values.empty() ? KeyStatus::missing : KeyStatus::made;
}

// Spellings that meet the same conditions make the same key.
template <typename Facts>
KeyStatus append_part(std::string& key, const rules::Attribute& part, const http::Request& request,
                      Facts& facts, int ipv6_prefix) {
  switch (part.kind) {
    case AttributeKind::ip:
      append_bytes(key, request.client.client_network(ipv6_prefix));
      return KeyStatus::made;
    case AttributeKind::method: {
      const std::string_view method = request.head->method;
      append_ignoring_case(key, base::iequals(method, "HEAD") ? "GET" : method);
      return KeyStatus::made;
    }
    case AttributeKind::host:
      append_ignoring_case(key, request.host);
      return request.host.empty() ? KeyStatus::missing : KeyStatus::made;
    case AttributeKind::path:
      append_ignoring_case(key, request.path.substr(0, request.path.find_last_not_of('/') + 1));
      return KeyStatus::made;
    default:
      return append_values(key, part, facts);
  }
}

// Stands in for a request's facts.
struct TypedFacts {
  std::vector<std::string> key_values(const rules::Attribute& part) const {
    const std::string text(value);
    if (part.kind == AttributeKind::body) {
      return {rules::fold_key(text)};
    }
    if (part.kind == AttributeKind::asn) {
      return {rules::plain_asn(text).value_or(text)};
    }
    const auto json = is_list(part) && text.starts_with('[')
                          ? identity::Json::parse_object(R"({"list":)" + text + "}")
                          : std::nullopt;
    if (!json) {
      return text.empty() && is_list(part) ? std::vector<std::string>() : std::vector{text};
    }
    std::vector<std::string> items;
    for (const identity::Json& item : json->children.front().children) {
      items.push_back(item.text);
    }
    return items;
  }

  std::string_view value;
};

// An address, or the network that stands for an IPv6 client.
http::Address read_client(std::string_view text, int ipv6_prefix) {
  const auto range = http::AddressRange::parse(text);
  if (!range ||
      range->first.client_network(ipv6_prefix) != range->last.client_network(ipv6_prefix)) {
    throw base::Error("`ip` must be the address of one client, such as 192.0.2.7");
  }
  return range->first;
}

}  // namespace

KeyStatus make_key(std::span<const rules::Attribute> parts, const http::Request& request,
                   rules::Facts& facts, int ipv6_prefix, std::string& key) {
  key.clear();
  KeyStatus status = KeyStatus::made;
  for (const rules::Attribute& part : parts) {
    const KeyStatus found = append_part(key, part, request, facts, ipv6_prefix);
    if (found == KeyStatus::missing && (parts.size() == 1 || rules::is_identity(part))) {
      return KeyStatus::missing;
    }
    if (found == KeyStatus::ambiguous) {
      status = found;
    }
  }
  return status;
}

void append_typed_part(std::string& key, const rules::Attribute& part, std::string_view value,
                       int ipv6_prefix) {
  base::TextStore store;
  http::RequestHead head;
  head.method = value;
  http::Request request{.head = &head, .host = value};
  if (part.kind == AttributeKind::ip) {
    request.client = read_client(value, ipv6_prefix);
  } else if (part.kind == AttributeKind::path) {
    request.path = http::normalise_path(value, store).value_or(value);
  }
  const TypedFacts facts{value};
  append_part(key, part, request, facts, ipv6_prefix);
}

void make_client_key(const identity::User* user, const http::Request& request, int ipv6_prefix,
                     std::string& key) {
  key.assign(1, user != nullptr ? 'u' : 'a');
  if (user != nullptr) {
    key += user->id();
  } else {
    append_bytes(key, request.client.client_network(ipv6_prefix));
  }
}

}  // namespace penstock::engine
