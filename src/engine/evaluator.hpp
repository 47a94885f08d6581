#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "plan.hpp"
#include "replier.hpp"

namespace penstock::engine {

// Runs a request through the rules, up to the one that decides. One serves one thread.
//
// It changes nothing outside the transaction. So when a rule asks for what has not come yet, the
// run is dropped, and made again from the start once that is there.
class Evaluator final : private rules::FactSource {
 public:
  enum class Lack : std::uint8_t { nothing, body, user };

  // Stacks the limits that apply in the transaction, without asking them, and chooses its upstream.
  // Returns the refusal of any other rule.
  std::optional<Refusal> evaluate(Transaction& transaction, base::Moment now);
  // Unless it is `nothing`, the last run counts for nothing.
  Lack lack() const { return lack_; }
  // `bytes` are the whole body, or more than can be read.
  static void take_body(Transaction& transaction, std::string_view bytes);

  // Who asks for what, as the gate wants to know it.
  admission::Applicant describe(Transaction& transaction, base::Moment now);

  void set_shared_store(limit::SharedStore* store) { shared_store_ = store; }

 private:
  const identity::User* user() override;
  const profile::Locator* locator() override;
  const rules::BodyFields* body() override;

  const identity::User* authenticate(const identity::Caller& caller);
  bool is_blocked();
  std::optional<Refusal> follow_rules();
  std::optional<Refusal> choose_destination();
  bool is_stopped() const { return lack_ != Lack::nothing || body_refusal_; }
  bool lacks_keys_by(std::size_t position) const;
  bool is_stopped_at(std::size_t position) const {
    return is_stopped() || lacks_keys_by(position + 1);
  }
  std::optional<Outcome> apply(std::size_t position);
  std::optional<Outcome> stack_limit(std::size_t position);

  // A copy, so that requests take no lock.
  std::shared_ptr<const Blocked> blocked_;
  std::uint64_t blocks_version_ = 0;
  identity::Authenticator authenticator_;
  rules::Facts facts_;
  rules::Matcher matcher_;
  std::string key_;
  limit::SharedStore* shared_store_ = nullptr;

  Transaction* transaction_ = nullptr;
  base::Moment now_;
  Lack lack_ = Lack::nothing;
  // Set once a body that cannot be read is needed.
  std::optional<Refusal> body_refusal_;
  bool is_preflight_ = false;
  bool is_routing_ = false;
};

}  // namespace penstock::engine
