// The rules in force, with their counts.

import { act, redraw } from "./actions.js";
import { get, post } from "./api.js";
import { h } from "./dom.js";
import { clock, count, counted } from "./format.js";
import { badge, bar, button, card, code, empty, link, table } from "./parts.js";

const mostRows = 200;

/** @type {Record<string, string>} */
const tones = {
  rate_limit: "limited",
  deny: "denied",
  bypass: "good",
  redirect: "redirected",
  challenge: "challenged",
};

let search = "";

/** @type {(rule: string | null, filters: Query) => Content} */
export const ruleLink = (rule, filters) =>
  rule !== null && link(rule, "refusals", { ...filters, rule });

const noRules = () =>
  empty("rules", "No rules", "Every request is forwarded. ", link("Try a draft", "preview"), ".");

/** @param {Api.Rule} rule */
const nameOf = ({ name, dry_run, enabled }) => [
  h("strong", {}, dry_run ? name : ruleLink(name, {})),
  dry_run && badge("plain", "dry run"),
  !enabled && badge("plain", "disabled"),
];

/** @type {Column<Api.Rule>[]} */
const counts = [
  { title: "Matched", kind: "number", cell: (rule) => count(rule.matched) },
  {
    title: "Stopped",
    kind: "number",
    cell: (rule) =>
      rule.dry_run ? h("span.note", {}, `would ${count(rule.would_stop)}`) : count(rule.stopped),
  },
];

/** @type {(rules: Api.Rule[], rows: number) => Tag} */
export function busiestRulesTable(rules, rows) {
  if (rules.length === 0) return noRules();
  const busiest = [...rules].sort((a, b) => b.matched - a.matched).slice(0, rows);
  /** @param {Api.Rule} rule */
  const cell = (rule) => [
    nameOf(rule),
    bar(busiest[0].matched, { passed: rule.matched - rule.stopped, limited: rule.stopped }),
  ];
  return table([{ title: "Rule", kind: "wide", cell }, ...counts], busiest, (rule) => rule.name);
}

/** @param {Api.Reload} reload */
function changesOf({ added, removed, changed }) {
  const lists = Object.entries({ added, removed, changed }).filter(([, list]) => list.length > 0);
  return (
    lists.map(([verb, list]) => `${counted(list.length, "rule")} ${verb}`).join(", ") ||
    "no rule changed"
  );
}

const reloadFile = () =>
  act(async () => {
    const reload = await post("reload");
    if (!reload.ok) throw new Error("The file has errors, so nothing changed.");
    return `Reloaded: ${changesOf(reload)}.`;
  });

/** @param {Api.Rule[]} rules */
const rulesTable = (rules) =>
  table(
    [
      {
        title: "Rule",
        cell: (rule) => [nameOf(rule), h("p.note", {}, `Priority ${rule.priority}`)],
      },
      { title: "When", kind: "wide", cell: (rule) => code(rule.when) },
      {
        title: "Does",
        kind: "wide",
        cell: (rule) => [badge(tones[rule.action], rule.action), h("p.note", {}, rule.does)],
      },
      ...counts,
    ],
    rules,
    (rule) => rule.name,
  );

/** @type {Page} */
export async function rulesPage(_, { config, last_reload }) {
  const { rules } = await get("rules");
  const found = rules.filter(({ name, when }) =>
    `${name} ${when}`.toLowerCase().includes(search.toLowerCase()),
  );
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => {
    search = target.value;
    redraw();
  };
  const note = [
    config === null
      ? "Penstock runs without a config file."
      : ["To change them, edit ", code(config), "."],
    last_reload?.ok && ` Reloaded at ${clock(last_reload.time)}: ${changesOf(last_reload)}.`,
  ];
  const tools = [
    h("input", {
      type: "search",
      value: search,
      oninput,
      placeholder: "Search",
      "aria-label": "Search the rules",
    }),
    config !== null && button("Reload", reloadFile),
  ];
  return card(
    { title: "In order of evaluation", note, tools },
    rules.length === 0 && noRules(),
    rules.length > 0 &&
      found.length === 0 &&
      empty("explain", "No rule matches", "Names and conditions are searched."),
    found.length > 0 && rulesTable(found.slice(0, mostRows)),
    found.length > mostRows &&
      h("footer", {}, `The first ${mostRows} of ${count(found.length)}. Search for the others.`),
  );
}
