#include <algorithm>

#include <fmt/core.h>

#include "penstock/base/html.hpp"
#include "penstock/base/units.hpp"
#include "penstock/config/display.hpp"
#include "replay_summary.hpp"

namespace penstock::cli {
namespace {

using simulate::OutcomeCounts;
using simulate::Peaks;

constexpr std::string_view style =
#include "embedded/replay.css.inc"
    ;

std::string escaped(std::string_view text) {
  std::string html;
  base::append_html(html, config::displayable(text));
  return html;
}

// Bars side by side, over a scale from zero.
class Plot {
 public:
  Plot(std::size_t bars, std::uint64_t most) : pitch_(width / static_cast<double>(bars)) {
    std::uint64_t step = 1;
    for (int i = 0; step * 4 < most; ++i) {
      step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    }
    top_ = std::max<std::uint64_t>((most + step - 1) / step, 1) * step;
    for (std::uint64_t value = 0; value <= top_; value += step) {
      svg_ += fmt::format(R"(<path class="grid" d="M0 {0:.1f}H{1}"/>)"
                          R"(<text x="-8" y="{0:.1f}" dy="4" text-anchor="end">{2}</text>)",
                          height - height_of(value), width, grouped(value));
    }
  }

  // Anything but zero can be seen.
  void add_bar(std::size_t place, std::uint64_t from, std::uint64_t size, std::string_view kind,
               std::string_view hint) {
    const double tall = size == 0 ? 0 : std::max(height_of(size), 1.5);
    const double wide = std::min(pitch_ * 0.84, 64.0);
    svg_ += fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}">)"
                        "<title>{}</title></rect>",
                        kind, middle_of(place) - wide / 2, height - height_of(from) - tall, wide,
                        tall, hint);
  }

  void add_figure(std::size_t place, std::uint64_t value) {
    add_text(place, height - height_of(value) - 6, grouped(value));
  }

  void add_label(std::size_t place, std::string_view text) { add_text(place, height + 18, text); }

  std::string finish(std::string_view description) const {
    return fmt::format(
        R"(<div class="wide"><svg viewBox="-72 -20 {} {}" role="img" aria-label="{}">{}</svg></div>)",
        width + 104, height + 46, description, svg_);
  }

 private:
  static constexpr double width = 800;
  static constexpr double height = 180;

  double middle_of(std::size_t place) const { return (static_cast<double>(place) + 0.5) * pitch_; }
  double height_of(std::uint64_t value) const {
    return height * static_cast<double>(value) / static_cast<double>(top_);
  }

  void add_text(std::size_t place, double y, std::string_view text) {
    svg_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="middle">{}</text>)",
                        middle_of(place), y, text);
  }

  double pitch_;
  std::uint64_t top_ = 1;
  std::string svg_;
};

std::string legend_entry(std::string_view kind, std::string_view text) {
  return fmt::format(R"(<span><i class="{}"></i>{}</span>)", kind, text);
}

// What was stopped lies at the bottom, where its height is easy to compare.
std::string draw_timeline(std::span<const OutcomeCounts> timeline, const simulate::Report& report) {
  std::uint64_t most = 0;
  for (const OutcomeCounts& counts : timeline) {
    most = std::max(most, counts[0] + simulate::count_stopped(counts));
  }
  Plot plot(timeline.size(), most);
  OutcomeCounts totals{};
  const std::size_t between_labels = (timeline.size() + 4) / 5;
  for (std::size_t i = 0; i < timeline.size(); ++i) {
    const std::string time =
        format_time(report.timeline_start + report.timeline_step * static_cast<std::int64_t>(i));
    std::uint64_t below = timeline[i][0] + simulate::count_stopped(timeline[i]);
    for (std::size_t outcome = 0; outcome < totals.size(); ++outcome) {
      if (const std::uint64_t count = timeline[i][outcome]; count > 0) {
        const std::string_view word = engine::outcome_words[outcome];
        below -= count;
        plot.add_bar(i, below, count, word, fmt::format("{}: {} {}", time, grouped(count), word));
        totals[outcome] += count;
      }
    }
    if (i % between_labels == 0) {
      plot.add_label(i, time);
    }
  }
  std::string legend;
  for (std::size_t outcome = 0; outcome < totals.size(); ++outcome) {
    const std::string_view word = engine::outcome_words[outcome];
    legend += totals[outcome] == 0 ? "" : legend_entry(word, word);
  }
  const std::string title =
      fmt::format("Requests per {}, in UTC", base::format_duration(report.timeline_step));
  return plot.finish(title) + fmt::format(R"(<p class="legend">{}{}</p>)", title, legend);
}

std::string draw_peaks(const Peaks& peaks) {
  const std::span bands(std::ranges::find_if(peaks.bands, &Peaks::Band::keys), peaks.bands.end());
  Plot plot(bands.size(), std::ranges::max(bands, {}, &Peaks::Band::keys).keys);
  std::uint64_t within_left = peaks.keys - peaks.keys_over_limit;
  for (std::size_t i = 0; i < bands.size(); ++i) {
    const Peaks::Band& band = bands[i];
    const std::uint64_t within = std::min(band.keys, within_left);
    within_left -= within;
    plot.add_bar(i, 0, within, "passed", grouped(within) + " within the limit");
    plot.add_bar(i, within, band.keys - within, "limited",
                 grouped(band.keys - within) + " above it");
    plot.add_figure(i, band.keys);
    plot.add_label(i, bands.size() > 10 ? "≤ " + grouped(band.to) : format_band(band));
  }
  const std::string title = "Keys by their peak " + peaks.unit;
  return plot.finish(title) + fmt::format(R"(<p class="legend">{}{}{}</p>)", title,
                                          legend_entry("passed", "within the limit"),
                                          legend_entry("limited", "above it"));
}

std::string draw_table(const Section& section) {
  const auto cell = [&](std::string_view tag, std::size_t column, std::string_view text) {
    return fmt::format("<{0}{1}>{2}</{0}>", tag,
                       section.columns[column].holds_numbers ? R"( class="number")" : "",
                       escaped(text));
  };
  std::string html = R"(<div class="wide"><table><thead><tr>)";
  for (std::size_t i = 0; i < section.columns.size(); ++i) {
    html += cell("th", i, section.columns[i].title);
  }
  html += "</tr></thead><tbody>\n";
  for (const std::vector<std::string>& row : section.rows) {
    html += "<tr>";
    for (std::size_t i = 0; i < row.size(); ++i) {
      html += cell("td", i, row[i]);
    }
    html += "</tr>\n";
  }
  return html + "</tbody></table></div>";
}

}  // namespace

std::string to_html(const Findings& findings) {
  std::string body;
  for (const Section& section : summarise(findings)) {
    body += fmt::format("<section><h2>{}</h2>\n", escaped(section.title));
    for (const std::string& sentence : section.sentences) {
      body += fmt::format("<p>{}</p>\n", escaped(sentence));
    }
    body += section.rows.empty() ? "" : draw_table(section);
    body += section.timeline.empty() ? "" : draw_timeline(section.timeline, findings.report);
    body += section.peaks == nullptr ? "" : draw_peaks(*section.peaks);
    body += "</section>\n";
  }
  const std::size_t others = findings.logs.size() - 1;
  return fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Penstock replay</title>
<style>{}</style></head>
<body><main><h1>Penstock replay</h1><p class="source">{}{} under {}</p>
{}</main></body></html>
)",
                     style, escaped(findings.logs.front().name),
                     others == 0 ? "" : fmt::format(" and {} more", others),
                     escaped(findings.configs.front()), body);
}

}  // namespace penstock::cli
