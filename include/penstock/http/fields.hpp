#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace penstock::http {

// The fields that Penstock itself reads or writes.
enum class FieldId : std::uint8_t {
  other,
  accept,
  authorization,
  connection,
  content_length,
  cookie,
  date,
  expect,
  forwarded,
  host,
  keep_alive,
  proxy_authorization,
  proxy_connection,
  te,
  transfer_encoding,
  upgrade,
  user_agent,
  via,
  x_forwarded_for,
  x_forwarded_host,
  x_forwarded_port,
  x_forwarded_proto,
  x_real_ip,
  x_request_id,
  // One of the above with `_` for `-`, which CGI-style servers read as the real field.
  lookalike,
};

FieldId field_id(std::string_view name);

// Whether a CGI-style server would take two field names for the same one.
bool same_cgi_name(std::string_view a, std::string_view b);

bool is_token(std::string_view text);
// Whether text can be sent as a field's value: it has no control characters but tabs.
bool is_field_value(std::string_view text);
// Whether a comma-separated list has this item, ignoring case.
bool list_contains(std::string_view list, std::string_view item);

struct Field {
  std::string_view name;
  std::string_view value;
  FieldId id = FieldId::other;
};

struct OwnedField {
  std::string name;
  std::string value;
};

// Header or trailer fields in their order, as views into text that someone else owns.
class Fields {
 public:
  [[gnu::always_inline]] void add(const Field& field) {
    // Member by member: copying a struct that was just built stalls the CPU on its own stores.
    Field& added = fields_.emplace_back();
    added.name = {field.name.data(), field.name.size()};
    added.value = {field.value.data(), field.value.size()};
    added.id = field.id;
    ids_ |= bit(field.id);
  }
  void add(std::string_view name, std::string_view value) { add({name, value, field_id(name)}); }

  bool has(FieldId id) const { return (ids_ & bit(id)) != 0; }
  std::size_t count(FieldId id) const;
  // The first value.
  std::optional<std::string_view> find(FieldId id) const;
  std::optional<std::string_view> find(std::string_view name) const;
  // Whether any line of a comma-separated field has this item.
  bool lists(FieldId id, std::string_view item) const;

  template <typename Predicate>
  void remove_if(Predicate unwanted) {
    std::uint32_t kept = 0;
    std::erase_if(fields_, [&](const Field& field) {
      const bool goes = unwanted(field);
      kept |= goes ? 0 : bit(field.id);
      return goes;
    });
    ids_ = kept;
  }
  template <typename... Ids>
  void remove(Ids... ids) {
    const std::uint32_t unwanted = (bit(ids) | ...);
    if ((ids_ & unwanted) != 0) {
      remove_if([unwanted](const Field& field) { return (bit(field.id) & unwanted) != 0; });
    }
  }
  void clear() {
    fields_.clear();
    ids_ = 0;
  }

  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }
  std::size_t size() const { return fields_.size(); }
  bool empty() const { return fields_.empty(); }

 private:
  static constexpr std::uint32_t bit(FieldId id) { return 1U << static_cast<unsigned>(id); }

  std::vector<Field> fields_;
  std::uint32_t ids_ = 0;
};

}  // namespace penstock::http
