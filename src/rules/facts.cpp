#include "penstock/rules/facts.hpp"

#include <utility>

#include "penstock/base/text.hpp"
#include "penstock/http/cookies.hpp"
#include "penstock/http/target.hpp"
#include "penstock/profile/agent.hpp"
#include "penstock/rules/body.hpp"
#include "penstock/rules/vocabulary.hpp"

namespace penstock::rules {
namespace {

std::size_t bit_of(AttributeKind kind) {
  return static_cast<std::size_t>(kind);
}

}  // namespace

void Facts::reset(const http::Request& request, FactSource& source, base::TextStore& store) {
  request_ = &request;
  source_ = &source;
  store_ = &store;
  user_.reset();
  slashed_path_ = client_text_ = length_text_ = {};
  query_.parsed = cookies_.parsed = false;
  profile_.known.reset();
}

std::span<const std::string_view> Facts::values(const Attribute& attribute) {
  values_.clear();
  collect(attribute);
  return values_;
}

std::span<const std::string_view> Facts::key_values(const Attribute& attribute) {
  if (attribute.kind == AttributeKind::state) {
    // Its name says no more than its code.
    const auto both = values(attribute);
    return both.first(std::min<std::size_t>(both.size(), 1));
  }
  if (attribute.kind != AttributeKind::body) {
    return values(attribute);
  }
  values_.clear();
  if (const BodyFields* body = source_->body()) {
    for (const std::string& key : body->keys(attribute.name, request_->query)) {
      values_.push_back(store_->keep(key));
    }
  }
  return values_;
}

std::string_view Facts::slashed_path() {
  if (slashed_path_.empty()) {
    const std::string_view path = request_->path;
    slashed_path_ = path.ends_with('/') ? path : store_->keep({path, "/"});
  }
  return slashed_path_;
}

void Facts::collect(const Attribute& attribute) {
  switch (attribute.kind) {
    case AttributeKind::method:
      return values_.push_back(request_->head->method);
    case AttributeKind::scheme:
      return values_.push_back(request_->scheme);
    case AttributeKind::host:
      if (!request_->host.empty()) {
        values_.push_back(request_->host);
      }
      return;
    case AttributeKind::path:
      return values_.push_back(request_->path);
    case AttributeKind::content_length:
      if (const auto length = request_->head->content_length) {
        if (length_text_.empty()) {
          length_text_ = store_->keep(std::to_string(*length));
        }
        values_.push_back(length_text_);
      }
      return;
    case AttributeKind::header:
      return collect_header(attribute.name);
    case AttributeKind::query:
      return collect_named(query(), attribute.name);
    case AttributeKind::query_keys:
      for (const Pair& pair : query()) {
        values_.push_back(pair.name);
      }
      return;
    case AttributeKind::cookie:
      return collect_named(cookies(), attribute.name);
    case AttributeKind::ip:
      if (client_text_.empty()) {
        http::Address::Text text;
        client_text_ = store_->keep(request_->client.format(text));
      }
      return values_.push_back(client_text_);
    case AttributeKind::user_id:
    case AttributeKind::claim:
      return collect_identity(attribute);
    case AttributeKind::user_agent:
      return collect_user_agent();
    case AttributeKind::body:
      if (const BodyFields* body = source_->body()) {
        body->values(attribute.name, values_);
      }
      return;
    default:
      return collect_profile(attribute);
  }
}

void Facts::collect_named(std::span<const Pair> pairs, std::string_view name) {
  for (const Pair& pair : pairs) {
    if (pair.name == name) {
      values_.push_back(pair.value);
    }
  }
}

void Facts::collect_header(std::string_view name) {
  for (const http::Field& field : request_->head->fields) {
    // CGI-style upstreams read `X_Api_Key` as `X-Api-Key`, so rules must too.
    if (http::same_cgi_name(field.name, name)) {
      values_.push_back(field.value);
    }
  }
}

void Facts::collect_user_agent() {
  for (const http::Field& field : request_->head->fields) {
    if (field.id == http::FieldId::user_agent) {
      values_.push_back(field.value);
    }
  }
  if (values_.empty()) {
    values_.emplace_back("");
  }
}

void Facts::collect_identity(const Attribute& attribute) {
  if (!user_) {
    user_ = source_->user();
  }
  const identity::User* user = *user_;
  if (user == nullptr) {
    return;
  }
  if (attribute.kind == AttributeKind::user_id) {
    values_.push_back(user->id());
  } else {
    user->claim_values(attribute.name, values_);
  }
}

void Facts::collect_profile(const Attribute& attribute) {
  if (profile_.known.none()) {
    profile_.values.clear();
  }
  if (!profile_.known[bit_of(attribute.kind)]) {
    is_from_agent(attribute) ? learn_agent() : learn_location(attribute);
    values_.clear();
  }
  for (const auto& [kind, value] : profile_.values) {
    if (kind == attribute.kind) {
      values_.push_back(value);
    }
  }
}

void Facts::learn_agent() {
  collect_user_agent();
  // Of repeated fields an upstream reads the first or the last, and each takes time.
  if (values_.size() > 2) {
    values_.erase(values_.begin() + 1, values_.end() - 1);
  }
  const auto learn = [this](AttributeKind kind, std::string_view value) {
    profile_.known.set(bit_of(kind));
    if (!value.empty()) {
      profile_.values.emplace_back(kind, store_->keep(value));
    }
  };
  for (const std::string_view text : values_) {
    const profile::Agent& agent = profile::identify_agent(text);
    learn(AttributeKind::browser, agent.browser.name);
    learn(AttributeKind::browser_version, agent.browser.version);
    learn(AttributeKind::os, agent.os.name);
    learn(AttributeKind::os_version, agent.os.version);
  }
}

void Facts::learn_location(const Attribute& attribute) {
  profile_.known.set(bit_of(attribute.kind));
  const profile::Locator* locator = source_->locator();
  if (const auto trait = trait_of(attribute); trait && locator != nullptr) {
    locator->find(*trait, request_->client, *store_, values_);
  }
  for (const std::string_view value : values_) {
    profile_.values.emplace_back(attribute.kind, value);
  }
}

std::span<const Facts::Pair> Facts::query() {
  if (!std::exchange(query_.parsed, true)) {
    query_.items.clear();
    for (std::string_view rest = request_->query; !rest.empty();) {
      if (std::string_view part = base::take_until(rest, '&'); !part.empty()) {
        const std::string_view name = base::take_until(part, '=');
        query_.items.push_back(
            {http::decode_query_part(name, *store_), http::decode_query_part(part, *store_)});
      }
    }
  }
  return query_.items;
}

std::span<const Facts::Pair> Facts::cookies() {
  if (!std::exchange(cookies_.parsed, true)) {
    cookies_.items.clear();
    http::for_each_cookie(request_->head->fields,
                          [this](std::string_view name, std::string_view value) {
                            cookies_.items.push_back({name, value});
                          });
  }
  return cookies_.items;
}

}  // namespace penstock::rules
