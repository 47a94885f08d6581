#pragma once

#include <bitset>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "penstock/base/text_store.hpp"
#include "penstock/http/gateway.hpp"
#include "penstock/identity/authenticator.hpp"
#include "penstock/rules/condition.hpp"

namespace penstock::profile {
struct Locator;
}

namespace penstock::rules {

class BodyFields;

// Gives what a request's head does not hold, when a rule first asks for it.
class FactSource {
 public:
  // Null if the request is unauthenticated.
  virtual const identity::User* user() = 0;
  // Null if the body is not there. Asked only once the rest of a rule has matched.
  virtual const BodyFields* body() = 0;
  // Null if nothing is known of any address.
  virtual const profile::Locator* locator() { return nullptr; }

 protected:
  ~FactSource() = default;
};

// The attributes of one request, each computed when first asked for. Reused from request to
// request, so that it does not allocate.
class Facts {
 public:
  void reset(const http::Request& request, FactSource& source, base::TextStore& store);

  // Empty if the attribute is missing. The span lasts until the next call, the text as long as
  // the request.
  std::span<const std::string_view> values(const Attribute& attribute);
  // The same, as a limit's key has them: a body's are folded. Several that differ make no key.
  std::span<const std::string_view> key_values(const Attribute& attribute);

  const http::Request& request() const { return *request_; }
  // The path, with a final slash whether or not it was sent with one.
  std::string_view slashed_path();

 private:
  struct Pair {
    std::string_view name;
    std::string_view value;
  };

  struct Pairs {
    bool parsed = false;
    std::vector<Pair> items;
  };

  // What is known of the client's place and software, of those kinds that were asked for.
  struct Profile {
    std::bitset<64> known;
    std::vector<std::pair<AttributeKind, std::string_view>> values;
  };

  void collect(const Attribute& attribute);
  void collect_named(std::span<const Pair> pairs, std::string_view name);
  void collect_header(std::string_view name);
  void collect_user_agent();
  void collect_identity(const Attribute& attribute);
  void collect_profile(const Attribute& attribute);
  void learn_agent();
  void learn_location(const Attribute& attribute);
  std::span<const Pair> query();
  std::span<const Pair> cookies();

  const http::Request* request_ = nullptr;
  FactSource* source_ = nullptr;
  base::TextStore* store_ = nullptr;
  std::optional<const identity::User*> user_;
  // Each is empty until it has been asked for.
  std::string_view slashed_path_;
  std::string_view client_text_;
  std::string_view length_text_;
  Pairs query_;
  Pairs cookies_;
  Profile profile_;
  std::vector<std::string_view> values_;
};

}  // namespace penstock::rules
