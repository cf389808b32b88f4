// The outcomes of a turn. Each has a sign and a pattern as well as a colour.

import { el } from "./dom.js";

/** @typedef {"clean" | "mended" | "retried" | "flagged" | "repaired" | "refused" | "failed" | "abandoned"} Outcome */

/** @type {{name: Outcome, sign: string, pattern: string, meaning: string}[]} a pattern is a path in a square of 6 */
export const outcomes = [
  { name: "clean", sign: "✓", pattern: "", meaning: "Passed on as it came." },
  { name: "mended", sign: "+", pattern: "M2 3h2", meaning: "Set right without a retry, and without changing its meaning." },
  { name: "retried", sign: "↻", pattern: "", meaning: "Delivered whole by a later attempt." },
  { name: "flagged", sign: "!", pattern: "M0 3h6", meaning: "Delivered with a known fault." },
  { name: "repaired", sign: "≈", pattern: "M3 0v6", meaning: "A cut call was closed and delivered, so part of it may be missing." },
  { name: "refused", sign: "✕", pattern: "M0 6 6 0", meaning: "No call was delivered, and the client was told why." },
  { name: "failed", sign: "⊘", pattern: "M0 0 6 6", meaning: "The provider's own error, such as a rate limit, was passed on." },
  { name: "abandoned", sign: "–", pattern: "M0 3h6M3 0v6", meaning: "The client left before the end." },
];

/** @param {Outcome} name */
export function badge(name) {
  const outcome = outcomes.find((o) => o.name === name);
  return el("span", { class: `badge ${name}`, title: outcome?.meaning },
    el("span", { "aria-hidden": "true" }, outcome?.sign), name);
}

/**
 * @param {import("./types.js").Stats} stats
 * @param {Outcome} outcome
 */
export function turnsWith(stats, outcome) {
  return stats.outcomes?.find(({ name }) => name === outcome)?.turns ?? 0;
}
