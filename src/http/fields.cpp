#include "penstock/http/fields.hpp"

#include <array>
#include <functional>

#include "penstock/base/text.hpp"

namespace penstock::http {
namespace {

struct KnownField {
  std::string_view name;
  FieldId id;
};

constexpr std::array known_fields{
    KnownField{"Accept", FieldId::accept},
    KnownField{"Authorization", FieldId::authorization},
    KnownField{"Connection", FieldId::connection},
    KnownField{"Content-Length", FieldId::content_length},
    KnownField{"Cookie", FieldId::cookie},
    KnownField{"Date", FieldId::date},
    KnownField{"Expect", FieldId::expect},
    KnownField{"Forwarded", FieldId::forwarded},
    KnownField{"Host", FieldId::host},
    KnownField{"Keep-Alive", FieldId::keep_alive},
    KnownField{"Proxy-Authorization", FieldId::proxy_authorization},
    KnownField{"Proxy-Connection", FieldId::proxy_connection},
    KnownField{"TE", FieldId::te},
    KnownField{"Transfer-Encoding", FieldId::transfer_encoding},
    KnownField{"Upgrade", FieldId::upgrade},
    KnownField{"User-Agent", FieldId::user_agent},
    KnownField{"Via", FieldId::via},
    KnownField{"X-Forwarded-For", FieldId::x_forwarded_for},
    KnownField{"X-Forwarded-Host", FieldId::x_forwarded_host},
    KnownField{"X-Forwarded-Port", FieldId::x_forwarded_port},
    KnownField{"X-Forwarded-Proto", FieldId::x_forwarded_proto},
    KnownField{"X-Real-IP", FieldId::x_real_ip},
    KnownField{"X-Request-Id", FieldId::x_request_id},
};

// Every field of every message is looked up, so the table is a perfect hash.
constexpr std::size_t slot_count = 128;

constexpr std::size_t slot_of(std::string_view name) {
  const std::size_t first = name.front() & 0x1f;
  const std::size_t before_last = name[name.size() - 2] & 0x1f;
  return (name.size() + first + before_last * 8) % slot_count;
}

constexpr auto slots = [] {
  std::array<KnownField, slot_count> table{};
  for (const KnownField& field : known_fields) {
    table[slot_of(field.name)] = field;
  }
  return table;
}();

static_assert(std::all_of(known_fields.begin(), known_fields.end(),
                          [](const KnownField& f) { return slots[slot_of(f.name)].id == f.id; }),
              "two known fields share a slot: change the multipliers in slot_of");

}  // namespace

FieldId field_id(std::string_view name) {
  if (name.size() < 2) {
    return FieldId::other;
  }
  const KnownField& candidate = slots[slot_of(name)];
  if (name.size() != candidate.name.size()) {
    return FieldId::other;
  }
  if (name == candidate.name || base::iequals(name, candidate.name)) {
    return candidate.id;
  }
  return same_cgi_name(name, candidate.name) ? FieldId::lookalike : FieldId::other;
}

bool same_cgi_name(std::string_view a, std::string_view b) {
  // PHP turns a dot into an underscore too, and lighttpd every sign.
  const auto fold = [](char c) { return base::is_alphanumeric(c) ? base::to_lower(c) : '-'; };
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [&](char x, char y) { return fold(x) == fold(y); });
}

bool is_token(std::string_view text) {
  static constexpr base::ByteSet is_token_character([](char c) {
    return base::is_alphanumeric(c) ||
           std::string_view("!#$%&'*+-.^_`|~").find(c) != std::string_view::npos;
  });
  return !text.empty() && std::all_of(text.begin(), text.end(), std::cref(is_token_character));
}

bool is_field_value(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) {
    return c == '\t' || (static_cast<unsigned char>(c) >= 0x20 && c != 0x7f);
  });
}

bool list_contains(std::string_view list, std::string_view item) {
  while (!list.empty()) {
    if (base::iequals(base::trim(base::take_until(list, ',')), item)) {
      return true;
    }
  }
  return false;
}

std::size_t Fields::count(FieldId id) const {
  return has(id) ? std::count_if(begin(), end(), [id](const Field& f) { return f.id == id; }) : 0;
}

std::optional<std::string_view> Fields::find(FieldId id) const {
  if (!has(id)) {
    return std::nullopt;
  }
  return std::find_if(begin(), end(), [id](const Field& f) { return f.id == id; })->value;
}

std::optional<std::string_view> Fields::find(std::string_view name) const {
  const auto field =
      std::find_if(begin(), end(), [name](const Field& f) { return base::iequals(f.name, name); });
  return field == end() ? std::nullopt : std::optional(field->value);
}

bool Fields::lists(FieldId id, std::string_view item) const {
  return has(id) && std::any_of(begin(), end(), [&](const Field& field) {
           return field.id == id && list_contains(field.value, item);
         });
}

}  // namespace penstock::http
