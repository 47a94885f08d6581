// Shows the page that the address names, and keeps it fresh.

import { ApiError, forgetToken, get, hasToken, keepToken, messageOf } from "./api.js";
import { clientPage } from "./client.js";
import { clientsPage } from "./clients.js";
import { render } from "./dom.js";
import { explainPage } from "./explain.js";
import { href } from "./format.js";
import { frame, signInForm, titleOf } from "./frame.js";
import { overviewPage } from "./overview.js";
import { previewPage } from "./preview.js";
import { refusalsPage } from "./refusals.js";
import { rulesPage } from "./rules.js";
import { applyTheme } from "./theme.js";
import { releaseRemovedCharts } from "./timeline.js";
import { upstreamsPage } from "./upstreams.js";

const periodMs = 2000;

/** @type {Record<string, Page>} */
const pages = {
  overview: overviewPage,
  clients: clientsPage,
  client: clientPage,
  rules: rulesPage,
  refusals: refusalsPage,
  upstreams: upstreamsPage,
  explain: explainPage,
  preview: previewPage,
};

const app = /** @type {HTMLElement} */ (document.getElementById("app"));

/** @type {Parameters<typeof frame>[0]} */
const state = { page: "", content: null, status: null, failure: "", isPaused: false, togglePause };
/** @type {Record<string, string>} */
let query = {};
let wasRefused = false;
let latestRefresh = 0;
let timer = 0;

function togglePause() {
  state.isPaused = !state.isPaused;
  refresh();
}

function draw(isUnasked = false) {
  const hadFocus = app.contains(document.activeElement);
  render(app, hasToken() ? frame(state) : signInForm(wasRefused), isUnasked);
  releaseRemovedCharts();
  if (!hasToken()) app.querySelector("input")?.focus();
  else if (hadFocus && !app.contains(document.activeElement)) focusHeading();
}

const focusHeading = () => app.querySelector("h1")?.focus({ preventScroll: true });

/** @returns {Promise<Partial<typeof state>>} */
async function load() {
  try {
    const { page } = state;
    const status = await get("status");
    return { status, content: await pages[page](query, status), failure: "" };
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) {
      wasRefused = true;
      forgetToken();
    }
    return { failure: messageOf(error) };
  }
}

async function refresh(isUnasked = false) {
  clearTimeout(timer);
  const mine = ++latestRefresh;
  const started = performance.now();
  const loaded = hasToken() ? await load() : {};
  if (mine !== latestRefresh) return;
  Object.assign(state, loaded);
  draw(isUnasked);
  if (hasToken() && !state.isPaused && !document.hidden) {
    // A daemon that is slow to answer is asked less often.
    timer = setTimeout(() => refresh(true), periodMs + 2 * (performance.now() - started));
  }
}

function navigate() {
  if (location.hash.startsWith("#token=")) {
    keepToken(location.hash);
    history.replaceState(null, "", href("overview"));
  }
  const [, name = "", parameters] = /^#\/(\w+)(.*)/.exec(location.hash) ?? [];
  const page = Object.hasOwn(pages, name) ? name : "overview";
  query = Object.fromEntries(new URLSearchParams(parameters));
  // Another client's buttons must not linger under this one's address.
  if (page !== state.page || page === "client") {
    const isFirst = state.page === "";
    Object.assign(state, { page, content: null, failure: "" });
    document.title = `${titleOf(page)} · Penstock`;
    draw();
    scrollTo(0, 0);
    if (!isFirst) focusHeading();
  }
  refresh();
}

addEventListener("hashchange", navigate);
addEventListener("redraw", () => refresh());
document.addEventListener("visibilitychange", () => {
  if (!document.hidden && !state.isPaused) refresh(true);
});
applyTheme();
navigate();
