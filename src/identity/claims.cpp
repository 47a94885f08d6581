#include "claims.hpp"

namespace penstock::identity {
namespace {

void append_value(const Json& value, std::vector<std::string_view>& values) {
  if (value.kind == Json::Kind::array) {
    for (const Json& element : value.children) {
      append_value(element, values);
    }
  } else if (value.kind != Json::Kind::null) {
    values.emplace_back(value.text);
  }
}

}  // namespace

void append_claim(const Json& claims, std::string_view name,
                  std::vector<std::string_view>& values) {
  if (claims.kind == Json::Kind::array) {
    for (const Json& element : claims.children) {
      append_claim(element, name, values);
    }
    return;
  }
  // The longest name first, since a step of the path may itself be a URL with dots.
  for (auto end = name.size(); end != 0 && end != std::string_view::npos;
       end = name.rfind('.', end - 1)) {
    if (const Json* member = claims.find(name.substr(0, end))) {
      return end == name.size() ? append_value(*member, values)
                                : append_claim(*member, name.substr(end + 1), values);
    }
  }
}

std::shared_ptr<const User> user_from_claims(Json claims, std::string_view id_claim) {
  std::vector<std::string_view> ids;
  append_claim(claims, id_claim, ids);
  if (ids.size() != 1 || ids.front().empty()) {
    return nullptr;
  }
  std::string id(ids.front());
  return std::make_shared<const User>(std::move(id), std::move(claims));
}

void User::claim_values(std::string_view name, std::vector<std::string_view>& values) const {
  append_claim(claims_, name, values);
}

}  // namespace penstock::identity
