// The models, upstreams and tools, worst first.

import { byId, el, keepPorts, svg, table, update } from "./dom.js";
import { compact, count, percent } from "./format.js";
import { filterLink } from "./view.js";

/** @import { Rank, Rankings } from "./types.js" */

const filters = /** @type {const} */ (["model", "upstream", "tool"]);
const fewRows = 5;

/** @type {Set<string>} the rankings that show all their rows */
const expanded = new Set();
/** @type {Rankings} */
let latest;

export function startRankings() {
  for (const filter of filters) {
    byId(`${filter}s`).addEventListener("click", ({ target }) => {
      if (!(target instanceof HTMLButtonElement)) return;
      if (!expanded.delete(filter)) expanded.add(filter);
      showRankings(latest);
    });
  }
}

/** @param {Rankings} rankings */
export function showRankings(rankings) {
  latest = rankings;
  for (const filter of filters) update(`${filter}s`, ...ranking(filter, rankings[filter]));
}

/**
 * @param {keyof Rankings} filter
 * @param {Rankings["model"]} ranking
 */
function ranking(filter, { worst, total }) {
  if (total === 0) return [el("p", { class: "quiet" }, `No ${filter} was used in this time range.`)];
  const all = expanded.has(filter);
  const rows = (all ? worst : worst.slice(0, fewRows)).map((rank) => row(filter, rank));
  const more = worst.length < total ? `Show the worst ${count(worst.length)} of ${count(total)}` : `Show all ${count(total)}`;
  return [
    table({ class: "ranking" }, [filter, "Turns with a fault", "Fault rate"], rows),
    total > 1 && el("footer", { class: "heading" },
      el("p", { class: "quiet" }, "By fault rate. A rate from few turns counts for less."),
      total > fewRows && el("button", { type: "button", "aria-expanded": String(all) }, all ? "Show fewer" : more)),
  ];
}

/**
 * @param {keyof Rankings} filter
 * @param {Rank} rank
 */
function row(filter, { name, turns, faulty, failed, unrated }) {
  const rated = turns - unrated;
  return el("tr", { "data-key": name },
    el("th", { scope: "row", class: "name" }, name ? filterLink(filter, name, ...keepPorts(name)) : "(no name)"),
    el("td", { class: "quiet" },
      rated > 0 && el("b", {}, compact(faulty)),
      rated > 0 && ` of ${compact(rated)} ${rated === 1 ? "turn" : "turns"}`,
      rated === 0 && failed === 0 && "no reply to judge",
      failed > 0 && el("span", { class: "quiet", title: "The provider's own errors, which the rate leaves out" }, `${compact(failed)} failed`)),
    el("td", {},
      svg("svg", { class: "meter", "aria-hidden": "true" }, svg("rect", { width: `${(100 * faulty) / Math.max(rated, 1)}%`, height: "100%" })),
      el("span", { class: "rate" }, rated > 0 ? percent(faulty, rated) : "–")));
}
