#include "claims.hpp"

namespace penstock::identity {
namespace {

template <typename Visitor>
void visit_values(const Json& value, const Visitor& visit) {
  if (value.kind == Json::Kind::array) {
    for (const Json& element : value.children) {
      visit_values(element, visit);
    }
  } else if (value.kind != Json::Kind::null) {
    visit(value);
  }
}

// Looks for the whole name, then for a dotted path. A list gives each element, and null nothing.
template <typename Visitor>
void visit_claim(const Json& claims, std::string_view name, const Visitor& visit) {
  if (claims.kind == Json::Kind::array) {
    for (const Json& element : claims.children) {
      visit_claim(element, name, visit);
    }
    return;
  }
  // The longest name first, since a step of the path may itself be a URL with dots.
  for (auto end = name.size(); end != 0 && end != std::string_view::npos;
       end = name.rfind('.', end - 1)) {
    if (const Json* member = claims.find(name.substr(0, end))) {
      return end == name.size() ? visit_values(*member, visit)
                                : visit_claim(*member, name.substr(end + 1), visit);
    }
  }
}

}  // namespace

std::shared_ptr<const User> user_from_claims(Json claims, std::string_view id_claim) {
  std::vector<const Json*> ids;
  visit_claim(claims, id_claim, [&](const Json& value) { ids.push_back(&value); });
  // Some applications say `false` for nobody, and all their visitors must not become one user.
  if (ids.size() != 1 || ids.front()->text.empty() || ids.front()->kind == Json::Kind::boolean) {
    return nullptr;
  }
  std::string id = ids.front()->text;
  return std::make_shared<const User>(std::move(id), std::move(claims));
}

void User::claim_values(std::string_view name, std::vector<std::string_view>& values) const {
  visit_claim(claims_, name, [&](const Json& value) { values.emplace_back(value.text); });
}

}  // namespace penstock::identity
