// One client: what it sent, what is left of its quotas, and what can be done about it.

import { act } from "./actions.js";
import { get, messageOf, post } from "./api.js";
import { blockForm, blocksTable } from "./blocks.js";
import { recentNote } from "./clients.js";
import { h } from "./dom.js";
import { draftButton } from "./draft.js";
import { count, counted, duration, percent, spanOf } from "./format.js";
import { badge, bar, button, card, code, empty, figure, link, notice, table } from "./parts.js";
import { refusalsTable } from "./refusals.js";

/** @param {Api.Quota} quota */
const reset = ({ rule, key }) =>
  act(async () => {
    await post("keys/reset", { rule, key });
    return `Reset the quota under ${rule}.`;
  });

/** @param {Api.Quota} quota */
function standing({ ban_ms, retry_after_ms, reset_ms, waiting }) {
  if (ban_ms > 0) return badge("denied", `banned for ${duration(ban_ms)}`);
  if (waiting > 0) return badge("limited", `${count(waiting)} waiting`);
  if (retry_after_ms > 0) return badge("limited", `limited for ${duration(retry_after_ms)}`);
  return h("span.note", {}, reset_ms > 0 ? `Full in ${duration(reset_ms)}` : "Full");
}

/** @param {Api.Quota[]} quotas */
function quotasTable(quotas) {
  if (quotas.length === 0) {
    return empty(
      "rules",
      "No quotas",
      "No limit counts by this client's address or user id alone.",
    );
  }
  return table(
    [
      {
        title: "Rule",
        kind: "wide",
        cell: ({ rule, does, dry_run, shared }) => [
          h("strong", {}, rule),
          dry_run && badge("plain", "dry run"),
          shared && badge("plain", "shared"),
          h("p.note", {}, does),
        ],
      },
      {
        title: "Left",
        cell: ({ remaining, limit }) => [
          `${count(remaining)} of ${count(limit)}`,
          bar(limit, { good: remaining }),
        ],
      },
      { title: "Now", kind: "tight", cell: standing },
      {
        title: "Actions",
        kind: "actions",
        cell: (quota) => button("Reset", () => reset(quota), `Reset ${quota.rule}`),
      },
    ],
    quotas,
    (quota) => quota.rule,
  );
}

/** @type {Page} */
export async function clientPage({ ip, user }, status) {
  const subject = user === undefined ? { ip } : { user };
  const [recent, { refusals }, state] = await Promise.all([
    get("clients", { limit: 1000 }),
    get("refusals", { ...subject, limit: 10 }),
    // Quotas may need the store. The rest of the page is of use without it.
    get("quotas", subject).catch(messageOf),
  ]);
  // An IPv6 address is counted as its network.
  const network = typeof state === "string" ? ip : state.ip;
  const seen = recent.clients.find((each) =>
    user === undefined ? each.ip === network : each.user === user,
  );
  const blocks = typeof state === "string" ? [] : state.blocks;

  return [
    h(
      "div.subject",
      {},
      h("h2", {}, code(user ?? network ?? "")),
      badge("plain", user === undefined ? "address" : "user"),
      blocks.length > 0 && badge("denied", "blocked"),
      h("div.tools", {}, seen && draftButton(seen, spanOf(recent, status))),
    ),
    seen &&
      h(
        "div.figures",
        { key: "figures" },
        figure("Requests", count(seen.requests), recentNote(recent, status)),
        figure(
          "Share",
          percent(seen.requests, recent.requests),
          `Of ${counted(recent.requests, "request")}`,
        ),
        figure(
          "Stopped",
          count(seen.stopped),
          `${percent(seen.stopped, seen.requests)} of its requests`,
          "limited",
        ),
      ),
    h(
      "div.pair",
      { key: "steering" },
      card(
        { title: "Quotas", note: "Under each limit that counts by this client" },
        typeof state === "string" ? notice("bad", state) : quotasTable(state.quotas),
      ),
      card(
        { title: "Block", note: "Turn this client away, ahead of all rules" },
        blockForm(null, () => subject),
        blocksTable(blocks, status),
      ),
    ),
    card(
      { title: "Recent refusals", tools: link("All its refusals", "refusals", subject) },
      refusalsTable(refusals, subject),
    ),
  ];
}
