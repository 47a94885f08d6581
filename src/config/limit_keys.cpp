#include "limit_keys.hpp"

#include <fmt/core.h>

#include "penstock/base/text.hpp"
#include "penstock/limit/strategy.hpp"
#include "spelling.hpp"

namespace penstock::config {
namespace {

using limit::Queueing;
using limit::Strategy;
using rules::Rule;
using rules::StatusSet;

Shape amount_shape() {
  return shape::integer(1, limit::max_limit);
}

void read_amount(const Value& value, Rule& rule) {
  rule.cost.amount = value.integer();
  const limit::Quota& quota = rule.quota;
  if (quota.strategy != Strategy::leaky_bucket && rule.cost.amount > limit::capacity(quota)) {
    const std::string_view bound = quota.has_bucket() ? "bucket_size" : "limit";
    value.fail(fmt::format("{} is more than the `{}` of {}, so no request could ever pass",
                           value.name(), bound, limit::capacity(quota)),
               fmt::format("lower it, or raise `{}`", bound));
  }
}

void read_json_path(const Value& value, Rule& rule) {
  const std::string text = value.text();
  if (text.size() > rules::Cost::longest_json_path || text.starts_with("$.") ||
      text.find_first_of("[]\"\\") != std::string::npos ||
      ("." + text + ".").find("..") != std::string::npos) {
    value.reject("names joined by dots", "write it as usage.total_tokens");
  }
  for (std::string_view rest = text; !rest.empty();) {
    rule.cost.response_json.emplace_back(base::take_until(rest, '.'));
  }
}

const Table<Rule>& cost_table() {
  static const Table<Rule> table(
      {"cost"},
      {
          {{"response_header", shape::text("name"), "",
            "The header or trailer in which the upstream names the cost."},
           [](const Value& v, Rule& rule) { rule.cost.response_header = v.token(); }},
          {{"response_json", shape::text(), "",
            "The member of a JSON answer, or of a stream's last event that has it, as in "
            "`usage.total_tokens`."},
           read_json_path},
          {{"reserve", amount_shape(), "1",
            "Charged on entry, and settled by the answer. With no usable figure it stands."},
           read_amount},
      });
  return table;
}

Shape status_shape() {
  return shape::either(
      {shape::integer(100, 599), shape::text("class", R"(^\s*[1-5]([xX][xX]|[0-9][0-9])\s*$)")});
}

StatusSet read_statuses(const Value& value) {
  StatusSet statuses;
  value.for_each([&](const Value& item) {
    const std::string text = item.text();
    const bool is_class = text.size() == 3 && base::iequals(text.substr(1), "xx");
    const auto first = base::parse_number<std::size_t>(is_class ? text.substr(0, 1) + "00" : text);
    if (!first || *first < 100 || *first > 599) {
      item.reject("a status from 100 to 599, or a class of them", "write 401, 4xx or [401, 403]");
    }
    for (std::size_t status = *first; status < *first + (is_class ? 100 : 1); ++status) {
      statuses.set(status);
    }
  });
  return statuses;
}

const Table<StatusSet>& other_statuses_table() {
  static const Table<StatusSet> table(
      {"other_statuses"},
      {{{"not", shape::one_or_more(status_shape()), "", "Count every status but these.",
         Key::Use::required},
        [](const Value& v, StatusSet& statuses) { statuses = ~read_statuses(v); }}});
  return table;
}

const Table<Queueing>& queue_table() {
  static const Table<Queueing> table(
      {"queue"},
      {
          {{"limit", shape::integer(1, 1'000'000), "", "How many requests of one key may wait.",
            Key::Use::required},
           [](const Value& v, Queueing& queue) { queue.limit = v.integer(); }},
          {{"order", shape::choice({"oldest_first", "newest_first"}), "oldest_first",
            "Who goes first. When full, `oldest_first` refuses the newcomer and `newest_first` its "
            "oldest."},
           [](const Value& v, Queueing& queue) { queue.order = v.choice<Queueing::Order>(); }},
          {{"timeout", shape::duration(base::Duration(1), std::chrono::days(1)), "30s",
            "A request that has waited this long gets 429."},
           [](const Value& v, Queueing& queue) { queue.timeout = v.duration(); }},
      });
  return table;
}

}  // namespace

Shape interval_shape() {
  return shape::either(
      {shape::duration(base::Duration(1), limit::max_interval), shape::choice({"month"})});
}

void read_interval(const Value& value, Rule& rule) {
  if (!spells(value.text(), "month")) {
    rule.quota.interval = value.duration();
  } else if (rule.quota.strategy == Strategy::fixed_window) {
    rule.quota.monthly = true;
  } else {
    value.fail("only a `fixed_window` can follow the calendar's months",
               "write `30d`, or use `strategy: fixed_window`");
  }
}

Shape cost_shape() {
  return shape::either({amount_shape(), shape::map(cost_table())});
}

void read_cost(const Value& value, Rule& rule) {
  if (value.is_map()) {
    cost_table().read(value, rule);
    if (!allow_one_of(value, {"response_header", "response_json"})) {
      value.fail("`cost` has neither `response_header` nor `response_json`",
                 "say where the upstream names the cost, or give a number");
    }
  } else {
    read_amount(value, rule);
  }
}

Shape count_status_shape() {
  return shape::either({shape::one_or_more(status_shape()), shape::map(other_statuses_table())});
}

void read_count_status(const Value& value, Rule& rule) {
  if (value.is_map()) {
    other_statuses_table().read(value, rule.count_status.emplace());
  } else {
    rule.count_status = read_statuses(value);
  }
}

Shape queue_shape() {
  return shape::map(queue_table());
}

void read_queue(const Value& value, Rule& rule) {
  if (value.node().kind == Node::Kind::scalar) {
    value.reject("a map", "say how many may wait, as in `queue: {limit: 10}`");
  }
  queue_table().read(value, rule.quota.queue.emplace());
}

}  // namespace penstock::config
