// The busiest clients, and the way to any other.

import { submitting } from "./actions.js";
import { get } from "./api.js";
import { blockForm, blocksTable } from "./blocks.js";
import { h } from "./dom.js";
import { draftButton } from "./draft.js";
import { count, duration, href, spanOf } from "./format.js";
import { badge, bar, card, choice, code, empty, field, link, select, table } from "./parts.js";
import { ruleLink } from "./rules.js";

const orders = { requests: "Most requests", stopped: "Most stopped" };
const kinds = { ip: "Address", user: "User" };

/** @type {(recent: Api.Clients, status: Api.Status) => string} */
export const recentNote = (recent, status) => `In the last ${duration(spanOf(recent, status))}`;

/** @type {(recent: Api.Clients, status: Api.Status, options: {isBrief: boolean}) => Tag} */
export function clientsTable(recent, status, { isBrief }) {
  if (recent.clients.length === 0) {
    return empty("clients", "No clients to show", "They are counted from recent requests.");
  }
  const most = Math.max(...recent.clients.map((client) => client.requests));
  return table(
    [
      {
        title: "Client",
        kind: "wide",
        cell: ({ ip, user, blocked, requests, stopped }) => [
          link(code(user ?? ip ?? ""), "client", { ip, user }),
          user !== null && badge("plain", "user"),
          blocked && badge("denied", "blocked"),
          bar(most, { passed: requests - stopped, limited: stopped }),
        ],
      },
      { title: "Requests", kind: "number", cell: (client) => count(client.requests) },
      { title: "Stopped", kind: "number", cell: (client) => count(client.stopped) },
      !isBrief && {
        title: "Last stopped by",
        cell: ({ rule, ip, user }) => ruleLink(rule, { ip, user }),
      },
      {
        title: "Actions",
        kind: "actions",
        cell: (client) => draftButton(client, spanOf(recent, status)),
      },
    ],
    recent.clients,
    ({ ip, user }) => `${ip} ${user}`,
  );
}

const subjectFields = () => [
  field("Kind", select("kind", kinds)),
  field(
    "Address or user id",
    h("input", { name: "name", required: true, spellcheck: "false", autocapitalize: "off" }),
  ),
];

/** @type {Page} */
export async function clientsPage({ by = "requests" }, status) {
  const [recent, { blocks }] = await Promise.all([
    get("clients", { by, limit: 20 }),
    get("blocks"),
  ]);
  const open = submitting(
    ({ kind, name }) => (location.hash = href("client", { [kind]: name.trim() })),
  );
  return [
    card(
      {
        title: "Top clients",
        note: recentNote(recent, status),
        tools: choice("clients", "by", by, orders),
      },
      clientsTable(recent, status, { isBrief: false }),
    ),
    card(
      { title: "Find a client", note: "See its quota, even if it has sent nothing lately" },
      h("form.inline", { onsubmit: open }, subjectFields(), h("button", {}, "Find")),
    ),
    card(
      {
        title: "Blocks",
        note: "A block turns away an address, a range or a user, ahead of all rules",
      },
      blockForm(subjectFields(), ({ kind, name }) => ({ [kind]: name.trim() })),
      blocksTable(blocks, status),
    ),
  ];
}
