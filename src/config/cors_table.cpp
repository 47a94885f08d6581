#include "cors_table.hpp"

#include <fmt/core.h>

#include "draft.hpp"
#include "penstock/base/text.hpp"
#include "penstock/http/authority.hpp"

namespace penstock::config {
namespace {

constexpr std::size_t max_origins = 1000;

// As a browser sends it. Apps in a web view have schemes of their own, such as `capacitor`.
std::string read_origin(const Value& value) {
  const std::string text = base::to_lower(value.text());
  const std::size_t scheme_size = text.find("://");
  const std::string scheme = text.substr(0, scheme_size);
  std::string rest = scheme_size == std::string::npos ? "" : text.substr(scheme_size + 3);
  const bool any_subdomain = rest.starts_with("*.");
  rest.erase(0, any_subdomain ? 2 : 0);
  const auto url = http::Url::parse((scheme == "https" ? "https://" : "http://") + rest);
  if (!url || url->target != "/" || !http::is_token(scheme) ||
      (scheme + rest).find('*') != std::string::npos) {
    value.reject("an origin, with a scheme and no path",
                 R"(write https://app.example.com, "https://*.example.com" or "*")");
  }
  return fmt::format("{}://{}{}", scheme, any_subdomain ? "*." : "", url->authority());
}

void read_origins(const Value& value, engine::Cors& cors) {
  if (value.items().size() > max_origins) {
    value.fail("`origins` has over 1,000 items", R"(join them as "https://*.example.com")");
  }
  value.for_each([&](const Value& item) {
    if (item.text() == "*") {
      cors.any_origin = true;
    } else {
      cors.origins.push_back(read_origin(item));
    }
  });
}

const Table<engine::Cors>& cors_table() {
  static const Table<engine::Cors> table(
      {"cors"},
      {
          {{"origins", shape::one_or_more(shape::text("origin")), "",
            "As in `https://app.example.com`, `https://*.example.com` or `*`.", Key::Use::required},
           read_origins},
          {{"preflight_limit", shape::text("rate"), "1200/1m",
            "How many preflights from these origins one address may send."},
           [](const Value& v, engine::Cors& cors) { cors.preflight_limit = read_rate(v); }},
      });
  return table;
}

}  // namespace

Shape cors_shape() {
  return shape::map(cors_table());
}

engine::Cors read_cors(const Value& value) {
  engine::Cors cors;
  cors_table().read(value, cors);
  return cors;
}

}  // namespace penstock::config
