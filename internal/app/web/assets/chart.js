// Outcomes over time: stacked bars, their legend, and the same figures as a table.

import { el, svg, table, update } from "./dom.js";
import { clock, compact, count, day, moment, plural } from "./format.js";
import { outcomes, turnsWith } from "./outcomes.js";
import { filterLink } from "./view.js";

/** @import { Bucket, Overview } from "./types.js" */

const plotHeight = 150;

/** @param {Overview} overview */
export function showChart({ buckets, stats }) {
  const top = axisTop(Math.max(...buckets.map(total)));
  const label = `Bar chart of ${plural(stats.turns, "turn")} by time and outcome. The same figures follow as a table.`;
  update("chart", svg("svg", { class: "plot", height: plotHeight + 22, role: "img", "aria-label": label },
    svg("defs", {}, ...outcomes.map(pattern)),
    ...[0, top / 2, top].map((value) => gridLine(value, top)),
    ...buckets.map((bucket, i) => bar(bucket, i / buckets.length, 1 / buckets.length, top)),
    ...timeLabels(buckets)));

  update("legend", ...outcomes.map(({ name, meaning }) => el("li", { title: meaning }, filterLink("outcome", name,
    svg("svg", { width: 12, height: 12, "aria-hidden": "true" }, svg("rect", { width: 12, height: 12, rx: 3, fill: `url(#fill-${name})` })),
    `${name} `, el("b", {}, compact(turnsWith(stats, name)))))));

  const rows = buckets.filter(total).map((bucket) => el("tr", {},
    el("th", { scope: "row" }, moment(bucket.start)),
    ...outcomes.map(({ name }) => el("td", {}, count(bucket.outcomes?.[name] ?? 0)))));
  update("chart-table", table({ class: "numbers" }, ["From", ...outcomes.map((o) => o.name)], rows));
}

/** @param {Bucket} bucket */
function total(bucket) {
  return Object.values(bucket.outcomes ?? {}).reduce((sum, n) => sum + n, 0);
}

/**
 * Returns a round, even number that is no less than highest.
 * @param {number} highest
 */
function axisTop(highest) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(highest, 1)));
  const tops = [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((n) => n * unit);
  return tops.find((top) => top >= highest && top % 2 === 0) ?? highest;
}

/** @param {typeof outcomes[number]} outcome */
function pattern({ name, pattern }) {
  return svg("pattern", { id: `fill-${name}`, class: name, width: 6, height: 6, patternUnits: "userSpaceOnUse" },
    svg("rect", { width: 6, height: 6 }), pattern && svg("path", { d: pattern }));
}

/**
 * @param {number} value
 * @param {number} top
 */
function gridLine(value, top) {
  const y = plotHeight * (1 - value / top);
  return svg("g", {}, svg("line", { x2: "100%", y1: y, y2: y }), svg("text", { x: -8, y: y + 4, "text-anchor": "end" }, compact(value)));
}

/**
 * The worst outcomes stand on the axis, where their heights are easy to compare.
 * @param {Bucket} bucket
 * @param {number} left as a share of the chart's width
 * @param {number} width likewise
 * @param {number} top
 */
function bar(bucket, left, width, top) {
  const present = outcomes.map(({ name }) => ({ name, n: bucket.outcomes?.[name] ?? 0 })).filter(({ n }) => n > 0);
  const place = { x: `${100 * (left + width * 0.12)}%`, width: `${100 * width * 0.76}%` };
  let y = plotHeight;
  const parts = present.toReversed().map(({ name, n }) => {
    const height = Math.max((plotHeight * n) / top, 2); // one refusal among thousands still shows
    y -= height;
    return svg("rect", { ...place, y, height, fill: `url(#fill-${name})` });
  });
  const title = [moment(bucket.start), ...present.map(({ name, n }) => `${count(n)} ${name}`)].join("\n");
  return svg("g", { class: "column" }, svg("title", {}, title), ...parts);
}

/** @param {Bucket[]} buckets */
function timeLabels(buckets) {
  const span = Date.parse(buckets[buckets.length - 1].start) - Date.parse(buckets[0].start);
  const days = span > 2 * 86_400_000;
  const labels = [0, 0.25, 0.5, 0.75].map((share) => {
    const i = Math.floor(share * buckets.length);
    const { start } = buckets[i];
    return svg("text", { x: `${(100 * i) / buckets.length}%`, y: plotHeight + 18 }, days ? day(start) : clock(start, "short"));
  });
  return [...labels, svg("text", { x: "100%", y: plotHeight + 18, "text-anchor": "end" }, "now")];
}
