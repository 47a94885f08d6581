// What the rules do with one request, and why.

import { Question, submitting } from "./actions.js";
import { post } from "./api.js";
import { h } from "./dom.js";
import { count, duration } from "./format.js";
import { badge, card, code, empty, field, notice, table } from "./parts.js";

const mostRows = 200;

/** @type {Record<string, string>} */
const typed = { method: "GET", url: "/", ip: "", user: "", headers: "", claims: "", body: "" };

/** @type {Question<Api.Explanation>} */
const question = new Question();

/** @param {string} text */
const lines = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

const onsubmit = submitting(({ method, url, ip, user, headers, claims, body }) =>
  question.ask(
    post("explain", {
      method: method.trim(),
      url: url.trim(),
      ip: ip.trim() || undefined,
      user: user || undefined,
      headers: lines(headers),
      claims: lines(claims),
      body: body || undefined,
    }),
  ),
);

/** @type {(label: string, tag: string, name: string, props: Tag["props"]) => Tag} */
const entry = (label, tag, name, props) =>
  field(
    label,
    h(`${tag}.mono`, {
      ...props,
      name,
      value: typed[name],
      spellcheck: "false",
      autocapitalize: "off",
      oninput: (/** @type {{target: HTMLInputElement}} */ { target }) =>
        (typed[name] = target.value),
    }),
  );

const form = () =>
  h(
    "form.stack",
    { onsubmit },
    h(
      "div.request-line",
      {},
      entry("Method", "input", "method", { required: true }),
      entry("Path or URL", "input", "url", { required: true }),
    ),
    entry("Client address", "input", "ip", { placeholder: "192.0.2.1" }),
    entry("User id", "input", "user", { placeholder: "Not signed in" }),
    entry("Headers, one a line", "textarea", "headers", {
      rows: 3,
      placeholder: "User-Agent: curl/8.5.0",
    }),
    h(
      "details",
      {},
      h("summary", {}, "Claims and body"),
      entry("Claims, one a line", "textarea", "claims", { rows: 2, placeholder: "plan=free" }),
      entry("Body", "textarea", "body", { rows: 3 }),
    ),
    h("div.tools", {}, h("button.primary", {}, "Explain")),
  );

/** @param {Api.Explanation} explanation */
function verdictCard({ verdict, client, user, path }) {
  /** @param {Api.Fact} fact */
  const told = ({ value, why }) => [value === null ? "None" : code(value), h("p.note", {}, why)];
  const facts = Object.entries({
    Rule: verdict.rule ?? "None decided",
    Status: verdict.status && String(verdict.status),
    Reason: verdict.reason,
    "Retry after": verdict.retry_after && duration(verdict.retry_after * 1000),
    "Quota left": typeof verdict.remaining === "number" && count(verdict.remaining),
    Delay: verdict.delay_ms && `${count(verdict.delay_ms)} ms`,
    Upstream: verdict.upstream,
    Location: verdict.location,
    Client: told(client),
    User: told(user),
    Path: told(path),
  });
  return card(
    { title: "Verdict", tools: badge(verdict.outcome) },
    h(
      "dl",
      {},
      facts.map(([name, fact]) => (fact ? [h("dt", {}, name), h("dd", {}, fact)] : null)),
    ),
  );
}

/** @param {Api.Explanation} explanation */
function rulesCard({ rules }) {
  const shown = rules.filter(({ standing }, i) => i < mostRows || standing === "matched");
  const note =
    shown.length < rules.length &&
    `The first ${mostRows} of ${count(rules.length)}, and all that matched`;
  return (
    rules.length > 0 &&
    card(
      { title: "Rule by rule", note },
      table(
        [
          { title: "Rule", cell: ({ name }) => h("strong", {}, name) },
          {
            title: "Standing",
            kind: "tight",
            cell: ({ standing }) =>
              badge(standing === "matched" ? "passed" : "plain", standing.replace("_", " ")),
          },
          { title: "Why", cell: ({ why }) => why },
        ],
        shown,
        ({ name }) => name,
      ),
    )
  );
}

/** @type {Page} */
export async function explainPage() {
  const { answer, error, pending } = question;
  return h(
    "div.bench",
    {},
    card(
      { title: "Request", note: "Judged from empty counters. Nothing is sent or charged" },
      form(),
    ),
    h(
      "div.results",
      { "aria-live": "polite", "aria-busy": pending && "true" },
      error && notice("bad", error),
      answer && [verdictCard(answer), rulesCard(answer)],
      !answer &&
        !error &&
        empty(
          "explain",
          "Describe a request",
          "See what the rules make of it, and why each did or did not match.",
        ),
    ),
  );
}
