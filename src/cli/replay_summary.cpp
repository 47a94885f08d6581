#include "replay_summary.hpp"

#include <algorithm>
#include <ctime>

#include <fmt/core.h>

#include "penstock/config/display.hpp"

namespace penstock::cli {
namespace {

using simulate::ClientReport;
using simulate::count_stopped;
using simulate::Report;
using simulate::RuleReport;
using simulate::Run;

constexpr std::size_t longest_name = 60;

std::string many(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

// Neither none nor all unless it is so.
std::string share(std::uint64_t part, std::uint64_t whole) {
  const double percent =
      part == 0 ? 0 : 100.0 * static_cast<double>(part) / static_cast<double>(whole);
  if (part != 0 && part != whole && (percent < 0.1 || percent > 99.9)) {
    return percent < 0.1 ? "under 0.1%" : "over 99.9%";
  }
  return fmt::format("{:.1f}%", percent);
}

std::string name_of(const ClientReport& client) {
  return (client.is_user ? "user " : "") + config::shortened(client.name, longest_name);
}

std::string ruling(engine::Outcome outcome, const std::string& rule) {
  return std::string(to_string(outcome)) + (rule.empty() ? "" : " by " + rule);
}

void describe_log(const LogAccount& log, std::vector<std::string>& sentences) {
  if (!log.failure.empty()) {
    sentences.push_back(fmt::format("{} was read only in part: {}.", log.name, log.failure));
  }
  if (log.unreadable > 0) {
    sentences.push_back(fmt::format(
        "{} has {}, of {}{}", log.name, many(log.unreadable, "unreadable line"), grouped(log.lines),
        log.unreadable > log.first_unreadable.size() ? ". The first:" : ":"));
  }
  for (const LogAccount::Unreadable& each : log.first_unreadable) {
    sentences.push_back(fmt::format("  {}:{}: {}", log.name, each.line, each.reason));
  }
  if (log.poorer > 0) {
    sentences.push_back(fmt::format(
        "{} has {} with fewer fields than its first. Rules take those fields as missing.", log.name,
        many(log.poorer, "line")));
  }
}

Section traffic(const Findings& findings) {
  const Report& report = findings.report;
  Section section{"Traffic"};
  std::vector<std::string>& sentences = section.sentences;
  sentences.push_back(report.requests == 0
                          ? "There are no requests to replay."
                          : fmt::format("{} from {}, {} to {} UTC.",
                                        many(report.requests, "request"),
                                        many(report.clients, "client"), format_time(report.first),
                                        format_time(report.last)));
  if (report.recorded > 0) {
    sentences.push_back(fmt::format("{} gives the logged outcome for {} of {} ({}).",
                                    findings.configs[0], grouped(report.reproduced),
                                    grouped(report.recorded),
                                    share(report.reproduced, report.recorded)));
  }
  if (report.beyond_rules > 0) {
    sentences.push_back(fmt::format(
        "{} kept the logged outcome, which no rule gave: blocked, shed, malformed or a preflight.",
        many(report.beyond_rules, "request")));
  }
  if (report.late > 0) {
    sentences.push_back(
        fmt::format("{} came too far out of order and ran late. A larger --window would help.",
                    many(report.late, "line")));
  }
  for (const LogAccount& log : findings.logs) {
    describe_log(log, sentences);
  }
  return section;
}

std::string describe_outcomes(const Run& run, const Report& report) {
  std::string text = fmt::format("{} passed", grouped(run.outcomes[0]));
  text += run.delayed == 0 ? "" : fmt::format(" ({} after a wait)", grouped(run.delayed));
  for (std::size_t i = 1; i < run.outcomes.size(); ++i) {
    if (run.outcomes[i] > 0) {
      text += fmt::format(", {} {}", grouped(run.outcomes[i]), engine::outcome_words[i]);
    }
  }
  return text + fmt::format(". That stops {} of requests, and some from {} of {}.",
                            share(count_stopped(run.outcomes), report.requests),
                            grouped(run.clients_stopped), many(report.clients, "client"));
}

Section outcomes(const Run& run, const Report& report) {
  Section section{
      "Outcomes",
      {describe_outcomes(run, report)},
      {{"Rule"}, {"Action"}, {"Passed", true}, {"Stopped", true}, {"Clients", true}, {""}}};
  for (const RuleReport& rule : run.rules) {
    const std::uint64_t stopped = count_stopped(rule.outcomes);
    const bool is_blank = !rule.lacks.empty() && rule.outcomes[0] + stopped == 0;
    const auto figure = [&](std::uint64_t count) { return is_blank ? "-" : grouped(count); };
    const char* const unjudged = is_blank ? "not judged" : "as logged";
    const char* const judged = rule.dry_run ? "dry run" : "";
    section.rows.push_back({rule.name, std::string(simulate::to_string(rule.action)),
                            figure(rule.outcomes[0]), figure(stopped), figure(rule.clients_stopped),
                            rule.lacks.empty() ? judged : unjudged});
  }
  return section;
}

Section doubts(const Run& run) {
  Section section{"What the log cannot tell"};
  for (const RuleReport& rule : run.rules) {
    if (!rule.lacks.empty()) {
      section.sentences.push_back(
          fmt::format("{}: not judged, since the log lacks {}.", rule.name, rule.lacks));
    } else if (!rule.caveat.empty()) {
      section.sentences.push_back(fmt::format("{}: {}", rule.name, rule.caveat));
    }
  }
  return section;
}

Section clients(const Run& run, std::size_t index) {
  Section section{
      "Clients most affected",
      {},
      {{"Client"}, {"Requests", true}, {"Stopped", true}, {"Share", true}, {"Last by"}}};
  for (const ClientReport& client : run.clients) {
    section.rows.push_back({name_of(client), grouped(client.requests),
                            grouped(client.stopped[index]),
                            share(client.stopped[index], client.requests), client.rule});
  }
  return section;
}

Section peaks(const std::string& rule, const simulate::Peaks& found) {
  const auto figure = [](std::int64_t number) { return grouped(number); };
  return {.title = "Peak rates of " + rule,
          .sentences = {fmt::format("The limit is {} {}. Of {}, {} peaked above it ({}).",
                                    figure(found.limit), found.unit, many(found.keys, "key"),
                                    grouped(found.keys_over_limit),
                                    share(found.keys_over_limit, found.keys)),
                        fmt::format("A limit of {} would spare 99% of them, {} would spare 99.9%, "
                                    "and {} all. Half stay within {}.",
                                    figure(found.p99), figure(found.p999), figure(found.max),
                                    figure(found.p50))},
          .peaks = &found};
}

void add_run(const Findings& findings, std::size_t index, std::vector<Section>& sections) {
  const Report& report = findings.report;
  const Run& run = report.runs[index];
  std::vector<Section> added{outcomes(run, report),
                             doubts(run),
                             {.title = "Timeline", .timeline = run.timeline},
                             clients(run, index)};
  for (const RuleReport& rule : run.rules) {
    const auto is_same = [&](const RuleReport& other) {
      return other.name == rule.name && other.peaks == rule.peaks;
    };
    if (rule.peaks && (index == 0 || std::ranges::none_of(report.runs[0].rules, is_same))) {
      added.push_back(peaks(rule.name, *rule.peaks));
    }
  }
  for (Section& section : added) {
    section.title += report.comparison ? " under " + findings.configs[index] : "";
    sections.push_back(std::move(section));
  }
}

Section changes(const Findings& findings, const simulate::Comparison& comparison) {
  Section section{fmt::format("Changes from {} to {}", findings.configs[0], findings.configs[1]),
                  {"No request has another outcome."},
                  {{"From"}, {"To"}, {"Requests", true}}};
  if (comparison.changed > 0) {
    section.sentences = {
        fmt::format("{} from {} would change: {} newly stopped, {} newly passed.",
                    many(comparison.changed, "request"), many(comparison.clients_changed, "client"),
                    grouped(comparison.newly_stopped), grouped(comparison.newly_passed))};
  }
  for (const simulate::Comparison::Change& change : comparison.changes) {
    section.rows.push_back({ruling(change.from, change.from_rule),
                            ruling(change.to, change.to_rule), grouped(change.requests)});
  }
  return section;
}

Section changed_clients(const simulate::Comparison& comparison) {
  Section section{
      "Clients most changed",
      {},
      {{"Client"}, {"Requests", true}, {"Stopped before", true}, {"Stopped after", true}, {"By"}}};
  for (const ClientReport& client : comparison.clients) {
    section.rows.push_back({name_of(client), grouped(client.requests), grouped(client.stopped[0]),
                            grouped(client.stopped[1]), client.rule});
  }
  return section;
}

}  // namespace

std::vector<Section> summarise(const Findings& findings) {
  const Report& report = findings.report;
  std::vector<Section> sections{traffic(findings)};
  if (report.requests == 0) {
    return sections;
  }
  if (report.comparison) {
    sections.push_back(changes(findings, *report.comparison));
    sections.push_back(changed_clients(*report.comparison));
  }
  for (std::size_t index = 0; index < report.runs.size(); ++index) {
    add_run(findings, index, sections);
  }
  std::erase_if(sections, [](const Section& section) {
    return section.sentences.empty() && section.rows.empty() && section.timeline.empty();
  });
  return sections;
}

std::string grouped(std::uint64_t number) {
  std::string text = std::to_string(number);
  for (std::size_t place = text.size(); place > 3;) {
    place -= 3;
    text.insert(place, ",");
  }
  return text;
}

std::string format_time(base::Instant time) {
  const std::time_t second =
      std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", gmtime_r(&second, &parts))};
}

std::string format_band(const simulate::Peaks::Band& band) {
  return (band.from == band.to ? "" : grouped(band.from) + "-") + grouped(band.to);
}

}  // namespace penstock::cli
