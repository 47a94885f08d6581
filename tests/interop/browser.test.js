// What a visitor meets, in headless Chromium: the challenge, and refusals across origins.

/* global document */

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { test } from "node:test";

import { launchChromium } from "./chromium.js";
import { listen, startPenstock, temporaryFolder, waitUntil } from "./harness.js";

const browser = await launchChromium();

const challenge = { name: "everyone", action: "challenge", difficulty: 1 };

// An application whose every page says which target it was asked for.
function startApplication(t) {
  const server = createServer((request, response) => {
    response.setHeader("Content-Type", "text/html");
    response.setHeader("Access-Control-Allow-Origin", "*");
    response.setHeader("Access-Control-Allow-Headers", "X-Client");
    response.end(`<link rel=icon href=data:,><main>${encodeURIComponent(request.url)}</main>`);
  });
  return listen(t, server);
}

async function startSite(t, settings) {
  const upstream = `http://127.0.0.1:${await startApplication(t)}`;
  const penstock = await startPenstock(t, { upstream, rules: [challenge], ...settings });
  return Object.assign(penstock, { origin: penstock.url.replace("127.0.0.1", "shop.test") });
}

async function newTab(t, options) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(30_000);
  t.after(() => context.close());
  return context.newPage();
}

// Goes to the URL, through any challenge, and returns the target that the application got.
async function arrive(tab, url) {
  await tab.goto(url, { waitUntil: "commit" });
  return decodeURIComponent(await tab.locator("main").textContent());
}

// The statuses of the documents that the tab gets from now on.
function watchStatuses(tab) {
  const statuses = [];
  tab.on("response", (response) => {
    if (response.request().isNavigationRequest()) statuses.push(response.status());
  });
  return statuses;
}

