// What surrounds every page: navigation, the daemon's troubles, and the sign-in form.

import { redraw, submitting } from "./actions.js";
import { forgetToken, keepToken } from "./api.js";
import { h } from "./dom.js";
import { duration, href } from "./format.js";
import { icon } from "./icons.js";
import { code, dot, field, notice } from "./parts.js";
import { switchTheme } from "./theme.js";

/** @type {import("./icons.js").Icon[]} */
const sections = ["overview", "clients", "rules", "refusals", "upstreams", "explain", "preview"];

const mostErrors = 3;

/** @param {string} page */
export const titleOf = (page) => page[0].toUpperCase() + page.slice(1);

const brand = () => h("p.brand", {}, h("img", { src: "icon.svg", alt: "" }), "Penstock");

/** @type {(symbol: import("./icons.js").Icon, label: string, onclick: () => void) => Tag} */
const iconButton = (symbol, label, onclick) =>
  h("button.square", { onclick, title: label, "aria-label": label }, icon(symbol));

function signOut() {
  forgetToken();
  // A reload also drops the drafts and answers that pages keep.
  location.reload();
}

/** @param {Api.Status} status */
const troubles = ({ why_unready, store, last_reload }) => [
  why_unready && notice("warning", h("strong", {}, "Penstock is not ready: "), why_unready),
  store?.available === false &&
    notice(
      "warning",
      h("strong", {}, "The store does not answer. "),
      "Shared limits follow ",
      code(`on_failure: ${store.on_failure}`),
      ".",
    ),
  last_reload?.ok === false &&
    notice(
      "bad",
      h("strong", {}, "The config has errors, so the earlier rules stay in force."),
      last_reload.diagnostics
        .filter(({ severity }) => severity === "error")
        .slice(0, mostErrors)
        .map(({ text }) => h("pre", {}, text.trimEnd())),
      last_reload.diagnostics.length > mostErrors &&
        h("p", {}, code("penstock check"), " lists them all."),
    ),
  last_reload &&
    last_reload.needs_restart.length > 0 &&
    notice("warning", "Only a restart changes ", code(last_reload.needs_restart.join(", ")), "."),
];

/**
 * @param {object} state
 * @param {string} state.page
 * @param {Content} state.content Null while it loads.
 * @param {Api.Status | null} state.status
 * @param {string} state.failure Why the content is missing or old.
 * @param {boolean} state.isPaused
 * @param {() => void} state.togglePause
 */
export function frame({ page, content, status, failure, isPaused, togglePause }) {
  const section = page === "client" ? "clients" : page;
  const [tone, pulse] = isPaused
    ? ["plain", "Paused"]
    : failure
      ? ["bad", "Retrying"]
      : ["good", "Live"];
  return h(
    "div.frame",
    {},
    h(
      "aside",
      {},
      brand(),
      h(
        "nav",
        { "aria-label": "Pages" },
        sections.map((name) =>
          h(
            "a",
            { href: href(name), "aria-current": name === section && "page" },
            icon(name),
            titleOf(name),
          ),
        ),
      ),
      status &&
        h("p.note.about", {}, `Version ${status.version} · up ${duration(status.uptime_ms)}`),
    ),
    h(
      "main",
      {},
      h(
        "header",
        {},
        h("h1", { tabindex: -1 }, titleOf(page)),
        h(
          "div.tools",
          {},
          h(
            "button",
            { onclick: togglePause, title: isPaused ? "Resume updates" : "Pause updates" },
            dot(tone),
            pulse,
          ),
          iconButton("theme", "Switch between light and dark", switchTheme),
          iconButton("leave", "Sign out", signOut),
        ),
      ),
      failure &&
        notice("bad", h("strong", {}, failure), content && " What is shown may be out of date."),
      status && troubles(status),
      content && h("div.page", { key: page, "data-stale": Boolean(failure) }, content),
      !content &&
        !failure &&
        h("div.skeleton", { key: "loading", role: "progressbar", "aria-label": "Loading" }),
    ),
  );
}

/** @param {boolean} wasRefused */
export function signInForm(wasRefused) {
  const onsubmit = submitting(({ token }) => {
    keepToken(token);
    redraw();
  });
  return h(
    "main.sign-in",
    {},
    h(
      "form.card.stack",
      { onsubmit },
      brand(),
      h("h1", {}, "Sign in"),
      h(
        "p.note",
        {},
        "Run ",
        code("penstock dashboard"),
        " where Penstock runs. Open the link that it prints, or paste it here.",
      ),
      wasRefused && notice("bad", "Penstock did not accept that token."),
      field(
        "Token or link",
        h("input", { name: "token", type: "password", required: true, autocomplete: "off" }),
      ),
      h("button.primary", {}, "Sign in"),
    ),
  );
}
