#include "addresses.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "list_file.hpp"
#include "penstock/base/text.hpp"
#include "table.hpp"

namespace penstock::config {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view range_advice =
    "write one such as 192.0.2.7, 10.0.0.0/8 or 2001:db8::/32";

using Ranges = std::vector<http::AddressRange>;

void read_range_file(const Value& value, Ranges& ranges) {
  bool is_empty = true;
  read_list_file(value, Entries::words, [&](std::string_view entry) {
    is_empty = false;
    const auto range = http::AddressRange::parse(entry);
    if (range) {
      ranges.push_back(*range);
    }
    return range ? std::nullopt
                 : std::optional(
                       Advice{"this is not an address or a range", std::string(range_advice)});
  });
  if (is_empty) {
    value.warn(fmt::format("{} has no addresses, so it names no proxy", value.shown()),
               "write one address or range a line");
  }
}

const Table<Ranges>& range_file_table() {
  static const Table<Ranges> table(
      {"range_file"}, {{{"file", shape::text("path"), "",
                         "A list file of addresses and CIDR ranges.", Key::Use::required},
                        read_range_file}});
  return table;
}

void add_ranges(const Value& item, Ranges& ranges) {
  if (item.is_map()) {
    range_file_table().read(item, ranges);
    return;
  }
  const std::string text = item.text();
  if (base::iequals(text, "private")) {
    ranges.insert(ranges.end(), http::private_ranges().begin(), http::private_ranges().end());
  } else if (const auto range = http::AddressRange::parse(text)) {
    ranges.push_back(*range);
  } else {
    item.reject("an address, a range, `private` or {file: PATH}",
                text.find_first_of(", ") != npos ? "write several as a list, as in [a, b]"
                                                 : std::string(range_advice));
  }
}

}  // namespace

Shape endpoint_shape() {
  return shape::either(
      {shape::text("address", R"(^\s*(\S*:)?[0-9]+\s*$)"), shape::integer(0, 65535)});
}

http::HostPort read_endpoint(const Value& value, std::string_view usual_host) {
  const std::string text = value.text();
  if (const auto port = base::parse_number<std::uint16_t>(text)) {
    return {std::string(usual_host), *port};
  }
  const auto authority = http::parse_authority(text);
  if (!authority || !authority->port) {
    value.reject("a host and a port from 0 to 65535",
                 text.find("://") != npos
                     ? "leave out the scheme, as in 127.0.0.1:8080"
                     : "write 127.0.0.1:8080, \"[::1]:8080\", or :8080 for all interfaces");
  }
  return {std::string(authority->host), *authority->port};
}

Shape url_shape() {
  return shape::text("URL", R"(^\s*[hH][tT][tT][pP][sS]?://)");
}

http::Url read_url(const Value& value, std::string_view usual_scheme) {
  const std::string text = value.text();
  if (auto url = http::Url::parse(text)) {
    return std::move(*url);
  }
  if (text.find('@') != npos) {
    value.fail(fmt::format("{} cannot hold a user name or a password", value.name()),
               "remove the part before the `@`");
  }
  if (text.find("://") != npos) {
    value.reject("an http or https URL", fmt::format("write {}://HOST:PORT", usual_scheme));
  }
  const bool is_port = base::parse_number<std::uint16_t>(text).has_value();
  const std::string_view host = is_port ? "127.0.0.1:" : text.starts_with(':') ? "127.0.0.1" : "";
  const std::string meant = fmt::format("{}://{}{}", usual_scheme, host, text);
  value.reject("a URL with a scheme",
               value.is_private() || !http::Url::parse(meant) || text.find('?') != npos
                   ? fmt::format("write {}://HOST:PORT", usual_scheme)
                   : fmt::format("did you mean `{}`?", meant));
}

Shape range_shape() {
  return shape::either({shape::text("range", R"(^\s*[0-9a-fA-F]*[.:][0-9a-fA-F.:]*(/[0-9]+)?\s*$)"),
                        shape::choice({"private"}), shape::map(range_file_table())});
}

http::AddressSet read_ranges(const Value& value) {
  Ranges ranges;
  value.for_each([&](const Value& item) { add_ranges(item, ranges); });
  return http::AddressSet(std::move(ranges));
}

bool has_everyone(const http::AddressSet& set) {
  // Two far-apart addresses of a family stand for all of it, however the ranges are split.
  const auto has = [&](std::string_view text) {
    const auto address = http::Address::parse(text);
    return address && set.contains(*address);
  };
  return (has("1.0.0.0") && has("223.255.255.255")) || (has("2000::") && has("3fff:ffff::"));
}

}  // namespace penstock::config
