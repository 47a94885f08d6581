#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "penstock/base/units.hpp"
#include "penstock/config/display.hpp"
#include "replay_summary.hpp"

namespace penstock::cli {
namespace {

constexpr std::size_t most_sparks = 60;
constexpr std::uint64_t longest_bar = 40;

// Anything but zero gets at least one step.
std::uint64_t scale(std::uint64_t value, std::uint64_t most, std::uint64_t steps) {
  return value == 0 ? 0 : (value * steps + most - 1) / most;
}

std::string draw_table(const std::vector<Column>& columns,
                       std::vector<std::vector<std::string>> rows) {
  if (rows.empty()) {
    return {};
  }
  rows.emplace(rows.begin());
  std::vector<std::size_t> widths(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    rows.front().push_back(columns[i].title);
    for (std::vector<std::string>& row : rows) {
      row[i] = config::displayable(row[i]);
      widths[i] = std::max(widths[i], config::count_characters(row[i]));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - config::count_characters(row[i]), ' ');
      text += "  " + (columns[i].holds_numbers ? gap + row[i] : row[i] + gap);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string draw_sparks(std::string_view label, const std::vector<std::uint64_t>& counts) {
  constexpr std::array<std::string_view, 9> sparks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const std::uint64_t most = std::ranges::max(counts);
  std::string text = fmt::format("  {:<8} |", label);
  for (const std::uint64_t count : counts) {
    text += sparks[scale(count, most, sparks.size() - 1)];
  }
  return text + fmt::format("| up to {}\n", grouped(most));
}

std::string draw_timeline(std::span<const simulate::OutcomeCounts> timeline,
                          const simulate::Report& report) {
  const std::size_t joined = (timeline.size() + most_sparks - 1) / most_sparks;
  std::vector<std::uint64_t> passed((timeline.size() + joined - 1) / joined);
  std::vector<std::uint64_t> stopped(passed.size());
  for (std::size_t i = 0; i < timeline.size(); ++i) {
    passed[i / joined] += timeline[i][0];
    stopped[i / joined] += simulate::count_stopped(timeline[i]);
  }
  return fmt::format(
             "  In steps of {} from {} UTC.\n",
             base::format_duration(report.timeline_step * static_cast<std::int64_t>(joined)),
             format_time(report.timeline_start)) +
         draw_sparks("passed", passed) + draw_sparks("stopped", stopped);
}

std::string draw_peaks(const simulate::Peaks& peaks) {
  const std::uint64_t most = std::ranges::max(peaks.bands, {}, &simulate::Peaks::Band::keys).keys;
  std::vector<std::vector<std::string>> rows;
  for (const simulate::Peaks::Band& band : peaks.bands) {
    if (band.keys > 0 || !rows.empty()) {
      rows.push_back({format_band(band), grouped(band.keys),
                      std::string(scale(band.keys, most, longest_bar), '#')});
    }
  }
  return draw_table({{"Peak", true}, {"Keys", true}, {""}}, std::move(rows));
}

}  // namespace

std::string to_text(const Findings& findings) {
  std::string text;
  for (const Section& section : summarise(findings)) {
    text += (text.empty() ? "" : "\n") + config::displayable(section.title) + '\n';
    for (const std::string& sentence : section.sentences) {
      text += "  " + config::displayable(sentence) + '\n';
    }
    text += draw_table(section.columns, section.rows);
    text += section.timeline.empty() ? "" : draw_timeline(section.timeline, findings.report);
    text += section.peaks == nullptr ? "" : draw_peaks(*section.peaks);
  }
  return text;
}

}  // namespace penstock::cli
