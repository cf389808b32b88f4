// The headline figures, or the reason why there are none.

import { showChart } from "./chart.js";
import { byId, el, update } from "./dom.js";
import { compact, duration, percent, plural } from "./format.js";
import { turnsWith } from "./outcomes.js";
import { showRankings } from "./rankings.js";

/** @import { Overview, Rank, Stats } from "./types.js" */

/** @param {Overview} overview */
export function showOverview(overview) {
  const filled = overview.journal && !overview.empty;
  byId("off").hidden = overview.journal;
  byId("empty").hidden = !overview.empty;
  byId("overview").hidden = byId("list").hidden = byId("ranges").hidden = byId("find").hidden = !filled;
  update("dropped", overview.dropped > 0 && el("p", { class: "notice" },
    el("strong", {}, `The journal could not store ${plural(overview.dropped, "turn")}.`),
    " They were guarded, but are missing here. The proxy's log says why."));
  byId("base-urls").hidden = !overview.prefixes;
  update("base-urls", baseURLs(overview.prefixes ?? []));
  if (!filled) return;

  const { stats } = overview;
  showFigures(stats);
  showChart(overview);
  showRankings(overview.rankings);
  suggest("fault-names", stats.faults ?? []);
  suggest("model-names", stats.models ?? []);
  suggest("upstream-names", stats.upstreams ?? []);
  suggest("tool-names", stats.tools ?? []);
}

/** @param {string[]} prefixes of the proxy's routes */
function baseURLs(prefixes) {
  if (prefixes.includes("")) return `export OPENAI_BASE_URL=${location.origin}/v1\nexport ANTHROPIC_BASE_URL=${location.origin}`;
  const urls = [...new Set(prefixes)].map((prefix) => `${location.origin}/${prefix.split("/").filter(Boolean).join("/")}`);
  return ["# A base URL for each route. OpenAI's SDKs need /v1 after it.", ...urls].join("\n");
}

/** @param {Stats} stats */
function showFigures(stats) {
  const { turns, faulty, saved, refused, failed, wasted_tokens, wasted_ns, saved_tokens } = stats;
  const figures = [
    ["Turns", compact(turns), turns > 0 ? `${percent(turnsWith(stats, "clean"), turns)} clean` : "none in this time range"],
    ["Saved", compact(saved), `of ${compact(faulty)} with a fault`],
    ["Refused", compact(refused), `${percent(refused, turns)} of turns`],
    ["Failed", compact(failed), "provider's own errors"],
    ["Tokens wasted", compact(wasted_tokens), saved_tokens > 0 ? `${compact(saved_tokens)} saved by resuming` : "on discarded attempts"],
    ["Time wasted", duration(wasted_ns), "on discarded attempts"],
  ];
  update("figures", ...figures.map(([name, value, note]) =>
    el("div", { class: "card" }, el("dt", {}, name), el("dd", { class: "value" }, value), el("dd", { class: "quiet" }, note))));
}

/**
 * @param {string} id of a datalist
 * @param {Rank[]} ranks
 */
function suggest(id, ranks) {
  // Sorted, so that a change of rank does not disturb an open list.
  update(id, ...ranks.map(({ name }) => name).sort().map((value) => el("option", { value })));
}
