#include "replier.hpp"

#include <algorithm>

#include "cors.hpp"
#include "grpc.hpp"
#include "penstock/base/text.hpp"
#include "penstock/challenge/challenger.hpp"
#include "penstock/http/target.hpp"
#include "plan.hpp"

namespace penstock::engine {
namespace {

using std::chrono::ceil;
using std::chrono::seconds;

constexpr std::string_view limit_field = "X-RateLimit-Limit";
constexpr std::string_view remaining_field = "X-RateLimit-Remaining";
constexpr std::string_view reset_field = "X-RateLimit-Reset";
constexpr std::string_view ietf_field = "RateLimit";
constexpr std::string_view ietf_policy_field = "RateLimit-Policy";

// The `q` among the parameters of a media range.
double weight_of(std::string_view parameters) {
  while (!parameters.empty()) {
    const std::string_view parameter = base::trim(base::take_until(parameters, ';'));
    if (base::istarts_with(parameter, "q=")) {
      return base::parse_number<double>(parameter.substr(2)).value_or(0);
    }
  }
  return 1;
}

bool covers_json(std::string_view range) {
  return range == "*/*" || base::iequals(range, "application/json") ||
         base::iequals(range, "application/problem+json") || base::iequals(range, "application/*");
}

// Of HTML and JSON, the heavier wins, and then the first.
bool prefers_html(const http::Fields& fields) {
  std::string_view accept = fields.find(http::FieldId::accept).value_or(std::string_view());
  if (accept.starts_with("text/html,")) {
    return true;
  }
  bool html = false;
  for (double best = 0; best < 1 && !accept.empty();) {
    std::string_view item = base::take_until(accept, ',');
    const std::string_view range = base::trim(base::take_until(item, ';'));
    const bool is_html = base::iequals(range, "text/html");
    const double weight = is_html || covers_json(range) ? weight_of(item) : 0;
    if (weight > best) {
      best = weight;
      html = is_html;
    }
  }
  return html;
}

bool is_sent_as(std::string_view name, QuotaHeaders headers) {
  const auto is = [name](auto... names) { return (base::iequals(name, names) || ...); };
  return (headers.x_ratelimit && is(limit_field, remaining_field, reset_field)) ||
         (headers.ietf && is(ietf_field, ietf_policy_field));
}

// Null unless the reply is one that a rule is there to give.
const rules::Rule* author_of(const Refusal& refusal) {
  return refusal.rule != nullptr && refusal.outcome != Outcome::invalid ? refusal.rule->rule
                                                                        : nullptr;
}

void replace_fields(http::Fields& fields, std::span<const http::OwnedField> wanted) {
  fields.remove_if([wanted](const http::Field& field) {
    return std::ranges::any_of(
        wanted, [&](const auto& each) { return base::iequals(each.name, field.name); });
  });
  for (const http::OwnedField& field : wanted) {
    fields.add(field.name, field.value);
  }
}

}  // namespace

Reply Replier::refuse(Transaction& transaction, const Refusal& refusal, base::Moment now) {
  Record& record = transaction.record_;
  enter_in_record(record, refusal);
  const http::RequestHead& request = *record.request.head;
  http::ResponseHead& head = transaction.reply_head_;
  head.fields.clear();
  head.fields.add({"Cache-Control", "no-store"});
  if (refusal.rule != nullptr) {
    head.fields.add({"Penstock-Rule", refusal.rule->wording.field});
  }
  std::string_view retry_after;
  if (record.retry_after > seconds::zero()) {
    retry_after = transaction.store_.keep_number(record.retry_after.count());
    head.fields.add({"Retry-After", retry_after});
  }
  add_quota_fields(transaction, head.fields, now);
  if (const std::optional<Cors>& cors = transaction.policy_->settings().cors) {
    add_cors_fields(*cors, request, head.fields);
  }

  const std::string_view body = write_content(transaction, refusal, retry_after, now);
  head.content_length = body.size();
  head.has_body = !body.empty() && request.method != "HEAD";
  return {&head, head.has_body ? body : std::string_view()};
}

void Replier::enter_in_record(Record& record, const Refusal& refusal) {
  record.outcome = refusal.outcome;
  record.retry_after = refusal.retry_after + jitter(refusal);
  record.status = refusal.problem.status;
  if (refusal.rule != nullptr) {
    record.rule = refusal.rule->rule->name;
  }
  if (const rules::Rule* author = author_of(refusal)) {
    record.status = author->response.status.value_or(record.status);
  } else {
    record.error = refusal.problem.detail;
  }
}

std::string_view Replier::write_content(Transaction& transaction, const Refusal& refusal,
                                        std::string_view retry_after, base::Moment now) {
  Record& record = transaction.record_;
  const http::RequestHead& request = *record.request.head;
  http::ResponseHead& head = transaction.reply_head_;
  if (const auto type = grpc_media_type(request)) {
    head.status = 200;
    head.reason = "OK";
    head.fields.add({"Content-Type", *type});
    add_grpc_status(record, refusal.problem.detail, head.fields, transaction.store_);
    return {};
  }
  const rules::Rule* author = author_of(refusal);
  if (refusal.outcome == Outcome::challenged && request.method == "GET" &&
      prefers_html(request.fields)) {
    const Policy& policy = *transaction.policy_;
    policy.plan().challenger->answer(
        {record.request, author->challenge, policy.settings().ipv6_prefix, now.wall()}, head,
        transaction.reply_body_, transaction.store_);
    record.status = head.status;
    return transaction.reply_body_;
  }
  if (refusal.outcome == Outcome::redirected) {
    redirect(transaction, author->redirect);
  }
  const std::string_view body = write_problem(transaction, refusal, retry_after);
  if (author != nullptr && !author->response.headers.empty()) {
    replace_fields(head.fields, author->response.headers);
  }
  return body;
}

std::string_view Replier::write_problem(Transaction& transaction, const Refusal& refusal,
                                        std::string_view retry_after) {
  const Record& record = transaction.record_;
  ProblemWording& wording = wordings_[static_cast<std::size_t>(refusal.outcome)];
  wording.set({record.status, refusal.problem.detail});
  http::ResponseHead& head = transaction.reply_head_;
  head.status = record.status;
  head.reason = wording.reason();
  if (const rules::Rule* author = author_of(refusal); author != nullptr && author->response.body) {
    return *author->response.body;
  }
  if (refusal.outcome == Outcome::redirected) {
    return {};
  }
  const RuleWording* rule = refusal.rule != nullptr ? &refusal.rule->wording : nullptr;
  if (prefers_html(record.request.head->fields)) {
    head.fields.add({"Content-Type", "text/html; charset=utf-8"});
    return wording.body(ProblemWording::Format::html, rule, retry_after);
  }
  head.fields.add({"Content-Type", "application/problem+json"});
  return wording.body(ProblemWording::Format::json, rule, retry_after);
}

// What a client sent comes only after a slash that follows the configured host or path, so it can
// name no other host.
void Replier::redirect(Transaction& transaction, const rules::Redirect& redirect) {
  const http::Request& request = transaction.record_.request;
  std::string& location = transaction.reply_body_;
  location = redirect.location;
  if (redirect.keeps_path) {
    http::append_as_uri(location, request.sent_path.starts_with('/') ? request.sent_path : "/");
    location += request.query.empty() ? "" : "?";
    http::append_as_uri(location, request.query);
  }
  transaction.record_.location = location;
  transaction.reply_head_.fields.add({"Location", location});
}

seconds Replier::jitter(const Refusal& refusal) {
  const seconds most =
      refusal.outcome == Outcome::limited ? refusal.rule->rule->retry_jitter : seconds(0);
  // The standard's distributions differ between libraries, and a seed must repeat on all of them.
  return most == seconds(0) ? most : seconds(random_() % (most.count() + 1));
}

void Replier::replace_quota_fields(Transaction& transaction, http::Fields& fields,
                                   base::Moment now) {
  if (transaction.tightest_ == nullptr) {
    return;
  }
  const QuotaHeaders headers = transaction.policy_->settings().quota_headers;
  fields.remove_if([headers](const http::Field& field) { return is_sent_as(field.name, headers); });
  add_quota_fields(transaction, fields, now);
  if (const std::optional<Cors>& cors = transaction.policy_->settings().cors) {
    expose_quota_fields(*cors, *transaction.head_, fields);
  }
}

void Replier::add_quota_fields(Transaction& transaction, http::Fields& fields, base::Moment now) {
  const Record& record = transaction.record_;
  if (transaction.tightest_ == nullptr) {
    return;
  }
  const QuotaHeaders headers = transaction.policy_->settings().quota_headers;
  const RuleWording& rule = transaction.policy_->plan().rules[transaction.tightest_->id].wording;
  const base::Instant all_back = transaction.tightest_->verdict.reset;
  base::TextStore& store = transaction.store_;
  const std::string_view remaining = store.keep_number(record.remaining.value_or(0));
  if (headers.x_ratelimit) {
    const auto reset = ceil<seconds>(all_back) + now.skew;
    fields.add({limit_field, rule.capacity});
    fields.add({remaining_field, remaining});
    fields.add({reset_field, store.keep_number(reset.time_since_epoch().count())});
  }
  if (headers.ietf) {
    // Beside Retry-After, the draft wants `t` to name the same moment.
    const seconds reset = record.outcome == Outcome::limited
                              ? record.retry_after
                              : std::max(ceil<seconds>(all_back - now.time), seconds(0));
    fields.add({ietf_policy_field, rule.ietf_policy});
    fields.add({ietf_field, store.keep({rule.ietf_name, ";r=", remaining,
                                        ";t=", store.keep_number(reset.count())})});
  }
}

}  // namespace penstock::engine
