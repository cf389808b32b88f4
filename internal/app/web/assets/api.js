// Requests to the proxy, and the banner that says when they fail.

import { el, update } from "./dom.js";

const timeout = 30_000;
const livePatience = 1500;
const silence = "The proxy does not answer. Is it still running?";

/** The proxy's answer to a request that it will not serve. */
class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Fetches a path under api/, and returns its text. A failure is thrown as an Error that a user can read.
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options) {
  // Not relative to the document, whose address may hold a password that fetch refuses.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  const fail = () => Promise.reject(new Error(silence));
  // This header asks the proxy not to bring up the browser's password prompt.
  const headers = new Headers(options?.headers);
  headers.set("Wholecall-Page", "1");
  const response = await fetch(url, { signal: AbortSignal.timeout(timeout), ...options, headers }).catch(fail);
  if (response.ok) return response.text().catch(fail);
  if (response.status === 401) throw new Refusal("The proxy is running, but its token has changed. Reload the page to type the new one.", 401);
  const body = await response.json().catch(() => null);
  throw new Refusal(typeof body?.error === "string" ? body.error : `The proxy answered HTTP ${response.status}.`, response.status);
}

/**
 * Says whether a request was wrong in itself, so that sending it again cannot help.
 * @param {unknown} error
 */
export function isBadRequest(error) {
  return error instanceof Refusal && error.status === 400;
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
  #options;
  #timer = 0;
  #loading = new AbortController();
  #took = 0; // what the latest load took

  /**
   * @param {() => string} path
   * @param {number} interval in milliseconds
   * @param {(data: T) => void} show
   * @param {object} [options]
   * @param {boolean} [options.live] a late answer is of no use, so it is given up and asked for again
   * @param {(message: string) => void} [options.refused] shows why a request was bad, in place of the banner
   */
  constructor(path, interval, show, options = {}) {
    this.#path = path;
    this.#interval = interval;
    this.#show = show;
    this.#options = options;
  }

  /** Loads now, and from then on at intervals. An earlier load is given up. */
  async load() {
    const { live, refused } = this.#options;
    clearTimeout(this.#timer);
    this.#loading.abort();
    this.#loading = new AbortController();
    const replaced = this.#loading.signal;
    // A live feed's patience grows, so that it still works over a slow link.
    const patience = live ? Math.min(Math.max(livePatience, 2 * this.#took), timeout) : timeout;
    const late = AbortSignal.timeout(patience);
    const start = performance.now();
    try {
      const text = await request(this.#path(), { signal: AbortSignal.any([replaced, late]) });
      if (replaced.aborted) return;
      this.#show(JSON.parse(text));
      problems.delete(this);
    } catch (error) {
      if (replaced.aborted) return;
      if (refused && isBadRequest(error)) {
        refused(messageOf(error));
        problems.delete(this);
      } else if (!late.aborted || patience > livePatience) {
        problems.set(this, messageOf(error));
      }
    }
    showProblems();
    // A journal that is slow twice running is asked less often, so that an open page never keeps it busy.
    const took = performance.now() - start;
    const rest = live || problems.has(this) ? 0 : 10 * Math.min(took, this.#took);
    this.#took = took;
    this.#wait(Math.min(Math.max(this.#interval, rest), timeout));
  }

  /** @param {number} delay */
  #wait(delay) {
    this.#timer = setTimeout(() => (Feed.paused || document.hidden ? this.#wait(this.#interval) : this.load()), delay);
  }
}
