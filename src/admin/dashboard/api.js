// The admin API, and the token for it, which lasts as long as the tab.

import { queryString } from "./format.js";

const patienceMs = 15_000;

export class ApiError extends Error {
  /**
   * @param {number} status Zero if there was no answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

export const hasToken = () => sessionStorage.getItem("token") !== null;

export const forgetToken = () => sessionStorage.removeItem("token");

/** @param {string} text A token, or the login link that ends in one. */
export function keepToken(text) {
  const [, fragment] = /#(token=.*)/.exec(text) ?? [];
  sessionStorage.setItem("token", (new URLSearchParams(fragment).get("token") ?? text).trim());
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 */
async function call(method, path, body) {
  const token = sessionStorage.getItem("token") ?? "";
  if (!/^[ -~]+$/.test(token)) throw new ApiError(401, "That is not a token.");
  let response, answer;
  try {
    response = await fetch(`api/${path}`, {
      method,
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(patienceMs),
    });
    answer = await response.json();
  } catch {
    throw new ApiError(0, "Penstock does not answer.");
  }
  if (!response.ok) throw new ApiError(response.status, answer.error);
  return answer;
}

/** @type {<P extends keyof Api.Gets>(path: P, query?: Query) => Promise<Api.Gets[P]>} */
export const get = (path, query = {}) => call("GET", path + queryString(query));

/** @type {<P extends keyof Api.Posts>(path: P, body?: object) => Promise<Api.Posts[P]>} */
export const post = (path, body = {}) => call("POST", path, body);

/** @type {(path: string, query: Query) => Promise<unknown>} */
export const remove = (path, query) => call("DELETE", path + queryString(query));
