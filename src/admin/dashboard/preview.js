// A draft rule, tried on recent traffic and then copied to the config file.

import { Question, redraw, submitting, toast } from "./actions.js";
import { post } from "./api.js";
import { h } from "./dom.js";
import { impact } from "./impact.js";
import { button, card, code, diagnostics, empty, link, notice } from "./parts.js";

const example = `  - name: per-address
    limit_by: ip
    strategy: sliding_window
    limit: 60
    interval: 1m
    continue: true
`;

let draft = example;
let previewed = "";

/** @type {Question<Api.Preview>} */
const question = new Question();

/** @param {string} text */
export function previewDraft(text) {
  draft = previewed = text;
  question.ask(post("preview", { draft }));
}

function copy() {
  document.querySelector("textarea")?.select();
  // navigator.clipboard is withheld from a page that comes over plain HTTP from another machine.
  if (document.execCommand("copy")) toast("Copied. Paste it under rules: in the config file.");
  else toast("The browser would not copy. The draft is selected, so copy it yourself.", "bad");
}

/** @param {Api.Status} status */
function editor({ config }) {
  const oninput = (/** @type {{target: HTMLTextAreaElement}} */ { target }) => {
    const wasPreviewed = draft === previewed;
    draft = target.value;
    if (wasPreviewed) redraw();
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) previewDraft(draft);
  };
  return h(
    "form.stack",
    { onsubmit: submitting(() => previewDraft(draft)) },
    h("textarea.mono", {
      "aria-label": "Draft rule in YAML",
      rows: 13,
      wrap: "off",
      required: true,
      spellcheck: "false",
      autocapitalize: "off",
      value: draft,
      oninput,
      onkeydown,
    }),
    h(
      "div.tools",
      {},
      h("button.primary", { title: "Ctrl+Enter" }, "Preview"),
      button("Copy", copy),
      h("span.note", {}, question.answer && draft !== previewed && "Edited since the preview"),
    ),
    h(
      "p.note",
      {},
      config === null
        ? [
            "Penstock runs without a config file. ",
            code("penstock init"),
            " writes one to paste the rule into.",
          ]
        : [
            "To put it in force, paste it under ",
            code("rules:"),
            " in ",
            code(config),
            " and save. Then watch its counts in ",
            link("Rules", "rules"),
            ".",
          ],
    ),
  );
}

/** @type {Page} */
export async function previewPage(_, status) {
  const { answer, error, pending } = question;
  return h(
    "div.bench",
    {},
    card(
      { title: "Draft", note: "A rule with the name of a running one replaces it" },
      editor(status),
    ),
    h(
      "div.results",
      { "aria-live": "polite", "aria-busy": pending && "true" },
      error && notice("bad", error),
      answer && [
        diagnostics(answer.diagnostics),
        answer.report && impact(answer.report, answer.names),
      ],
      !answer &&
        !error &&
        empty(
          "preview",
          pending ? "Replaying recent traffic" : "Try a rule before it is real",
          "Recent requests go through the engine with and without the draft. Nothing is changed.",
        ),
    ),
  );
}
