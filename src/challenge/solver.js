// The script of the challenge page: it does the work that work.hpp describes, puts the solution in
// a cookie and reloads. Browsers keep crypto.subtle from plain-HTTP pages, so SHA-256 is here too.
// Lines that start with a slash or a star are dropped before it is sent.
"use strict";

const task = /** @type {HTMLScriptElement} */ (document.currentScript).dataset;
const message = /** @type {HTMLElement} */ (document.querySelector("[role=status]"));
const bar = /** @type {HTMLProgressElement} */ (document.querySelector("progress"));
const triesCookie = `${task.cookie}_tries`;
const mostTries = 3;

// SHA-256's constants are the first 32 bits of the fractions of roots of primes (FIPS 180-4).
/** @type {number[]} */
const primes = [];
for (let n = 2; primes.length < 64; n++) {
  if (primes.every((prime) => n % prime !== 0)) primes.push(n);
}
const initial = Int32Array.from(primes.slice(0, 8), (prime) => (Math.sqrt(prime) % 1) * 2 ** 32);
const rounds = Int32Array.from(primes, (prime) => (Math.cbrt(prime) % 1) * 2 ** 32);

/** @type {(word: number, bits: number) => number} */
const rotate = (word, bits) => (word >>> bits) | (word << (32 - bits));

/**
 * The first word of the SHA-256 of one padded block.
 * @param {Int32Array} w The block's 16 words, and room for 48 more.
 */
function digestStart(w) {
  for (let i = 16; i < 64; i++) {
    const x = w[i - 15];
    const y = w[i - 2];
    const s0 = rotate(x, 7) ^ rotate(x, 18) ^ (x >>> 3);
    const s1 = rotate(y, 17) ^ rotate(y, 19) ^ (y >>> 10);
    w[i] = w[i - 16] + s0 + w[i - 7] + s1;
  }
  let a = initial[0], b = initial[1], c = initial[2], d = initial[3];
  let e = initial[4], f = initial[5], g = initial[6], h = initial[7];
  for (let i = 0; i < 64; i++) {
    const s1 = rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25);
    const t1 = (h + s1 + (g ^ (e & (f ^ g))) + rounds[i] + w[i]) | 0;
    const t2 = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) | (c & (a | b)));
    h = g, g = f, f = e, e = (d + t1) | 0;
    d = c, c = b, b = a, a = (t1 + t2) | 0;
  }
  return (a + initial[0]) | 0;
}

/**
 * Lets the browser draw and take input. Unlike a timer, this is not slowed in a hidden tab.
 * @param {MessageChannel} channel
 */
function pause(channel) {
  return new Promise((resume) => {
    channel.port1.onmessage = resume;
    channel.port2.postMessage(0);
  });
}

/**
 * The counters that solve the puzzle, or nothing if `stopped` says so first.
 * @param {() => boolean} stopped
 */
async function solve(stopped) {
  const signature = String(task.puzzle).slice(-32);
  const block = new Int32Array(64);
  for (let i = 0; i < 32; i++) block[i >> 2] = (block[i >> 2] << 8) | signature.charCodeAt(i);
  // Word 8 is the counter. Then come the padding and the length in bits.
  block[9] = 1 << 31;
  block[15] = 36 * 8;

  const zeros = Number(task.zeros);
  const needed = Number(task.hits);
  const channel = new MessageChannel();
  const hits = [];
  while (hits.length < needed) {
    if (stopped()) return null;
    for (const end = performance.now() + 20; performance.now() < end; ) {
      for (let i = 0; i < 1000; i++, block[8]++) {
        if (Math.clz32(digestStart(block)) >= zeros) hits.push(block[8]);
      }
    }
    bar.value = hits.length / needed;
    await pause(channel);
  }
  return hits.slice(0, needed);
}

/** @type {(name: string, value: string, seconds: number) => void} */
function setCookie(name, value, seconds) {
  document.cookie = `${name}=${value}; Max-Age=${seconds}; Path=/; SameSite=Lax`;
}

/** @param {string} name */
function getCookie(name) {
  const found = document.cookie.split("; ").find((cookie) => cookie.startsWith(`${name}=`));
  return found ? found.slice(name.length + 1) : "";
}

function cookiesWork() {
  try {
    setCookie("penstock_probe", "1", 5);
    return getCookie("penstock_probe") !== "";
  } catch {
    // A sandboxed frame may not even ask.
    return false;
  }
}

// How many times in a row this script's own reload has led back to it.
function failedTries() {
  const [tries, leftAt] = getCookie(triesCookie).split(".").map(Number);
  const askedAt = Date.now() - performance.now();
  return Math.abs(askedAt - leftAt) < 2000 ? tries : 0;
}

async function main() {
  if (!cookiesWork()) {
    message.textContent = "This check needs cookies. Allow them for this site, and reload the page.";
    return;
  }
  const tries = failedTries();
  if (tries >= mostTries) {
    setCookie(triesCookie, "", 0);
    message.textContent =
      "The check did not go through. That can happen when cookies are blocked, or when your " +
      "network address keeps changing, as with some VPNs. Reload the page to try again.";
    return;
  }
  message.textContent = "This takes a moment, and then you will be on your way.";
  bar.hidden = false;

  // One solution clears all tabs, so the others stop, and follow once it has had time to arrive.
  const tabs = self.BroadcastChannel ? new BroadcastChannel(String(task.cookie)) : null;
  let solvedElsewhere = false;
  if (tabs) tabs.onmessage = () => (solvedElsewhere = true);
  const hits = await solve(() => solvedElsewhere);
  if (hits) {
    setCookie(String(task.cookie), [task.puzzle, ...hits].join("."), 60);
    if (tabs) tabs.postMessage(0);
  } else {
    await new Promise((resume) => setTimeout(resume, 1000));
  }
  setCookie(triesCookie, `${tries + 1}.${Date.now()}`, 300);
  location.reload();
}

main();
