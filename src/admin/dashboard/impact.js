// What a draft would have changed.

import { h } from "./dom.js";
import { count, counted, duration, percent } from "./format.js";
import { stopped } from "./outcomes.js";
import { badge, card, code, empty, figure, link, notice, table } from "./parts.js";
import { timelineChart } from "./timeline.js";

/** @type {(rule: Api.JudgedRule, isDraft: boolean) => Content} */
function warnings({ name, lacks, caveat, dry_run, outcomes }, isDraft) {
  const rule = h("strong", {}, name);
  return [
    lacks && notice("warning", rule, ` was not judged. It needs ${lacks}, which is not recorded.`),
    isDraft && caveat && notice("warning", rule, `: ${caveat}`),
    isDraft &&
      dry_run &&
      notice(
        "warning",
        rule,
        ` is a dry run. In force, it would stop ${counted(stopped(outcomes), "request")}.`,
      ),
  ];
}

/** @param {Api.Report["comparison"]} comparison */
const clientsCard = ({ clients, clients_changed }) =>
  card(
    {
      title: "Clients affected",
      note: clients.length < clients_changed && `The first ${clients.length}`,
    },
    table(
      [
        {
          title: "Client",
          kind: "wide",
          cell: ({ name, is_user }) => [
            link(code(name), "client", is_user ? { user: name } : { ip: name }),
            is_user && badge("plain", "user"),
          ],
        },
        { title: "Requests", kind: "number", cell: (client) => count(client.requests) },
        { title: "Stopped now", kind: "number", cell: (client) => count(client.stopped[0]) },
        {
          title: "With the draft",
          kind: "number",
          cell: (client) => h("strong", {}, count(client.stopped[1])),
        },
      ],
      clients,
      ({ name, is_user }) => `${is_user} ${name}`,
    ),
  );

/** @param {Api.Change[]} changes */
const changesCard = (changes) =>
  card(
    { title: "Changes" },
    table(
      [
        { title: "Now", cell: (change) => [badge(change.from), " ", change.from_rule] },
        { title: "With the draft", cell: (change) => [badge(change.to), " ", change.to_rule] },
        { title: "Requests", kind: "number", cell: (change) => count(change.requests) },
      ],
      changes,
      () => "",
    ),
  );

/** @param {Api.JudgedRule} rule */
const peaksCard = ({ name, peaks }) =>
  peaks &&
  peaks.keys > 1 &&
  card(
    {
      title: `Choosing a limit for ${name}`,
      note: `The fewest requests ${peaks.unit} that would spare`,
    },
    h(
      "div.gauges",
      {},
      Object.entries({
        "Half of the clients": peaks.p50,
        "99% of them": peaks.p99,
        "All of them": peaks.max,
      }).map(([label, limit]) =>
        h("div", {}, h("p.label", {}, label), h("strong", {}, count(limit))),
      ),
    ),
  );

/** @type {(report: Api.Report, names: string[]) => Content} */
export function impact(report, names) {
  const { requests, comparison, timeline_start, first, last } = report;
  if (timeline_start === null || first === null || last === null) {
    return empty("preview", "The draft is valid", "There is no recent traffic to try it on.");
  }
  const { rules, timeline } = report.runs[1];
  const { newly_stopped, newly_passed, clients_changed } = comparison;
  const note = `${counted(requests, "request")} over ${duration(last - first)}, replayed from empty counters`;
  return [
    rules.map((rule) => warnings(rule, names.includes(rule.name))),
    h(
      "div.figures",
      {},
      figure(
        "Newly stopped",
        count(newly_stopped),
        `${percent(newly_stopped, requests)} of requests`,
        "limited",
      ),
      figure(
        "Newly passed",
        count(newly_passed),
        `${percent(newly_passed, requests)} of requests`,
        "passed",
      ),
      figure("Clients changed", count(clients_changed), `Of ${counted(report.clients, "client")}`),
    ),
    card(
      { title: "With the draft", note },
      timelineChart(
        { start: timeline_start, step_ms: report.timeline_step, steps: timeline },
        { isLinked: false },
      ),
    ),
    comparison.clients.length > 0 && clientsCard(comparison),
    comparison.changes.length > 0 && changesCard(comparison.changes),
    rules.filter((rule) => names.includes(rule.name)).map(peaksCard),
  ];
}
