// The parts that pages are made of.

import { h } from "./dom.js";
import { href } from "./format.js";
import { icon } from "./icons.js";

/** @type {(head: {title: string, note?: Content, tools?: Content}, ...body: Content[]) => Tag} */
export const card = ({ title, note, tools }, ...body) =>
  h(
    "section.card",
    { key: title, "aria-label": title },
    h(
      "header",
      {},
      h("div", {}, h("h2", {}, title), note && h("p.note", {}, note)),
      h("div.tools", {}, tools),
    ),
    body,
  );

/** @type {(label: string, value: string, note: Content, tone?: string) => Tag} */
export const figure = (label, value, note, tone) =>
  h(
    "div.figure",
    { role: "group", "aria-label": label },
    h("p.label", {}, tone && dot(tone), label),
    h("p.value", {}, value),
    h("p.note", {}, note),
  );

/** @type {(symbol: import("./icons.js").Icon, title: string, ...note: Content[]) => Tag} */
export const empty = (symbol, title, ...note) =>
  h("div.empty", { key: "empty" }, icon(symbol), h("h3", {}, title), h("p.note", {}, note));

/** @type {(tone: "bad" | "warning", ...content: Content[]) => Tag} */
export const notice = (tone, ...content) =>
  h(`div.notice.${tone}`, { key: "notice", role: "alert" }, icon("alert"), h("div", {}, content));

/** @param {Api.Diagnostic[]} list */
export const diagnostics = (list) =>
  list.map(({ severity, text }) =>
    notice(severity === "error" ? "bad" : "warning", h("pre", {}, text.trimEnd())),
  );

/** @type {(tone: string, text?: string) => Tag} */
export const badge = (tone, text = tone) => h(`span.badge.${tone}`, {}, text);

/** @param {string} tone */
export const dot = (tone) => h(`span.dot.${tone}`);

/** @param {string} text */
export const code = (text) => h("code", {}, text);

/** @type {(text: Content, page: string, query?: Query) => Tag} */
export const link = (text, page, query) => h("a", { href: href(page, query) }, text);

/** @type {(text: string, onclick: () => unknown, label?: string) => Tag} */
export const button = (text, onclick, label) =>
  h("button", { type: "button", onclick, "aria-label": label }, text);

/** @type {(label: string, control: Tag) => Tag} */
export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);

/** @type {(name: string, options: Record<string, string>) => Tag} */
export const select = (name, options) =>
  h(
    "select",
    { name },
    Object.entries(options).map(([value, text]) => h("option", { value }, text)),
  );

/**
 * Links that each set one parameter of a page.
 * @type {(page: string, name: string, chosen: string, options: Record<string, string>) => Tag}
 */
export const choice = (page, name, chosen, options) =>
  h(
    "div.choice",
    {},
    Object.entries(options).map(([value, text]) =>
      h(
        "a",
        { href: href(page, { [name]: value }), "aria-current": value === chosen && "true" },
        text,
      ),
    ),
  );

/** @type {(whole: number, parts: Record<string, number>) => Tag} */
export const bar = (whole, parts) =>
  h(
    "div.bar",
    { "aria-hidden": "true" },
    Object.entries(parts).map(([tone, part]) =>
      h(`span.${tone}`, {
        drawn: (/** @type {HTMLElement} */ span) => {
          span.style.width = `${whole > 0 ? (100 * part) / whole : 0}%`;
        },
      }),
    ),
  );

/**
 * @template Row
 * @param {(Column<Row> | false)[]} wanted
 * @param {Row[]} rows
 * @param {(row: Row) => string} keyOf
 * @param {{holds?: boolean}} options
 */
export function table(wanted, rows, keyOf, { holds } = {}) {
  const columns = wanted.filter((column) => column !== false);
  const whole = h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        columns.map(({ title, kind }) =>
          h("th", { scope: "col", class: kind }, h("span", {}, title)),
        ),
      ),
    ),
    h(
      "tbody",
      { holds },
      rows.map((row) =>
        h(
          "tr",
          { key: keyOf(row) },
          columns.map(({ title, kind, cell }) =>
            h("td", { class: kind, "data-title": title }, cell(row)),
          ),
        ),
      ),
    ),
  );
  return h("div.rows", {}, whole);
}
