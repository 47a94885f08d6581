#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "penstock/simulate/report.hpp"
#include "replay_input.hpp"

// A replay's report in words and tables, which the terminal and the page both show.
namespace penstock::cli {

struct Findings {
  // One for each run.
  std::vector<std::string> configs;
  std::vector<LogAccount> logs;
  simulate::Report report;
};

struct Column {
  std::string title;
  bool holds_numbers = false;
};

// Its text is as it came, and is made safe where it is shown.
struct Section {
  std::string title;
  std::vector<std::string> sentences;
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;
  // What to plot, if anything. They point into the report.
  std::span<const simulate::OutcomeCounts> timeline;
  const simulate::Peaks* peaks = nullptr;
};

std::vector<Section> summarise(const Findings& findings);

std::string to_text(const Findings& findings);
std::string to_html(const Findings& findings);

// As in `1,234`.
std::string grouped(std::uint64_t number);
// As in `2000-10-10 13:55:36`, in UTC.
std::string format_time(base::Instant time);
// As in `2` and `3-5`.
std::string format_band(const simulate::Peaks::Band& band);

}  // namespace penstock::cli
