// The commands that see and steer the running daemon.

#include <algorithm>
#include <array>
#include <cstdio>

#include <fmt/core.h>

#include "admin_client.hpp"
#include "commands.hpp"
#include "findings.hpp"
#include "penstock/admin/api.hpp"
#include "penstock/base/text.hpp"

namespace penstock::cli {
namespace {

using admin::Json;

constexpr std::size_t widest_name_column = 32;

// In its two largest units, as in `2h 5m`.
std::string roughly(std::int64_t milliseconds) {
  const std::int64_t seconds = (std::max<std::int64_t>(milliseconds, 0) + 999) / 1000;
  constexpr std::array<std::pair<std::int64_t, char>, 4> units{
      {{86'400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}}};
  for (std::size_t i = 0; i + 1 < units.size(); ++i) {
    if (const auto [size, letter] = units[i]; seconds >= size) {
      const std::int64_t rest = seconds % size / units[i + 1].first;
      return fmt::format("{}{}{}", seconds / size, letter,
                         rest == 0 ? "" : fmt::format(" {}{}", rest, units[i + 1].second));
    }
  }
  return fmt::format("{}s", seconds);
}

std::string joined(const Node& list) {
  std::string text;
  for (const Node& item : list.items()) {
    text += (text.empty() ? "" : ", ") + item.text();
  }
  return text;
}

void print_line(std::string_view label, std::string_view text) {
  fmt::print("{:<10} {}\n", label, text);
}

// Prints it either way. `print` is for people.
template <typename Printer>
int report(const Options& options, const Answer& answer, const Printer& print) {
  if (options.json) {
    fmt::print("{}", answer.text);
  } else {
    print(Node(&answer.json));
  }
  return success;
}

std::string describe_requests(const Node& outcomes) {
  std::string text;
  for (const std::string_view word : engine::outcome_words) {
    if (const std::int64_t count = outcomes[word].number(); count != 0 || text.empty()) {
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, word);
    }
  }
  return text;
}

std::string describe_config(const Node& status) {
  std::string text = status["config"] ? status["config"].text() : "no file";
  if (const Node last = status["last_reload"]) {
    text += fmt::format(
        fmt::runtime(last["ok"].is_true() ? ", reloaded {} ago"
                                          : ", refused {} ago; `penstock reload` says why"),
        roughly(status["now"].number() - last["time"].number()));
  }
  return text;
}

void print_status(const Node& status) {
  fmt::print("penstock {}, up {}, {}\n", status["version"].text(),
             roughly(status["uptime_ms"].number()),
             status["ready"].is_true() ? "ready" : "not ready: " + status["why_unready"].text());
  print_line("listen", fmt::format("{}, with {}", joined(status["listen"]),
                                   base::counted(status["workers"].number(), "worker")));
  print_line("config", describe_config(status));
  print_line("requests", describe_requests(status["outcomes"]));
  const Node keys = status["keys"];
  print_line("keys", fmt::format("{} of {}, {} waiting", keys["used"].number(),
                                 keys["max"].number(), keys["waiting"].number()));
  print_line("blocks", status["blocks"].text());
  if (const Node store = status["store"]) {
    print_line("store", store["available"].is_true()
                            ? "used by " + base::counted(store["instances"].number(), "instance")
                            : "unavailable; on_failure is " + store["on_failure"].text());
  }
}

void print_upstream(const Node& upstream) {
  std::string text = upstream["name"] ? upstream["name"].text() + ": " : "";
  for (const Node& endpoint : upstream["endpoints"].items()) {
    text += endpoint["address"].text() + (endpoint["in_service"].is_true() ? ", " : " (ejected), ");
  }
  print_line("upstream",
             fmt::format("{}{}{} in flight, {} waiting", text, upstream["in_flight"].number(),
                         upstream["limit"] ? " of " + upstream["limit"].text() : "",
                         upstream["waiting"].number()));
}

void print_rules(const std::vector<Node>& rules) {
  if (rules.empty()) {
    print_line("rules", "none");
    return;
  }
  std::size_t width = 4;
  for (const Node& rule : rules) {
    width = std::max(width, std::min(rule["name"].text().size(), widest_name_column));
  }
  const auto print_row = [width](std::string_view name, std::string_view matched,
                                 std::string_view stopped, std::string_view does) {
    fmt::print("{:<{}}  {:>9}  {:>9}  {}\n", name, width, matched, stopped, does);
  };
  fmt::print("\n");
  print_row("rule", "matched", "stopped", "does");
  for (const Node& rule : rules) {
    const std::string dry_run = rule["dry_run"].is_true()
                                    ? " (a dry run; would stop " + rule["would_stop"].text() + ")"
                                    : "";
    print_row(rule["name"].text(), rule["matched"].text(), rule["stopped"].text(),
              rule["does"].text() + (rule["enabled"].is_true() ? dry_run : " (disabled)"));
  }
}

std::vector<std::string> list_changes(const Node& reload) {
  std::vector<std::string> lines;
  for (const std::string_view kind : {"added", "removed"}) {
    for (const Node& name : reload[kind].items()) {
      lines.push_back(fmt::format("{:<8} {}", kind, name.text()));
    }
  }
  const std::vector<Node> restarted = reload["restarted"].items();
  for (const Node& rule : reload["changed"].items()) {
    const bool is_afresh =
        std::ranges::count(restarted, rule["name"].raw_text(), &Node::raw_text) != 0;
    lines.push_back(fmt::format("changed  {}: {}{}", rule["name"].text(), joined(rule["keys"]),
                                is_afresh ? " (its counts start afresh)" : ""));
  }
  if (reload["reordered"].is_true()) {
    lines.emplace_back("the order of the rules changed");
  }
  return lines;
}

void print_reload(const Node& reload) {
  for (const Node& diagnostic : reload["diagnostics"].items()) {
    for (std::string_view rest = diagnostic["text"].raw_text(); !rest.empty();) {
      fmt::print(stderr, "{}\n", base::printable(base::take_until(rest, '\n')));
    }
  }
  if (!reload["ok"].is_true()) {
    fmt::print(stderr, "the config is refused; the old one stays in force\n");
    return;
  }
  const std::vector<std::string> changes = list_changes(reload);
  const std::int64_t since = reload["time"].number() - reload["changed_at"].number();
  const std::string earlier =
      since > 0 ? "; these changes took effect " + roughly(since) + " ago" : "";
  fmt::print("reloaded: {} in force{}\n", base::counted(reload["rules"].number(), "rule"),
             changes.empty() ? "; no rule changed" : earlier);
  for (const std::string& line : changes) {
    fmt::print("  {}\n", line);
  }
  for (const Node& key : reload["needs_restart"].items()) {
    fmt::print(stderr, "the change to {} needs a restart to take effect\n", key.text());
  }
}

void print_quota(const Node& quota) {
  print_line("rule", fmt::format("{}: {}{}{}", quota["rule"].text(), quota["does"].text(),
                                 quota["shared"].is_true() ? ", in the store" : "",
                                 quota["dry_run"].is_true() ? " (a dry run)" : ""));
  const std::int64_t reset = quota["reset_ms"].number();
  const bool is_full = reset == 0 || quota["remaining"].number() == quota["limit"].number();
  print_line("remaining",
             fmt::format("{} of {}{}", quota["remaining"].number(), quota["limit"].number(),
                         is_full ? "" : ", all back in " + roughly(reset)));
  for (const auto& [label, member] :
       {std::pair("refused", "retry_after_ms"), {"banned", "ban_ms"}}) {
    if (const std::int64_t left = quota[member].number(); left != 0) {
      print_line(label, "for another " + roughly(left));
    }
  }
  if (const std::int64_t waiting = quota["waiting"].number(); waiting != 0) {
    print_line("waiting", base::counted(waiting, "request"));
  }
}

int key_command(const Options& options, const std::string& target) {
  const Json key = Json::object({{"rule", options.rule}, {"key", Json::array(options.key)}});
  return report(options, AdminClient(options).post(target, key), print_quota);
}

// The member that names it, and its value.
std::pair<std::string_view, std::string_view> subject_of(const Options& options) {
  if (options.ip.empty() && options.user.empty()) {
    throw Misuse("give an address, a range, or --user ID");
  }
  if (options.user.empty() && !http::AddressRange::parse(options.ip)) {
    throw Misuse(fmt::format("{} is not an address or a range. For a user, write --user ID",
                             base::printable(options.ip)));
  }
  if (options.user.empty()) {
    return {"ip", options.ip};
  }
  return {"user", options.user};
}

std::string describe_subject(const Node& block) {
  return (block["kind"].raw_text() == "user" ? "user " : "") + block["name"].text();
}

void print_blocks(const Node& answer) {
  const auto now = std::chrono::floor<base::Duration>(std::chrono::system_clock::now());
  const std::vector<Node> blocks = answer["blocks"].items();
  for (const Node& block : blocks) {
    fmt::print("{:<24} {} left\n", describe_subject(block),
               roughly(block["until"].number() - now.time_since_epoch().count()));
  }
  if (blocks.empty()) {
    fmt::print("nobody is blocked\n");
  }
}

}  // namespace

int status_command(const Options& options) {
  AdminClient client(options);
  return report(options, client.get("/api/status"), [&](const Node& status) {
    const Answer upstreams = client.get("/api/upstreams");
    const Answer rules = client.get("/api/rules");
    print_status(status);
    std::ranges::for_each(upstreams["upstreams"].items(), print_upstream);
    print_rules(rules["rules"].items());
  });
}

int reload_command(const Options& options) {
  const Answer answer = AdminClient(options).post("/api/reload", Json::object({}));
  report(options, answer, print_reload);
  return answer["ok"].is_true() ? success : failure;
}

int dashboard_command(const Options& options) {
  AdminClient client(options);
  // So that the link is known to work.
  client.get("/api/status");
  const std::string link = admin::login_link(client.place(), client.token());
  if (options.json) {
    print_json(Json::object({{"url", link}}));
  } else {
    fmt::print("{}\n", link);
  }
  return success;
}

int show_key_command(const Options& options) {
  return key_command(options, "/api/keys/show");
}

int reset_key_command(const Options& options) {
  return key_command(options, "/api/keys/reset");
}

int block_command(const Options& options) {
  const auto [member, name] = subject_of(options);
  const Json wanted = Json::object({{member, name}, {"for", options.duration}});
  return report(options, AdminClient(options).post("/api/blocks", wanted), [](const Node& block) {
    fmt::print("blocked {} for {}\n", describe_subject(block),
               roughly(block["until"].number() - block["since"].number()));
  });
}

int unblock_command(const Options& options) {
  const auto [member, name] = subject_of(options);
  const std::string target = fmt::format("/api/blocks?{}={}", member, admin::as_query_value(name));
  return report(options, AdminClient(options).remove(target),
                [](const Node& block) { fmt::print("unblocked {}\n", describe_subject(block)); });
}

int blocks_command(const Options& options) {
  return report(options, AdminClient(options).get("/api/blocks"), print_blocks);
}

}  // namespace penstock::cli
