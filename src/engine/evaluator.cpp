#include "evaluator.hpp"

#include "cors.hpp"
#include "key.hpp"
#include "penstock/challenge/challenger.hpp"
#include "route.hpp"

namespace penstock::engine {
namespace {

using rules::Action;

constexpr http::Problem large_body{413, "The body is larger than the 16KiB that rules can read."};
constexpr http::Problem unreadable_body{400, "The body is not a well-formed form or JSON object."};
constexpr Refusal keys_missing{Outcome::shed,
                               {503, "The keys that verify tokens have not been fetched yet."},
                               nullptr,
                               std::chrono::seconds(1)};

http::Problem problem_for(Outcome outcome) {
  switch (outcome) {
    case Outcome::denied:
      return {403, "This request is not allowed."};
    case Outcome::redirected:
      return {302, "This is served elsewhere."};
    case Outcome::challenged:
      return {403, "Open this address in a browser, which has to pass a check."};
    default:
      return {400, "A header, cookie, parameter or field is repeated with different values."};
  }
}

const RulePlan& plan_of_blocks() {
  static const rules::Rule rule{.name = std::string(Blocks::rule_name), .action = Action::deny};
  static const RulePlan plan{&rule, RuleWording(rule, {})};
  return plan;
}

bool has_dry_run(const Record& record, const rules::Rule& rule) {
  return !record.dry_runs.empty() && record.dry_runs.back().rule == rule.name;
}

}  // namespace

admission::Applicant Evaluator::describe(Transaction& transaction, base::Moment now) {
  transaction_ = &transaction;
  now_ = now;
  const Settings& settings = transaction.policy_->settings();
  const base::KeyedHash& hash = transaction.policy_->counters().hash();
  const http::Request& request = transaction.record_.request;
  const bool may_have_user = settings.identity.has_source() || transaction.assumed_user_;
  // An overloaded application is not asked who its callers are.
  make_client_key(may_have_user ? authenticate({}) : nullptr, request, settings.ipv6_prefix, key_);
  const std::uint64_t client = hash(key_);
  name_route(request.head->method, request.path, key_);
  return {client, hash(key_), transaction.importance_.value_or(admission::Importance::normal),
          transaction.waker_};
}

const identity::User* Evaluator::user() {
  if (is_stopped()) {
    return nullptr;
  }
  const identity::User* found = authenticate({&transaction_->inquiry_, transaction_->waker_,
                                              transaction_->policy_->settings().ipv6_prefix});
  lack_ = transaction_->asked_for_user_ ? Lack::nothing : Lack::user;
  return found;
}

const identity::User* Evaluator::authenticate(const identity::Caller& caller) {
  identity::Authentication& authentication = transaction_->authentication_;
  if (transaction_->asked_for_user_) {
    return authentication.user.get();
  }
  Record& record = transaction_->record_;
  authentication = transaction_->assumed_user_
                       ? identity::Authentication{.user = transaction_->assumed_user_}
                       : authenticator_.authenticate(transaction_->policy_->settings().identity,
                                                     record.request, now_, caller);
  if (!authentication.pending_until) {
    transaction_->asked_for_user_ = true;
    transaction_->inquiry_.reset();
    record.user_id = authentication.user ? authentication.user->id() : std::string_view();
    record.auth_failure = authentication.failure;
  }
  return authentication.user.get();
}

void Evaluator::take_body(Transaction& transaction, std::string_view bytes) {
  Transaction::Body& body = transaction.body_;
  body.fields = rules::BodyFields::parse(transaction.head_->fields, bytes);
  if (!body.fields) {
    body.problem = bytes.size() > rules::BodyFields::max_size ? large_body : unreadable_body;
  }
}

const rules::BodyFields* Evaluator::body() {
  Transaction::Body& body = transaction_->body_;
  const http::RequestHead& head = *transaction_->head_;
  if (!head.has_body && !body.fields) {
    take_body(*transaction_, {});
  } else if (head.content_length > rules::BodyFields::max_size) {
    body.problem = large_body;
  }
  if (body.fields || is_stopped()) {
    return body.fields ? &*body.fields : nullptr;
  }
  const RulePlan* asker =
      is_routing_ ? nullptr : &transaction_->policy_->plan().rules[matcher_.position()];
  if (!body.problem) {
    lack_ = Lack::body;
  } else if (asker == nullptr || !asker->rule->dry_run) {
    body_refusal_ = {Outcome::invalid, *body.problem, asker};
  } else if (!has_dry_run(transaction_->record_, *asker->rule)) {
    transaction_->record_.dry_runs.push_back({asker->rule->name, Outcome::invalid});
  }
  return nullptr;
}

const profile::Locator* Evaluator::locator() {
  const profile::Locator* assumed = transaction_->assumed_location_;
  return assumed != nullptr ? assumed : &transaction_->policy_->settings().geoip;
}

std::optional<Refusal> Evaluator::evaluate(Transaction& transaction, base::Moment now) {
  transaction_ = &transaction;
  now_ = now;
  lack_ = Lack::nothing;
  body_refusal_.reset();
  const std::optional<Cors>& cors = transaction.policy_->settings().cors;
  is_preflight_ = cors && is_allowed_preflight(*cors, *transaction.head_);
  facts_.reset(transaction.record_.request, *this, transaction.store_);
  if (is_blocked()) {
    return Refusal{Outcome::denied, {403, "This client is blocked."}, &plan_of_blocks()};
  }
  if (auto refusal = follow_rules(); refusal || is_stopped()) {
    return refusal;
  }
  return choose_destination();
}

bool Evaluator::is_blocked() {
  const Blocks& blocks = transaction_->policy_->counters().blocks();
  if (const std::uint64_t version = blocks.version(); version != blocks_version_) {
    blocks_version_ = version;
    blocked_ = blocks.blocked();
  }
  if (!blocked_ || blocked_->addresses.contains(transaction_->record_.request.client)) {
    return blocked_ != nullptr;
  }
  const identity::User* found = blocked_->users.empty() ? nullptr : user();
  return found != nullptr && blocked_->users.contains(found->id());
}

std::optional<Refusal> Evaluator::follow_rules() {
  const Plan& plan = transaction_->policy_->plan();
  Record& record = transaction_->record_;
  is_routing_ = false;
  matcher_.start(plan.rule_set, facts_);
  while (const auto position = matcher_.next()) {
    const RulePlan& planned = plan.rules[*position];
    const rules::Rule& rule = *planned.rule;
    // Its conditions may ask for the user or the body, and so may its key.
    if (is_stopped_at(*position)) {
      break;
    }
    const std::optional<Outcome> outcome = apply(*position);
    if (is_stopped_at(*position)) {
      break;
    }
    if (!outcome || has_dry_run(record, rule)) {
      continue;
    }
    if (rule.dry_run) {
      record.dry_runs.push_back({rule.name, *outcome});
      continue;
    }
    if (*outcome != Outcome::passed) {
      return Refusal{*outcome, problem_for(*outcome), &planned};
    }
    record.rule = rule.name;
    if (!transaction_->importance_) {
      transaction_->importance_ = rule.importance;
    }
    is_preflight_ = is_preflight_ && rule.action != Action::bypass;
    if (!rule.continues) {
      return std::nullopt;
    }
  }
  if (is_stopped()) {
    return body_refusal_;
  }
  return lacks_keys_by(plan.rule_set.rules().size()) ? std::optional(keys_missing) : std::nullopt;
}

std::optional<Refusal> Evaluator::choose_destination() {
  const Plan& plan = transaction_->policy_->plan();
  if (is_preflight_) {
    stack_limit(plan.rules.size() - 1);
    transaction_->record_.rule = Cors::limit_name;
  }
  transaction_->destination_ = nullptr;
  transaction_->gate_ = &transaction_->policy_->counters().gate();
  if (plan.routing) {
    is_routing_ = true;
    matcher_.start(*plan.routing, facts_);
    if (const auto position = matcher_.next()) {
      transaction_->destination_ = &plan.destinations[*position];
      transaction_->gate_ = transaction_->destination_->gate.get();
    }
  }
  if (plan.forwards_by_identity) {
    if (transaction_->policy_->settings().identity.forward_as) {
      user();
    }
    if (transaction_->authentication_.keys_missing) {
      return keys_missing;
    }
  }
  return body_refusal_;
}

// Whether a token that cannot be verified yet may have swayed a rule before this position.
bool Evaluator::lacks_keys_by(std::size_t position) const {
  return transaction_->authentication_.keys_missing &&
         transaction_->policy_->plan().first_identity_rule < position;
}

// What a matching rule does, where a limit is stacked and passes for now. Nothing if it is skipped.
std::optional<Outcome> Evaluator::apply(std::size_t position) {
  const Policy& policy = *transaction_->policy_;
  const rules::Rule& rule = *policy.plan().rules[position].rule;
  switch (rule.action) {
    case Action::rate_limit:
      return stack_limit(position);
    case Action::deny:
      return Outcome::denied;
    case Action::bypass:
      return Outcome::passed;
    case Action::redirect:
      return Outcome::redirected;
    case Action::challenge:
      break;
  }
  // A preflight never has cookies, so it could not show a clearance.
  if (is_preflight_ ||
      policy.plan().challenger->cleared({transaction_->record_.request, rule.challenge,
                                         policy.settings().ipv6_prefix, now_.wall()})) {
    return std::nullopt;
  }
  return Outcome::challenged;
}

std::optional<Outcome> Evaluator::stack_limit(std::size_t position) {
  const Policy& policy = *transaction_->policy_;
  const RulePlan& planned = policy.plan().rules[position];
  const rules::Rule& rule = *planned.rule;
  const Record& record = transaction_->record_;
  const KeyStatus status =
      make_key(rule.limit_by, record.request, facts_, policy.settings().ipv6_prefix, key_);
  if (status != KeyStatus::made || has_dry_run(record, rule)) {
    return status == KeyStatus::ambiguous ? std::optional(Outcome::invalid) : std::nullopt;
  }
  if (!is_preflight_ || &rule == &policy.plan().preflight_rule) {
    const limit::Demand demand{.table = planned.table.get(),
                               .quota = planned.quota.get(),
                               .key = policy.counters().hash()(key_),
                               .cost = rule.cost.amount,
                               .binding = !rule.dry_run,
                               .provisional = rule.is_charged_by_answer(),
                               .id = position};
    if (shared_store_ != nullptr && rule.scope == rules::Scope::shared) {
      transaction_->stack_.add(demand, *shared_store_, planned.shared_name, key_);
    } else {
      transaction_->stack_.add(demand);
    }
  }
  return Outcome::passed;
}

}  // namespace penstock::engine
