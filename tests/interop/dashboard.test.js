// The dashboard in headless Chromium, served by the real program.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, writeFileSync } from "node:fs";
import { createServer, get } from "node:http";
import { test } from "node:test";

import { launchChromium } from "./chromium.js";
import { listen, startPenstock, temporaryFolder, waitUntil } from "./harness.js";

const token = "a-token+for/the-dashboard-tests==";
const noisy = "203.0.113.66";
const quiet = "198.51.100.14";
const rules = `
rules:
  - {name: users, limit_by: user_id, limit: 100, interval: 1h, continue: true}
  - {name: private, priority: 1, action: deny, conditions: {path: {starts_with: /private/}}}
  - {name: login, priority: 2, conditions: {path: /login}, strategy: sliding_log, limit: 2, interval: 1h}
`;

// Runs Penstock with a YAML file that ends in its rules, as a user's would.
async function startSite(t) {
  const port = await listen(
    t,
    createServer((_, response) => response.end("ok")),
  );
  const settings = `
listen: 127.0.0.1:0
admin: {address: "127.0.0.1:0", token: "${token}", hosts: [admin.test]}
state_dir: .
upstream: http://127.0.0.1:${port}
trusted_proxies: [127.0.0.1]
identity: {header: {name: X-User-Id, from: [127.0.0.1]}}`;
  const penstock = await startPenstock(t, settings + rules);
  const send = async (ip, path = "/", headers = {}) => {
    const options = { path, headers: { "X-Forwarded-For": ip, ...headers } };
    const [response] = await once(get(penstock.url, options), "response");
    await once(response.resume(), "end");
    return response.statusCode;
  };
  const repeat = async (times, ...request) => {
    const statuses = [];
    while (statuses.length < times) statuses.push(await send(...request));
    return statuses;
  };
  const link = `${penstock.admin}/#token=${encodeURIComponent(token)}`;
  return { ...penstock, settings, send, repeat, link };
}

// Every test fails on a script error, a CSP violation or a request to another host.
async function open(t, browser, link, { host = "admin.test", ...options } = {}) {
  // As from another machine, where the page is no secure context.
  const url = link.replace("127.0.0.1", host);
  const context = await browser.newContext(options);
  const page = await context.newPage();
  page.setDefaultTimeout(20_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()),
  );
  page.on(
    "request",
    (request) => new URL(request.url()).host !== new URL(url).host && faults.push(request.url()),
  );
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const response = await page.goto(url);
  assert.match(response.headers()["content-security-policy"], /default-src 'none'/);
  return page;
}

const region = (page, name) => page.getByRole("region", { name, exact: true });
const rows = (page, name) => region(page, name).locator("tbody tr");
const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
const follow = (scope, name) => scope.getByRole("link", { name, exact: true }).first().click();
const figure = (page, name) => page.getByRole("group", { name, exact: true }).locator(".value");
const sees = (scope, text) => scope.getByText(text).first().waitFor();
const hasRows = (page, name, count) =>
  waitUntil(`${count} rows in ${name}`, async () => (await rows(page, name).count()) === count);

// Coming back to the tab updates it as its timer does, without the wait.
async function update(page) {
  await page.evaluate('document.dispatchEvent(new Event("visibilitychange"))');
}