test("in Chromium", async (suite) => {
  suite.after(() => browser.close());

  await suite.test("a visitor on plain HTTP lands on the very URL that was asked for", async (t) => {
    const { origin } = await startSite(t, { rules: [{ name: "everyone", action: "challenge" }] });
    const tab = await newTab(t);
    const statuses = watchStatuses(tab);
    const target = "/caf%C3%A9/a%2Fb?q=%3C/script%3E&next=//x&empty=";
    assert.equal(await arrive(tab, `${origin}${target}#part`), target);
    assert.equal(tab.url(), `${origin}${target}#part`);
    assert.equal(await tab.evaluate(() => globalThis.isSecureContext), false);
    assert.doesNotMatch(await tab.evaluate(() => document.cookie), /clearance|solution_3=/);

    assert.equal(await arrive(tab, `${origin}/next`), "/next");
    assert.deepEqual(statuses, [403, 303, 200, 200]);
    await tab.goBack();
    await tab.goBack();
    assert.equal(tab.url(), "about:blank", "the challenge leaves nothing in the history");
  });

  await suite.test("a path that looks like a host stays a path", async (t) => {
    const { origin } = await startSite(t);
    const tab = await newTab(t);
    assert.equal(await arrive(tab, `${origin}//other.test/x?y#z`), "//other.test/x?y");
    assert.equal(tab.url(), `${origin}//other.test/x?y#z`);
  });

  await suite.test("a clearance outlasts a restart", async (t) => {
    const settings = { state_dir: temporaryFolder(t) };
    const first = await startSite(t, settings);
    const tab = await newTab(t);
    await arrive(tab, first.origin);
    await first.stop();
    const second = await startSite(t, settings);
    assert.equal((await tab.goto(second.origin)).status(), 200);
  });

  await suite.test("a clearance passes just the instances that share the secret", async (t) => {
    const settings = { challenge_secret: "a secret that two instances share" };
    const [first, peer, stranger] = await Promise.all(
      [settings, settings, {}].map((each) => startSite(t, each)),
    );
    const tab = await newTab(t);
    await arrive(tab, first.origin);
    const statuses = watchStatuses(tab);
    await arrive(tab, peer.origin);
    await arrive(tab, stranger.origin);
    assert.deepEqual(statuses, [200, 403, 303, 200]);
  });

  await suite.test("a harder rule asks again, and a later limit still applies", async (t) => {
    const conditions = { path: "/hard" };
    const { origin } = await startSite(t, {
      rules: [
        challenge,
        { name: "hard", action: "challenge", difficulty: 2, conditions },
        { name: "once", conditions, strategy: "token_bucket", limit: 1, interval: "1h" },
      ],
    });
    const tab = await newTab(t);
    const statuses = watchStatuses(tab);
    assert.equal(await arrive(tab, `${origin}/hard`), "/hard");
    await tab.reload();
    assert.deepEqual(statuses, [403, 303, 403, 303, 200, 429]);
    assert.match(await tab.locator("body").innerText(), /Try again in 60 minutes/);
  });

  await suite.test("tabs that are opened together each reach their own page", async (t) => {
    const { origin } = await startSite(t, { rules: [{ ...challenge, difficulty: 2 }] });
    const context = (await newTab(t)).context();
    const targets = ["/a", "/b", "/c", "/d"];
    const tabs = await Promise.all(targets.map(() => context.newPage()));
    const reached = await Promise.all(tabs.map((tab, i) => arrive(tab, origin + targets[i])));
    assert.deepEqual(reached, targets);
  });

  await suite.test("without JavaScript or cookies the page says what is missing", async (t) => {
    const { origin } = await startSite(t);
    const scriptless = await newTab(t, { javaScriptEnabled: false });
    await scriptless.goto(origin);
    assert.match(await scriptless.locator("body").innerText(), /needs JavaScript/);

    // This is how blocked cookies look to a script.
    const cookieless = await newTab(t);
    await cookieless.addInitScript(() =>
      Object.defineProperty(document, "cookie", { get: () => "", set() {} }),
    );
    await cookieless.goto(origin);
    await cookieless.getByText("needs cookies").waitFor();
  });

  await suite.test("a visitor whose address keeps changing is told so, not looped", async (t) => {
    const site = await startSite(t, { trusted_proxies: ["127.0.0.1"] });
    let requests = 0;
    const balancer = createServer(async (request, response) => {
      const { accept, cookie = "" } = request.headers;
      requests += accept.startsWith("text/html") ? 1 : 0;
      const headers = { accept, cookie, "X-Forwarded-For": `192.0.2.${requests}` };
      const reply = await fetch(site.url, { headers, redirect: "manual" });
      response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
    });
    const tab = await newTab(t);
    await tab.goto(`http://shop.test:${await listen(t, balancer)}`, { waitUntil: "commit" });
    await tab.getByText("did not go through").waitFor();
    assert.equal(requests, 4);
  });

  await suite.test("a listed origin's script reads a 429 and its Retry-After", async (t) => {
    const port = await startApplication(t);
    const api = await startSite(t, {
      cors: { origins: [`http://app.test:${port}`] },
      rules: [{ name: "once", strategy: "token_bucket", limit: 1, interval: "1h" }],
    });
    const tab = await newTab(t);
    // The header makes the browser send a preflight, and each path needs its own.
    const call = (path) =>
      tab.evaluate(async (url) => {
        const reply = await fetch(url, { headers: { "X-Client": "test" } });
        const read = (name) => reply.headers.get(name);
        return {
          status: reply.status,
          wait: Number(read("Retry-After")),
          remaining: read("X-RateLimit-Remaining"),
          body: await reply.text(),
        };
      }, api.origin + path);

    await tab.goto(`http://app.test:${port}`);
    assert.equal((await call("/first")).status, 200, "a preflight spends no quota");
    const refusal = await call("/second");
    assert.equal(refusal.status, 429);
    assert.equal(refusal.remaining, "0");
    assert.ok(refusal.wait > 3000);
    assert.equal(JSON.parse(refusal.body).retry_after, refusal.wait);
    await waitUntil("both preflights", () => api.accessLog.match(/"OPTIONS"/g)?.length === 2);

    await tab.goto(`http://other.test:${port}`);
    await assert.rejects(call("/third"), /Failed to fetch/);
  });
});
