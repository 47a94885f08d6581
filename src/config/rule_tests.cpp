#include "penstock/config/rule_tests.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "draft.hpp"
#include "penstock/base/error.hpp"
#include "penstock/base/units.hpp"
#include "penstock/engine/record.hpp"
#include "samples.hpp"
#include "spelling.hpp"
#include "yaml.hpp"

namespace penstock::config {
namespace {

using Use = Key::Use;

constexpr std::int64_t max_repeat = 10'000'000;
constexpr std::int64_t max_requests = 100'000'000;
constexpr base::Duration longest_test = std::chrono::days(3660);
// The year 2286, so that a time in milliseconds is refused.
constexpr std::int64_t latest_start = 9'999'999'999;

struct FileDraft {
  // Absent if the config has a mistake.
  std::optional<Settings> settings;
  // Sorted.
  std::vector<std::string_view> rule_names;
  std::vector<RuleTest> tests;
  std::int64_t requests = 0;
};

struct TestDraft : RuleTest {
  FileDraft& file;
};

struct StepDraft : TestStep {
  const FileDraft& file;
};

int line_of(Place place) {
  return static_cast<int>(place.source->line_at(place.offset)) + 1;
}

using Reading = std::optional<std::string>;

Reading read_outcome(const Value& value, const FileDraft& /*file*/) {
  return std::string(engine::outcome_words.at(value.choice()));
}

Reading read_rule_name(const Value& value, const FileDraft& file) {
  if (value.is_null()) {
    return std::nullopt;
  }
  std::string name = value.text();
  if (file.settings && !std::ranges::binary_search(file.rule_names, std::string_view(name))) {
    const auto meant = closest(name, file.rule_names);
    value.fail(fmt::format("the config has no rule named {}", value.shown()),
               meant ? fmt::format("did you mean `{}`?", *meant)
                     : "use a rule's `name`, or `null` if no rule should decide");
  }
  return name;
}

Reading read_text(const Value& value, const FileDraft& /*file*/) {
  return value.is_null() ? std::nullopt : Reading(value.text());
}

Reading read_number(const Value& value, const FileDraft& /*file*/) {
  return std::to_string(value.integer());
}

Reading read_seconds(const Value& value, const FileDraft& /*file*/) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(value.duration());
  if (seconds != value.duration()) {
    value.reject("whole seconds", "`Retry-After` is rounded up to a second");
  }
  return std::to_string(seconds.count());
}

Reading read_delay(const Value& value, const FileDraft& /*file*/) {
  return base::format_duration(value.duration());
}

template <Aspect aspect, Reading (*read)(const Value&, const FileDraft&)>
Table<StepDraft>::Row expectation(Shape shape) {
  return {{aspect_words[static_cast<std::size_t>(aspect)], std::move(shape)},
          [](const Value& value, StepDraft& step) {
            step.expected.push_back({aspect, read(value, step.file)});
          }};
}

const Table<StepDraft>& expect_table() {
  static const Table<StepDraft> table(
      {"expect"},
      {
          expectation<Aspect::outcome, read_outcome>(
              shape::choice({engine::outcome_words.begin(), engine::outcome_words.end()})),
          expectation<Aspect::rule, read_rule_name>(shape::text()),
          expectation<Aspect::status, read_number>(shape::integer(200, 599)),
          expectation<Aspect::retry_after, read_seconds>(shape::duration({}, longest_test)),
          expectation<Aspect::remaining, read_number>(shape::integer(0, limit::max_limit)),
          expectation<Aspect::delay, read_delay>(shape::duration({}, longest_test)),
          expectation<Aspect::upstream, read_text>(shape::text()),
          expectation<Aspect::location, read_text>(shape::text()),
      });
  return table;
}

void read_expect(const Value& value, StepDraft& step) {
  if (value.is_null()) {
    value.fail("`expect` is empty", "indent what is expected under it, as in `outcome: passed`");
  }
  step.line = line_of(value.key_place());
  expect_table().read(value, step);
}

void read_time(const Value& value, StepDraft& step) {
  const base::Duration at = value.duration();
  if (at < step.at) {
    value.fail(fmt::format("time goes backwards, from {} to {}", base::format_duration(step.at),
                           base::format_duration(at)),
               "`at` counts from the start of the test, not from the step before");
  }
  step.at = at;
}

const Table<StepDraft>& step_table() {
  static const Table<StepDraft> table(
      {"step"},
      {
          {{"at", shape::duration({}, longest_test)}, read_time},
          {{"request", shape::map(request_section())},
           [](const Value& v, StepDraft& step) { step.request = read_request(v); }},
          {{"response", shape::map(response_table())},
           [](const Value& v, StepDraft& step) { response_table().read(v, step.response); }},
          {{"repeat", shape::integer(1, max_repeat)},
           [](const Value& v, StepDraft& step) { step.repeat = v.integer(); }},
          {{"expect", shape::map(expect_table())}, read_expect},
      });
  return table;
}

void read_step(const Value& item, TestDraft& test) {
  if (item.is_null()) {
    item.fail("one of the `steps` is empty", "remove the dash that has nothing after it");
  }
  StepDraft step{{.line = line_of(item.place())}, test.file};
  if (!test.steps.empty()) {
    step.at = test.steps.back().at;
  }
  step_table().read(item, step);
  test.file.requests += step.repeat;
  if (test.file.requests > max_requests) {
    item.load().abandon({item.place(), "the file's tests make over 100 million requests",
                         "lower `repeat`, or split the file"});
  }
  test.steps.push_back(std::move(static_cast<TestStep&>(step)));
}

void read_steps(const Value& value, TestDraft& test) {
  value.for_each([&](const Value& item) { read_step(item, test); });
  const auto expects = [](const TestStep& step) { return !step.expected.empty(); };
  if (!value.load().failed() && std::ranges::none_of(test.steps, expects)) {
    value.warn("the test expects nothing, so it cannot fail", "give a step an `expect`");
  }
}

const Table<TestDraft>& test_table() {
  static const Table<TestDraft> table(
      {"test"}, {
                    {{"name", shape::text(), "", "It says what the test shows.", Use::required},
                     [](const Value& v, TestDraft& test) { test.name = v.text(); }},
                    {{"start", shape::integer(0, latest_start)},
                     [](const Value& v, TestDraft& test) {
                       test.start = base::Instant(std::chrono::seconds(v.integer()));
                     }},
                    {{"steps", shape::one_or_more(shape::map(step_table())), "",
                      "Each step has a `request`, and what to `expect` of it.", Use::required},
                     read_steps},
                });
  return table;
}

void read_tests(const Value& value, FileDraft& file) {
  if (value.is_null() || (value.is_list() && value.node().children.empty())) {
    value.fail("the file has no tests", "add one, with a `name` and `steps`");
  }
  value.for_each([&](const Value& item) {
    TestDraft test{RuleTest(), file};
    test_table().read(item, test);
    file.tests.push_back(std::move(static_cast<RuleTest&>(test)));
  });
}

Value open_config(const Value& name) {
  Load& load = name.load();
  Source& source = load.add_source(name.path(), name.read_file(name.path(), max_file_size));
  return {load, parse_yaml(source, load)};
}

void read_config(const Value& value, FileDraft& file) {
  file.settings = read_settings(value.is_map() ? value : open_config(value));
  if (file.settings) {
    for (const rules::Rule& rule : file.settings->engine.rules) {
      file.rule_names.emplace_back(rule.name);
    }
    if (file.settings->engine.cors) {
      file.rule_names.push_back(engine::Cors::limit_name);
    }
    std::ranges::sort(file.rule_names);
  }
}

const Table<FileDraft>& file_table() {
  static const Table<FileDraft> table(
      {.name = "tests", .is_whole_file = true},
      {
          {{"config", shape::either({shape::text(), shape::map(settings_table())}), "",
            "It names the rules to test, as in `config: penstock.yaml`.", Use::required},
           read_config},
          {{"tests", shape::one_or_more(shape::map(test_table())), "",
            "Each test has a `name` and `steps`.", Use::required},
           read_tests},
      });
  return table;
}

std::optional<RuleTests> read_file(Load& load, const std::filesystem::path& path) {
  std::string text;
  try {
    text = load.environment().read_file(path, max_file_size);
  } catch (const base::Error& error) {
    throw Mistake{{&load.add_source(path, {})}, error.what()};
  }
  const Value top(load, parse_yaml(load.add_source(path, std::move(text)), load,
                                   "give it a `config` and `tests`"));
  if (!find_entry(top, "tests") && !find_entry(top, "config") && find_entry(top, "rules")) {
    throw Mistake{{top.place().source},
                  "this is a config, and has no tests",
                  "name the file that has `config` and `tests`, such as penstock.test.yaml"};
  }
  FileDraft file;
  file_table().read(top, file);
  if (load.failed() || !file.settings) {
    return std::nullopt;
  }
  return RuleTests{std::move(file.settings->engine), std::move(file.tests)};
}

}  // namespace

LoadedTests load_rule_tests(const std::filesystem::path& path, Environment& environment) {
  Load load(environment, Purpose::rules_only);
  LoadedTests loaded;
  loaded.diagnostics = load.run([&] { loaded.file = read_file(load, path); });
  return loaded;
}

}  // namespace penstock::config
