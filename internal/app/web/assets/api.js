// Requests to the proxy, and the banner that says when they fail.

import { el, update } from "./dom.js";

const timeout = 30_000;

/**
 * Fetches a path under api/. A failure is thrown as an Error that a user can read.
 * @param {string} path
 * @param {HeadersInit} [headers]
 */
export async function request(path, headers) {
  // Not relative to the document, whose address may hold a password that fetch refuses.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(timeout) }).catch(() => {
    throw new Error("The proxy does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new Error(typeof body?.error === "string" ? body.error : `The proxy answered HTTP ${response.status}.`);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @type {Map<object, string>} the latest failure of each Feed */
const problems = new Map();

function showProblems() {
  const messages = [...new Set(problems.values())];
  update("problems", ...messages.map((message) =>
    el("p", { class: "notice bad" }, el("strong", {}, message), " What is shown may be out of date.")));
}

/**
 * A Feed keeps one part of the page up to date.
 * @template T
 */
export class Feed {
  static paused = false;

  #path;
  #interval;
  #show;
  #timer = 0;
  #round = 0;

  /**
   * @param {() => string} path
   * @param {number} interval in milliseconds
   * @param {(data: T) => void} show
   */
  constructor(path, interval, show) {
    this.#path = path;
    this.#interval = interval;
    this.#show = show;
  }

  /** Loads now, and from then on at intervals. An answer to an earlier load is dropped. */
  async load() {
    clearTimeout(this.#timer);
    const round = ++this.#round;
    const start = performance.now();
    try {
      const data = await (await request(this.#path())).json();
      if (round !== this.#round) return;
      this.#show(data);
      problems.delete(this);
    } catch (error) {
      if (round !== this.#round) return;
      problems.set(this, messageOf(error));
    }
    showProblems();
    // A large journal is asked less often, so that an open page never keeps it busy.
    this.#wait(Math.min(Math.max(this.#interval, 10 * (performance.now() - start)), timeout));
  }

  /** @param {number} delay */
  #wait(delay) {
    this.#timer = setTimeout(() => (Feed.paused || document.hidden ? this.#wait(this.#interval) : this.load()), delay);
  }
}
