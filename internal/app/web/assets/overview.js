// The headline figures and the rankings, or the reason why there are none.

import { showChart } from "./chart.js";
import { byId, el, svg, table, update } from "./dom.js";
import { compact, duration, percent, plural } from "./format.js";
import { turnsWith } from "./outcomes.js";
import { filterLink } from "./view.js";

/** @import { Overview, Rank, Stats } from "./types.js" */

const ranked = 3;

/** @param {Overview} overview */
export function showOverview(overview) {
  const filled = overview.journal && !overview.empty;
  byId("off").hidden = overview.journal;
  byId("empty").hidden = !overview.empty;
  byId("overview").hidden = byId("list").hidden = byId("ranges").hidden = !filled;
  update("dropped", overview.dropped > 0 && el("p", { class: "notice" },
    el("strong", {}, `The journal could not store ${plural(overview.dropped, "turn")}.`),
    " They were guarded, but are missing here. The proxy's log says why."));
  if (overview.empty) {
    update("base-urls", `export OPENAI_BASE_URL=${location.origin}/v1\nexport ANTHROPIC_BASE_URL=${location.origin}`);
  }
  if (!filled) return;

  const { stats } = overview;
  showFigures(stats);
  showChart(overview);
  update("upstreams", ranking("upstream", stats.upstreams ?? []));
  update("tools", ranking("tool", stats.tools ?? []));
  suggest("fault-names", stats.faults ?? []);
  suggest("model-names", stats.models ?? []);
  suggest("upstream-names", stats.upstreams ?? []);
  suggest("tool-names", stats.tools ?? []);
}

/** @param {Stats} stats */
function showFigures(stats) {
  const { turns, faulty, saved, refused, wasted_tokens, wasted_ns } = stats;
  const figures = [
    ["Turns", compact(turns), turns > 0 ? `${percent(turnsWith(stats, "clean"), turns)} clean` : "none in this time range"],
    ["Saved", compact(saved), `of ${compact(faulty)} with a fault`],
    ["Refused", compact(refused), `${percent(refused, turns)} of turns`],
    ["Tokens wasted", compact(wasted_tokens), "on discarded attempts"],
    ["Time wasted", duration(wasted_ns), "on discarded attempts"],
  ];
  update("figures", ...figures.map(([name, value, note]) =>
    el("div", { class: "card" }, el("dt", {}, name), el("dd", { class: "value" }, value), el("dd", { class: "quiet" }, note))));
}

/**
 * @param {"upstream" | "tool"} filter
 * @param {Rank[]} ranks
 */
function ranking(filter, ranks) {
  const worst = ranks.filter((rank) => rank.faulty > 0).slice(0, ranked);
  if (worst.length === 0) return el("p", { class: "quiet" }, `No ${filter} had a fault in this time range.`);
  const rows = worst.map(({ name, turns, faulty }) => el("tr", { "data-key": name },
    el("th", { scope: "row", class: "name", title: name }, filterLink(filter, name, name)),
    el("td", { class: "quiet" }, el("b", {}, compact(faulty)), ` of ${compact(turns)} turns`),
    el("td", {},
      svg("svg", { class: "meter", "aria-hidden": "true" }, svg("rect", { width: `${(100 * faulty) / turns}%`, height: "100%" })),
      el("span", { class: "rate" }, percent(faulty, turns)))));
  return table({ class: "ranking" }, [filter, "Turns with a fault", "Fault rate"], rows);
}

/**
 * @param {string} id of a datalist
 * @param {Rank[]} ranks
 */
function suggest(id, ranks) {
  // Sorted, so that a change of rank does not disturb an open list.
  update(id, ...ranks.map(({ name }) => name).sort().map((value) => el("option", { value })));
}