test("the dashboard", async (suite) => {
  const browser = await launchChromium();
  suite.after(() => browser.close());

  await suite.test("leads from a noisy client to a rule that stops it", async (t) => {
    const site = await startSite(t);
    await site.repeat(3, quiet);
    await site.repeat(40, noisy);
    const page = await open(t, browser, site.link);
    const top = rows(page, "Top clients").first();
    await sees(top, noisy);
    assert.ok(!page.url().includes("token"));
    assert.equal(await figure(page, "Requests").textContent(), "43");
    await page.getByRole("img", { name: "0 of 43 requests stopped" }).waitFor();

    await top.getByRole("button", { name: "Draft rule" }).click();
    assert.equal(await figure(page, "Clients changed").textContent(), "1");
    assert.ok(Number(await figure(page, "Newly stopped").textContent()) >= 20);
    await sees(region(page, "Clients affected"), noisy);
    assert.equal(await site.send(noisy), 200);

    await press(page, "Copy");
    const editor = page.getByLabel("Draft rule in YAML");
    await editor.clear();
    await editor.press("Control+V");
    appendFileSync(site.file, await editor.inputValue());
    await follow(page, "Rules");
    const rule = rows(page, "In order of evaluation").filter({ hasText: "slow-203-0-113-66" });
    await rule.waitFor();

    const statuses = await site.repeat(15, noisy);
    const refused = statuses.filter((status) => status === 429).length;
    // The limit is 10, and one more passes if a minute ends among them.
    assert.ok(refused === 4 || refused === 5, String(statuses));
    assert.equal(await site.send(quiet), 200);
    await rule.getByRole("cell", { name: String(refused), exact: true }).waitFor();
    await follow(rule, "slow-203-0-113-66");
    await hasRows(page, "Recent refusals", refused);
  });

  await suite.test("resets, blocks and unblocks a client", async (t) => {
    const site = await startSite(t);
    assert.deepEqual(await site.repeat(3, noisy, "/login"), [200, 200, 429]);
    const page = await open(t, browser, site.link);
    await follow(page, noisy);
    await sees(region(page, "Quotas"), "0 of 2");
    await press(page, "Reset login");
    await sees(region(page, "Quotas"), "2 of 2");
    assert.equal(await site.send(noisy, "/login"), 200);

    await press(page, "Block");
    await hasRows(page, "Block", 1);
    assert.deepEqual([await site.send(noisy), await site.send(quiet)], [403, 200]);
    await follow(page, "Clients");
    await press(page, `Unblock ${noisy}`);
    await hasRows(page, "Blocks", 0);
    assert.equal(await site.send(noisy), 200);

    await site.send("2001:db8::7");
    await region(page, "Find a client").getByLabel("Address or user id").fill("2001:db8::8");
    await press(page, "Find");
    await page.getByRole("button", { name: "Draft rule for 2001:db8::/64" }).waitFor();

    await follow(page, "Clients");
    await region(page, "Blocks").getByLabel("Address or user id").fill("nonsense");
    await press(page, "Block");
    await page.locator(".toast.bad").waitFor();
  });

  await suite.test("filters refusals by a click, and keeps the reader's place", async (t) => {
    const site = await startSite(t);
    await site.repeat(4, noisy, "/login");
    await site.send(noisy, "/private/a");
    await site.send(quiet, "/private/b");
    const page = await open(t, browser, site.link);
    await follow(page, "Refusals");
    await hasRows(page, "Recent refusals", 4);
    await follow(page, noisy);
    await hasRows(page, "Recent refusals", 3);
    await follow(page, "denied");
    await hasRows(page, "Recent refusals", 1);
    await follow(page, "Remove the filter ip");
    await hasRows(page, "Recent refusals", 2);

    await rows(page, "Recent refusals").first().hover();
    await site.send(noisy, "/private/c");
    await update(page);
    await page.locator("[data-held]").waitFor();
    assert.equal(await rows(page, "Recent refusals").count(), 2);
    await page.mouse.move(0, 0);
    await update(page);
    await hasRows(page, "Recent refusals", 3);

    await follow(page, "Clients");
    const link = page.getByRole("link", { name: quiet });
    await link.focus();
    await link.selectText();
    await site.repeat(9, quiet);
    await update(page);
    await sees(rows(page, "Top clients").first(), quiet);
    assert.equal(await page.locator(":focus").textContent(), quiet);
    assert.equal(await page.evaluate("getSelection().toString()"), quiet);
  });

  await suite.test("signs in and explains a request by keyboard alone", async (t) => {
    const site = await startSite(t);
    const page = await open(t, browser, site.admin);
    const enter = async (text) => {
      await page.keyboard.press("Control+A");
      await page.keyboard.insertText(text);
      await page.keyboard.press("Enter");
    };
    const tabTo = (target) =>
      waitUntil("focus", async () => {
        await page.keyboard.press("Shift+Tab");
        return target.evaluate((element) => element.matches(":focus"));
      });
    await page.locator("input:focus").waitFor();
    await enter("wrong");
    await sees(page, "did not accept that token");
    await enter(token);
    await sees(page, "No requests in this time");

    await tabTo(page.getByRole("link", { name: "Explain" }));
    await page.keyboard.press("Enter");
    await page.getByLabel("Path or URL").waitFor();
    for (let i = 0; i < 5; ++i) await page.keyboard.press("Tab");
    await enter("//Private/x");
    await sees(region(page, "Verdict"), "denied");
    await sees(rows(page, "Rule by rule").filter({ hasText: "login" }), "not reached");
  });

  await suite.test("shows what came from a request as text, on a phone too", async (t) => {
    const site = await startSite(t);
    const markup = '<img src=x onerror="alert(1)">';
    const path = "/private/<b>path</b>";
    const user = markup + "${HOME}: #";
    await site.repeat(8, noisy, "/", { "X-User-Id": user });
    await site.send(noisy, path, {
      "User-Agent": `<b>agent</b>${"x".repeat(200)}`,
      "X-User-Id": user,
    });
    const page = await open(t, browser, site.link, {
      viewport: { width: 375, height: 700 },
      colorScheme: "dark",
    });
    const isPlainAndFits = async () => {
      assert.equal(await page.locator("main img, main b").count(), 0);
      assert.ok(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"));
    };
    await sees(region(page, "Top clients"), user);
    await isPlainAndFits();
    await follow(page, "Refusals");
    await sees(page, "<b>agent</b>");
    await sees(page, path);
    await isPlainAndFits();
    await follow(page, "Client");
    await press(page, `Draft rule for ${user}`);
    await sees(region(page, "Clients affected"), user);
    await isPlainAndFits();
  });

  await suite.test("says what is wrong with a draft, the file, or the daemon", async (t) => {
    const site = await startSite(t);
    const page = await open(t, browser, site.link);
    await follow(page, "Preview");
    await page.getByLabel("Draft rule in YAML").fill("name: x\nlimt: 5");
    await press(page, "Preview");
    await sees(page.getByRole("alert"), "draft:2:1");

    writeFileSync(site.file, `${site.settings}\nrules: 5`);
    await follow(page, "Rules");
    await press(page, "Reload");
    await sees(page, "the earlier rules stay in force");
    await follow(page, "Upstreams");
    await sees(region(page, "Default upstream"), "healthy");

    await follow(page, "Preview");
    await sees(page, "draft:2:1");
    await site.stop();
    await page.getByLabel("Draft rule in YAML").fill("name: unsaved");
    await update(page);
    await sees(page.getByRole("alert"), "Penstock does not answer");
    assert.equal(await page.getByLabel("Draft rule in YAML").inputValue(), "name: unsaved");
  });

  await suite.test("opens from the demo's link, with sample traffic", async (t) => {
    const demo = spawn(process.env.PENSTOCK, ["demo", "--traffic", "--listen", "127.0.0.1:0"], {
      env: { HOME: temporaryFolder(t), PENSTOCK_ADMIN: "127.0.0.1:0" },
    });
    t.after(() => demo.kill("SIGKILL"));
    let output = "";
    demo.stdout.on("data", (text) => (output += text));
    await waitUntil("the link", () => output.includes("Ctrl-C"));
    const page = await open(t, browser, /http\S+#token=\S+/.exec(output)[0], { host: "127.0.0.1" });
    await sees(rows(page, "Top clients").first(), noisy);
    const ink = () => page.evaluate("getComputedStyle(document.body).color");
    const light = await ink();
    await press(page, "Switch between light and dark");
    assert.notEqual(await ink(), light);
    demo.kill("SIGINT");
    assert.deepEqual(await once(demo, "exit"), [0, null]);
  });
});
