import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const patienceMs = 20_000;

export async function waitUntil(what, holds) {
  for (const deadline = Date.now() + patienceMs; !(await holds()); await sleep(20)) {
    if (Date.now() > deadline) throw new Error(`timed out waiting for ${what}`);
  }
}

export function temporaryFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "penstock-"));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

// Serves on loopback until the test ends, and returns the port.
export async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  return server.address().port;
}

// Runs the real program until the test ends, or until `stop()`. Settings that are text are the
// whole file.
export async function startPenstock(t, settings, env = {}) {
  const folder = temporaryFolder(t);
  const file = join(folder, "penstock.yaml");
  const defaults = { listen: "127.0.0.1:0", admin: "127.0.0.1:0", state_dir: folder };
  const isText = typeof settings === "string";
  writeFileSync(file, isText ? settings : JSON.stringify({ ...defaults, ...settings }));
  const child = spawn(process.env.PENSTOCK, ["run", "-c", file], { env });
  t.after(() => child.kill("SIGKILL"));

  const exited = once(child, "exit");
  const stop = () => {
    child.kill("SIGTERM");
    return exited;
  };

  const penstock = { log: "", accessLog: "", file, stop };
  child.stderr.on("data", (text) => (penstock.log += text));
  child.stdout.on("data", (text) => (penstock.accessLog += text));
  await waitUntil("the listener", () => {
    if (child.exitCode !== null) throw new Error(penstock.log);
    return penstock.log.includes("forwarding to");
  });
  penstock.url = `http://${/listening on (\S+)/.exec(penstock.log)[1]}`;
  penstock.admin = `http://${/admin at (\S+)/.exec(penstock.log)[1]}`;
  return penstock;
}
