// The calls about one client: its keys and its blocks.

#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include "call.hpp"
#include "penstock/base/text.hpp"
#include "penstock/base/units.hpp"
#include "penstock/engine/typed_key.hpp"
#include "penstock/limit/examination.hpp"
#include "penstock/limit/strategy.hpp"
#include "penstock/telemetry/log.hpp"
#include "summary.hpp"

namespace penstock::admin {
namespace {

using engine::Block;
using engine::Subject;
using limit::Examination;

constexpr base::Duration longest_block = std::chrono::days(366);
constexpr std::size_t most_quotas = 200;
constexpr const char* bad_range =
    "`ip` must be an address or a range, such as 192.0.2.7 or 2001:db8::/32";
constexpr std::string_view store_is_silent = "the store, which counts this limit, does not answer";

engine::Blocks& blocks_of(const Context& context) {
  return context.running().policy->counters().blocks();
}

// Gets nothing if the store has not answered.
using OnQuota = std::function<void(const std::optional<Json>&)>;

void examine(Context& context, std::string_view rule, const std::vector<std::string>& values,
             Examination what, OnQuota on_quota) {
  const std::shared_ptr<const Running> running = context.host.running();
  const engine::TypedKey key = engine::find_key(*running->policy, rule, values);
  const bool is_shared = running->fleet && key.rule->scope == rules::Scope::shared;
  const base::Instant now = context.now().time;
  const auto tell = [running, &rule = *key.rule, values, is_shared, now,
                     on_quota =
                         std::move(on_quota)](const std::optional<limit::KeyReport>& report) {
    if (!report) {
      on_quota(std::nullopt);
      return;
    }
    on_quota(Json::object({{"rule", rule.name},
                           {"key", Json::array(values)},
                           {"does", describe_action(rule, running->secrets)},
                           {"dry_run", rule.dry_run},
                           {"shared", is_shared},
                           {"limit", limit::capacity(rule.quota)},
                           {"remaining", report->verdict.remaining},
                           {"reset_ms", std::max(report->verdict.reset - now, base::Duration(0))},
                           {"retry_after_ms", report->verdict.wait},
                           {"ban_ms", report->ban_left},
                           {"waiting", report->waiters}}));
  };
  // A shared key has a copy here too, for while the store is down.
  const limit::KeyReport own =
      limit::examine(running->policy->counters().store(), key.demand, what, now);
  if (is_shared) {
    context.fleet.examine(key.demand, key.shared_name, key.bytes, what, tell);
  } else {
    tell(own);
  }
}

void examine_key(const Call& call, Examination what) {
  call.arguments.allow({"rule", "key"});
  const std::string rule = call.arguments.required_text("rule");
  examine(call.context, rule, call.arguments.texts("key"), what,
          [reply = call.reply, rule, what](const std::optional<Json>& quota) {
            if (quota && what == Examination::reset) {
              // A key may be a credential.
              telemetry::info(fmt::format("a key of rule {} is reset", base::printable(rule)));
            }
            reply(quota ? success(*quota) : failure(503, store_is_silent));
          });
}

// Nothing unless the rule is a limit by what is known, and by nothing else.
std::optional<std::vector<std::string>> key_of(const rules::Rule& rule,
                                               const std::optional<std::string>& ip,
                                               const std::optional<std::string>& user) {
  if (rule.action != rules::Action::rate_limit || rule.limit_by.empty()) {
    return std::nullopt;
  }
  std::vector<std::string> values;
  for (const rules::Attribute& part : rule.limit_by) {
    if (part.kind == rules::AttributeKind::ip && ip) {
      values.push_back(*ip);
    } else if (part.kind == rules::AttributeKind::user_id && user) {
      values.push_back(*user);
    } else {
      return std::nullopt;
    }
  }
  return values;
}

Json block_json(const Block& block, const Context& context) {
  const auto skew = context.now().skew;
  return Json::object({{"kind", block.subject.kind == Subject::Kind::ip ? "ip" : "user"},
                       {"name", block.subject.name},
                       {"since", block.changed + skew},
                       {"until", block.until + skew}});
}

Json blocks_json(const std::vector<Block>& blocks, const Context& context) {
  return Json::array(blocks, [&](const Block& block) { return block_json(block, context); });
}

// Those that shut out any of these addresses, or this user.
std::vector<Block> blocks_over(const Context& context, const std::optional<std::string>& ip,
                               const std::optional<std::string>& user) {
  const auto wanted = ip ? std::optional(read_range(*ip)) : std::nullopt;
  std::vector<Block> blocks = blocks_in_force(context);
  std::erase_if(blocks, [&](const Block& block) {
    if (block.subject.kind == Subject::Kind::user) {
      return block.subject.name != user;
    }
    const http::AddressRange range = read_range(block.subject.name);
    return !wanted || range.last < wanted->first || wanted->last < range.first;
  });
  return blocks;
}

Subject read_subject(const Call& call) {
  const auto ip = call.arguments.text("ip");
  const auto user = call.arguments.text("user");
  if (ip.has_value() == user.has_value()) {
    throw base::Error("give either `ip` or `user`");
  }
  const auto subject =
      ip ? Subject::of_ip(*ip, call.context.running().policy->settings().ipv6_prefix)
         : Subject::of_user(user.value_or(""));
  if (!subject) {
    throw base::Error(ip ? bad_range : "`user` must be 1 to 1,024 bytes with no control character");
  }
  return *subject;
}

std::string describe(const Subject& subject) {
  return (subject.kind == Subject::Kind::user ? "user " : "") + subject.name;
}

}  // namespace

http::AddressRange read_range(std::string_view ip) {
  if (const auto range = http::AddressRange::parse(ip)) {
    return *range;
  }
  throw base::Error(bad_range);
}

std::vector<Block> blocks_in_force(const Context& context) {
  std::vector<Block> blocks = blocks_of(context).all();
  std::erase_if(blocks,
                [now = context.now().time](const Block& block) { return block.until <= now; });
  return blocks;
}

void get_quotas(const Call& call) {
  call.arguments.allow({"ip", "user"});
  const auto ip = call.arguments.text("ip");
  const auto user = call.arguments.text("user");
  if (!ip && !user) {
    throw base::Error("give `ip`, `user` or both");
  }
  const Json blocks = blocks_json(blocks_over(call.context, ip, user), call.context);
  const auto client =
      Subject::of_ip(ip.value_or(""), call.context.running().policy->settings().ipv6_prefix);
  const Json name = client ? client->name : Json();

  struct Gathering {
    std::vector<Json> quotas;
    // One is for the end of the asking.
    std::size_t awaited = 1;
    bool is_whole = true;
  };
  const auto gathering = std::make_shared<Gathering>();
  const auto count_down = [gathering, name, blocks, reply = call.reply] {
    if (--gathering->awaited == 0) {
      reply(gathering->is_whole ? success(Json::object({{"ip", name},
                                                        {"quotas", Json::array(gathering->quotas)},
                                                        {"blocks", blocks}}))
                                : failure(503, store_is_silent));
    }
  };
  for (const rules::Rule& rule : call.context.running().policy->rule_set().rules()) {
    const std::size_t index = gathering->quotas.size();
    if (const auto key = key_of(rule, ip, user); key && index < most_quotas) {
      gathering->quotas.emplace_back();
      ++gathering->awaited;
      examine(call.context, rule.name, *key, Examination::show,
              [gathering, index, count_down](const std::optional<Json>& quota) {
                gathering->is_whole = gathering->is_whole && quota;
                gathering->quotas[index] = quota.value_or(Json());
                count_down();
              });
    }
  }
  count_down();
}

void show_key(const Call& call) {
  examine_key(call, Examination::show);
}

void reset_key(const Call& call) {
  examine_key(call, Examination::reset);
}

void get_blocks(const Call& call) {
  call.arguments.allow({});
  call.reply(success(
      Json::object({{"blocks", blocks_json(blocks_in_force(call.context), call.context)}})));
}

void post_block(const Call& call) {
  call.arguments.allow({"ip", "user", "for"});
  const Subject subject = read_subject(call);
  const auto duration = base::parse_duration(call.arguments.text("for").value_or("1h"));
  if (!duration || duration->count() <= 0 || *duration > longest_block) {
    throw base::Error("`for` must be a duration of at most 366d, such as 15m or 7d");
  }
  if (subject.kind == Subject::Kind::user &&
      !call.context.running().policy->settings().identity.has_source()) {
    throw Refused(409, "the config has no `identity`, so no request has a user to block");
  }
  const base::Instant now = call.context.now().time;
  if (!blocks_of(call.context).block(subject, *duration, now)) {
    throw Refused(409, fmt::format("{} blocks are known already; for so many, use a `deny` rule "
                                   "with a list file",
                                   engine::Blocks::most));
  }
  telemetry::info(
      fmt::format("{} is blocked for {}", describe(subject), base::format_duration(*duration)));
  call.reply(success(block_json({subject, now, now + *duration}, call.context)));
}

void delete_block(const Call& call) {
  call.arguments.allow({"ip", "user"});
  const Subject subject = read_subject(call);
  const std::vector<Block> near =
      blocks_over(call.context, call.arguments.text("ip"), call.arguments.text("user"));
  const auto own = std::ranges::find(near, subject, &Block::subject);
  const base::Instant now = call.context.now().time;
  if (own == near.end() || !blocks_of(call.context).unblock(subject, now)) {
    throw Refused(404, near.empty() ? describe(subject) + " is not blocked"
                                    : fmt::format("{} has no block of its own, but {} has one",
                                                  subject.name, near.front().subject.name));
  }
  telemetry::info(describe(subject) + " is unblocked");
  call.reply(success(block_json({subject, own->changed, now}, call.context)));
}

}  // namespace penstock::admin
