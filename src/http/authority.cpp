#include "penstock/http/authority.hpp"

#include <functional>

#include <fmt/core.h>

#include "penstock/base/text.hpp"
#include "penstock/http/address.hpp"
#include "penstock/http/target.hpp"

namespace penstock::http {
namespace {

// Narrower than RFC 3986, which allows escapes and punctuation that no DNS name has and that
// upstreams read in different ways.
constexpr base::ByteSet is_host_character([](char c) {
  return base::is_alphanumeric(c) || c == '.' || c == '-' || c == '_' || c == '~';
});

std::string bracketed(const std::string& host) {
  return host.find(':') == std::string::npos ? host : fmt::format("[{}]", host);
}

std::uint16_t default_port(bool secure) {
  return secure ? 443 : 80;
}

}  // namespace

std::optional<Authority> parse_authority(std::string_view text) {
  Authority authority;
  if (text.starts_with('[')) {
    const auto close = text.find(']');
    authority.host = text.substr(1, close - 1);
    if (close == std::string_view::npos || !Address::parse(authority.host)) {
      return std::nullopt;
    }
    text.remove_prefix(close + 1);
  } else {
    authority.host = {text.begin(),
                      std::find_if_not(text.begin(), text.end(), std::cref(is_host_character))};
    text.remove_prefix(authority.host.size());
  }
  if (text.empty() || text == ":") {
    return authority;
  }
  authority.port = base::parse_number<std::uint16_t>(text.substr(1));
  return text.front() == ':' && authority.port ? std::optional(authority) : std::nullopt;
}

std::string HostPort::to_string() const {
  return fmt::format("{}:{}", bracketed(host), port);
}

std::optional<Url> Url::parse(std::string_view text) {
  const bool visible =
      std::all_of(text.begin(), text.end(), [](char c) { return c > ' ' && c < 0x7f; });
  const auto target = visible ? split_target(text) : std::nullopt;
  const auto authority =
      target && target->authority ? parse_authority(*target->authority) : std::nullopt;
  if (!authority || authority->host.empty() || authority->port == 0) {
    return std::nullopt;
  }
  const bool secure = base::istarts_with(text, "https:");
  return Url{secure,
             {std::string(authority->host), authority->port.value_or(default_port(secure))},
             fmt::format("{}{}{}", target->path, target->query.empty() ? "" : "?", target->query)};
}

std::string Url::authority() const {
  return server.port == default_port(secure) ? bracketed(server.host) : server.to_string();
}

std::string Url::to_string() const {
  return fmt::format("{}://{}{}", secure ? "https" : "http", authority(),
                     target == "/" ? "" : target);
}

}  // namespace penstock::http
