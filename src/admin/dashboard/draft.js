// A first rule for a noisy client.

import { act } from "./actions.js";
import { get } from "./api.js";
import { href } from "./format.js";
import { button } from "./parts.js";
import { previewDraft } from "./preview.js";

/**
 * YAML for exactly this text. The config would take `${` for a variable.
 * @param {string} text
 */
const quoted = (text) => JSON.stringify(text).replaceAll("${", () => "$${");

/**
 * A quarter of what the client got through in a minute, to one significant digit.
 * @type {(client: Api.Client, spanMs: number) => number}
 */
function limitFor({ requests, stopped }, spanMs) {
  const perMinute = (requests - stopped) / Math.max(spanMs / 60_000, 1);
  return Number(Math.max(perMinute / 4, 1).toPrecision(1));
}

/** @type {(client: Api.Client, spanMs: number, rules: Api.Rule[]) => string} */
function draftFor(client, spanMs, rules) {
  const [attribute, value] =
    client.ip === null ? ["user_id", client.user ?? ""] : ["ip", client.ip];
  const stem = `slow-${value.replace(/[^a-z0-9]+/gi, "-").slice(0, 40)}`.replace(/-+$/, "");
  const taken = new Set(rules.map((rule) => rule.name));
  let name = stem;
  for (let n = 2; taken.has(name); ++n) name = `${stem}-${n}`;
  // It goes ahead of the rules that would hide it, and `continue` keeps them in force.
  const first = rules.find((rule) => rule.enabled && rule.action !== "bypass");
  return `  - name: ${name}
    priority: ${first ? first.priority - 1 : (rules.at(-1)?.priority ?? 0)}
    conditions:
      ${attribute}: ${quoted(value)}
    limit_by: ${attribute}
    strategy: sliding_window
    limit: ${limitFor(client, spanMs)}
    interval: 1m
    continue: true
`;
}

/**
 * @param {Api.Client} client
 * @param {number} spanMs The time in which it sent its requests.
 */
export function draftButton(client, spanMs) {
  const draft = async () => {
    const { rules } = await get("rules");
    location.hash = href("preview");
    previewDraft(draftFor(client, spanMs, rules));
  };
  return button("Draft rule", () => act(draft), `Draft rule for ${client.user ?? client.ip}`);
}
