// Recent refusals. Each value is a link that narrows the list to it.

import { get } from "./api.js";
import { h } from "./dom.js";
import { clock, href } from "./format.js";
import { icon } from "./icons.js";
import { badge, card, code, empty, link, table } from "./parts.js";
import { ruleLink } from "./rules.js";

const filterNames = ["outcome", "rule", "ip", "user", "method", "host", "path"];

/** @type {(refusals: Api.Refusal[], filters: Query) => Tag} */
export function refusalsTable(refusals, filters) {
  if (refusals.length === 0) {
    const note =
      Object.keys(filters).length > 0
        ? "None of the recent ones match."
        : "Recent requests all passed.";
    return empty("refusals", "No refusals", note);
  }
  /** @type {(name: string, value: string, content?: Content) => Content} */
  const by = (name, value, content = code(value)) =>
    value && link(content, "refusals", { ...filters, [name]: value });
  return table(
    [
      { title: "Time", kind: "tight", cell: ({ time }) => h("span.note", {}, clock(time)) },
      {
        title: "Outcome",
        kind: "tight",
        cell: ({ outcome, status }) => [
          by("outcome", outcome, badge(outcome)),
          h("span.note", {}, status > 0 ? String(status) : "client left"),
        ],
      },
      {
        title: "Rule",
        cell: ({ rule, error }) => [ruleLink(rule, filters), error && h("p.note", {}, error)],
      },
      {
        title: "Client",
        cell: ({ ip, user }) => [by("ip", ip), user && h("p", {}, by("user", user))],
      },
      {
        title: "Request",
        kind: "wide",
        cell: ({ method, host, path, user_agent }) => [
          by("method", method),
          " ",
          by("path", path),
          h("p.note", {}, by("host", host, host), user_agent && [" · ", h("bdi", {}, user_agent)]),
        ],
      },
      {
        title: "Actions",
        kind: "actions",
        cell: ({ ip, user }) =>
          h("a.button", { href: href("client", user === null ? { ip } : { user }) }, "Client"),
      },
    ],
    refusals,
    ({ time, ip, path }) => `${time} ${ip} ${path}`,
    { holds: true },
  );
}

/** @type {Page} */
export async function refusalsPage(query) {
  const chosen = Object.entries(query).filter(([name]) => filterNames.includes(name));
  const filters = Object.fromEntries(chosen);
  const { refusals } = await get("refusals", filters);
  const chips = chosen.map(([name, value]) =>
    h(
      "a.chip",
      {
        key: name,
        href: href("refusals", { ...filters, [name]: null }),
        "aria-label": `Remove the filter ${name}`,
      },
      h("span.note", {}, name),
      code(value),
      icon("close"),
    ),
  );
  return card(
    {
      title: "Recent refusals",
      note: "Newest first. Choose any value to filter by it",
      tools: chips,
    },
    refusalsTable(refusals, filters),
  );
}
