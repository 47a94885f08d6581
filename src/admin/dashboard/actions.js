// What follows from a click: a call, a word on how it went, and a fresh page.

import { messageOf } from "./api.js";

const toastMs = 6000;

export const redraw = () => dispatchEvent(new Event("redraw"));

/** @type {(message: string, tone?: "good" | "bad") => void} */
export function toast(message, tone = "good") {
  const element = document.createElement("p");
  element.className = `toast ${tone}`;
  element.textContent = message;
  document.getElementById("toasts")?.replaceChildren(element);
  setTimeout(() => element.remove(), toastMs);
}

/** @param {() => Promise<string | void>} action It may return what to tell the user. */
export async function act(action) {
  try {
    const message = await action();
    if (message) toast(message);
  } catch (error) {
    toast(messageOf(error), "bad");
  }
  redraw();
}

/**
 * @param {(fields: Record<string, string>) => unknown} handle
 * @returns {(event: SubmitEvent) => void}
 */
export const submitting = (handle) => (event) => {
  event.preventDefault();
  const data = new FormData(/** @type {HTMLFormElement} */ (event.currentTarget));
  handle(Object.fromEntries([...data].map(([name, value]) => [name, String(value)])));
};

/**
 * The state of a form's latest question. An answer to an earlier one is dropped.
 * @template Answer
 */
export class Question {
  /** @type {Answer | null} */
  answer = null;
  error = "";
  /** @type {Promise<Answer> | null} */
  pending = null;

  /** @param {Promise<Answer>} call */
  async ask(call) {
    this.pending = call;
    redraw();
    const [result] = await Promise.allSettled([call]);
    if (this.pending !== call) return;
    this.pending = null;
    this.answer = result.status === "fulfilled" ? result.value : null;
    this.error = result.status === "rejected" ? messageOf(result.reason) : "";
    redraw();
  }
}
