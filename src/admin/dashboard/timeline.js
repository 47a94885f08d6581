// Outcomes over time, as stacked bars.

import { h } from "./dom.js";
import { clock, count, duration } from "./format.js";
import { added, outcomes, stopped, total } from "./outcomes.js";
import { dot, link } from "./parts.js";

const mostBars = 80;
const roundSeconds = [1, 2, 4, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];

/**
 * The shortest round time of at least `leastMs` that is a whole number of `unitMs`.
 * @type {(leastMs: number, unitMs: number) => number}
 */
const roundedUp = (leastMs, unitMs) =>
  roundSeconds.map((s) => s * 1000).find((ms) => ms >= leastMs && ms % unitMs === 0) ??
  Math.ceil(leastMs / unitMs) * unitMs;

/**
 * Joins steps into bars that keep to the clock, so that a finished bar never changes.
 * @param {Api.Timeline} timeline
 */
function barsOf({ start, step_ms, steps }) {
  const width = roundedUp((step_ms * steps.length) / mostBars, step_ms);
  /** @type {Map<number, Api.Outcomes>} */
  const bars = new Map();
  steps.forEach((step, i) => {
    const time = Math.floor((start + i * step_ms) / width) * width;
    const earlier = bars.get(time);
    bars.set(time, earlier ? added([earlier, step]) : step);
  });
  return { width, bars: [...bars] };
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Api.Timeline} timeline
 */
function draw(canvas, timeline) {
  const style = getComputedStyle(canvas);
  // A canvas knows no variables, so the style sheet's colours are resolved through a property.
  const colour = (/** @type {string} */ name) => {
    canvas.style.color = `var(--${name})`;
    return style.color;
  };
  const { width, bars } = barsOf(timeline);
  const labelEvery = roundedUp((width * bars.length) / 7, width);
  const labelOf = (/** @type {number} */ i) =>
    bars[i][0] % labelEvery === 0 ? clock(bars[i][0]) : null;
  const ticks = { color: colour("muted"), font: { family: style.fontFamily, size: 11 } };

  const chart =
    Chart.getChart(canvas) ??
    new Chart(canvas, { type: "bar", data: { datasets: outcomes.map((label) => ({ label })) } });
  chart.data.labels = bars.map(([time]) => clock(time));
  outcomes.forEach((outcome, i) =>
    Object.assign(chart.data.datasets[i], {
      data: bars.map(([, counts]) => counts[outcome]),
      backgroundColor: colour(outcome),
      barPercentage: 0.95,
      maxBarThickness: 40,
    }),
  );
  chart.options = {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "index", intersect: false },
    scales: {
      x: {
        stacked: true,
        grid: { display: false, drawBorder: false },
        ticks: { ...ticks, maxRotation: 0, autoSkipPadding: 16, callback: labelOf },
      },
      y: {
        stacked: true,
        grid: { color: colour("line"), drawBorder: false, tickLength: 0 },
        ticks: { ...ticks, maxTicksLimit: 5, precision: 0, padding: 8 },
        title: { ...ticks, display: true, text: `Requests per ${duration(width)}` },
      },
    },
    plugins: {
      legend: { display: false },
      tooltip: {
        padding: 10,
        boxPadding: 4,
        filter: (/** @type {{raw: number}} */ bar) => bar.raw > 0,
      },
    },
  };
  chart.update();
}

/**
 * @param {Api.Timeline} timeline
 * @param {{isLinked: boolean}} options Whether the legend leads to the refusals.
 */
export function timelineChart(timeline, { isLinked }) {
  const sums = added(timeline.steps);
  const legend = outcomes
    .filter((outcome) => sums[outcome] > 0)
    .map((outcome) => {
      const entry = [dot(outcome), outcome, " ", h("strong", {}, count(sums[outcome]))];
      const leads = isLinked && outcome !== "passed";
      return h("li", { key: outcome }, leads ? link(entry, "refusals", { outcome }) : entry);
    });
  return [
    h("ul.legend", {}, legend),
    h(
      "div.chart",
      { key: "chart" },
      h("canvas", {
        role: "img",
        "aria-label": `Outcomes over time: ${stopped(sums)} of ${total(sums)} requests stopped`,
        drawn: (/** @type {HTMLCanvasElement} */ canvas) => draw(canvas, timeline),
      }),
    ),
  ];
}

export function releaseRemovedCharts() {
  for (const chart of Object.values(Chart.instances)) {
    if (!chart.canvas.isConnected) chart.destroy();
  }
}
