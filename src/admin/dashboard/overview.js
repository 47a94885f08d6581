// The first page: how much is stopped, who sends it, and which rules act.

import { get } from "./api.js";
import { clientsTable, recentNote } from "./clients.js";
import { h } from "./dom.js";
import { count, counted, percent } from "./format.js";
import { added, stopped, total } from "./outcomes.js";
import { card, choice, code, empty, figure, link } from "./parts.js";
import { busiestRulesTable } from "./rules.js";
import { timelineChart } from "./timeline.js";

const spans = { "5m": "5 minutes", "1h": "1 hour" };
const rows = 5;
const fewestSteps = 30;

/**
 * Leaves out the time before the start, but for enough to keep the first bars narrow.
 * @type {(timeline: Api.Timeline, status: Api.Status) => Api.Timeline}
 */
function sinceTheStart({ start, step_ms, steps }, { uptime_ms }) {
  const kept = steps.slice(-Math.max(Math.ceil(uptime_ms / step_ms) + 1, fewestSteps));
  return { start: start + (steps.length - kept.length) * step_ms, step_ms, steps: kept };
}

/** @type {Page} */
export async function overviewPage({ span = "5m" }, status) {
  const [timeline, clients, { rules }, { upstreams }] = await Promise.all([
    get("timeline", { span }),
    get("clients", { limit: rows }),
    get("rules"),
    get("upstreams"),
  ]);
  const sums = added(timeline.steps);
  const all = total(sums);
  const seconds = Math.min(status.uptime_ms, status.now - timeline.start) / 1000;
  const endpoints = upstreams.flatMap((upstream) => upstream.endpoints);
  const serving = endpoints.filter((endpoint) => endpoint.in_service).length;

  return [
    h(
      "div.figures",
      {},
      figure("Requests", count(all), `${count(all / Math.max(seconds, 1))} a second`),
      figure("Passed", count(sums.passed), `${percent(sums.passed, all)} of requests`, "passed"),
      figure(
        "Stopped",
        count(stopped(sums)),
        [
          `${percent(stopped(sums), all)} of requests`,
          status.blocks > 0 && [" · ", link(counted(status.blocks, "block"), "clients")],
        ],
        "limited",
      ),
      figure(
        "Upstreams",
        `${serving} of ${endpoints.length}`,
        link("endpoints in service", "upstreams"),
        serving < endpoints.length ? "bad" : "good",
      ),
    ),
    card(
      { title: "Outcomes over time", tools: choice("overview", "span", span, spans) },
      all > 0
        ? timelineChart(sinceTheStart(timeline, status), { isLinked: true })
        : empty(
            "overview",
            "No requests in this time",
            "They show here as they arrive. For sample traffic, run ",
            code("penstock demo --traffic"),
            ".",
          ),
    ),
    h(
      "div.pair",
      {},
      card(
        {
          title: "Top clients",
          note: recentNote(clients, status),
          tools: link("All clients", "clients"),
        },
        clientsTable(clients, status, { isBrief: true }),
      ),
      card(
        { title: "Busiest rules", note: "Since the start", tools: link("All rules", "rules") },
        busiestRulesTable(rules, rows),
      ),
    ),
  ];
}
