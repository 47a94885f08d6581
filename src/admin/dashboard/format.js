// Numbers, times and links as text.

/** @param {number} value */
export const count = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });

/** @type {(value: number, noun: string) => string} */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @type {(part: number, whole: number) => string} */
export function percent(part, whole) {
  const share = whole > 0 ? (100 * part) / whole : 0;
  if (share > 0 && share < 0.1) return "<0.1%";
  return share < 100 && share > 99.9 ? ">99.9%" : `${count(share)}%`;
}

/** @param {number} ms In its two largest units, as in `5m 20s`. */
export function duration(ms) {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  const amounts = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60, seconds % 60];
  const parts = amounts.map((amount, i) => (amount >= 1 ? Math.floor(amount) + "dhms"[i] : ""));
  const first = parts.findIndex(Boolean);
  return first < 0
    ? "0s"
    : parts
        .slice(first, first + 2)
        .join(" ")
        .trim();
}

/**
 * How long the counts of clients have been gathered for.
 * @type {(recent: Api.Clients, status: Api.Status) => number}
 */
export const spanOf = ({ since }, { now, uptime_ms }) => Math.min(now - since, uptime_ms);

const clockFormat = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });

/** @param {number} time */
export const clock = (time) => clockFormat.format(time);

/** @param {Query} query */
export function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === null || value === undefined ? [] : `${name}=${encodeURIComponent(value)}`,
  );
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

/** @type {(page: string, query?: Query) => string} */
export const href = (page, query = {}) => `#/${page}${queryString(query)}`;
