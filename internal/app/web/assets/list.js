// The list of turns, with its filters and pages.

import { byId, el, keepPorts, table, update } from "./dom.js";
import { count, duration, moment, plural } from "./format.js";
import { badge, outcomes } from "./outcomes.js";
import { address, exactFilters, filters, go, link, setting } from "./view.js";

/** @import { Count, Page, Row } from "./types.js" */

const form = /** @type {HTMLFormElement} */ (byId("filters"));

/** @param {string} name */
function field(name) {
  return /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
}

export function startFilters() {
  field("outcome").append(el("option", { value: "" }, "Any"), ...outcomes.map(({ name }) => el("option", {}, name)));
  /** @param {(name: typeof filters[number]) => string} valueOf */
  const apply = (valueOf) => {
    // A name that came from a link stays exact until someone changes that name.
    const exact = exactFilters().filter((name) => valueOf(name) === setting(name)).join();
    const values = Object.fromEntries(filters.map((name) => [name, valueOf(name)]));
    go(address({ ...values, exact, before: "" }));
  };
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    apply((name) => field(name).value.trim());
  });
  form.addEventListener("reset", () => apply(() => ""));
  field("outcome").addEventListener("change", () => form.requestSubmit());
}

/** Sets the form from the URL. A refresh never does this, since someone may be typing. */
export function showFilters() {
  for (const name of filters) field(name).value = setting(name);
}

/** @param {Page} page */
export function showList({ turns, next, previous }) {
  const headings = ["Time", "Id", "Outcome", "Model", "Upstream", "Tools", "Faults", "Attempts", "Took"];
  update("turns", turns.length > 0 ? table({ class: "turns", "aria-labelledby": "turns-title" }, headings, turns.map(row)) : nothing());
  const attributes = { class: "button", "data-view": "turns-title" };
  update("pages",
    setting("before") && link({ before: "" }, { ...attributes, "data-key": "newest" }, "Newest"),
    setting("before") && link({ before: previous ?? "" }, { ...attributes, "data-key": "newer", rel: "prev" }, "Newer"),
    next && link({ before: next }, { ...attributes, "data-key": "older", rel: "next" }, "Older"));
}

/** @param {Count} [counted] */
export function showCount({ first, last, total } = { first: 1, last: 0, total: 0 }) {
  const part = total > last - first + 1 ? `${count(first)}–${count(last)} of ` : "";
  update("turn-count", first <= last && `${part}${plural(total, "turn")}, newest first`);
}

/** @param {string} message why there is no list */
export function showRefusal(message) {
  update("turns", el("p", { class: "notice bad", role: "alert" }, message));
  update("pages", setting("before") && link({ before: "" }, { class: "button" }, "Newest"));
}

function nothing() {
  return el("p", { class: "nothing quiet" }, filters.some(setting)
    ? "No turn in this time range matches. Clear the filters, or choose a longer range."
    : "No turns in this time range. Choose a longer one at the top of the page.");
}

/** @param {Row} turn */
function row(turn) {
  const open = turn.id === setting("turn");
  const tools = (turn.tools ?? []).join(", ");
  return el("tr", { "data-key": turn.id, class: open && "open" },
    el("th", { scope: "row" },
      link({ turn: turn.id }, { id: `turn-${turn.id}`, "data-view": "turn-title", "aria-current": open && "true" }, moment(turn.start))),
    el("td", { class: "id" }, el("code", {}, turn.id)),
    el("td", {}, turn.outcome ? badge(turn.outcome) : "damaged record", turn.status >= 400 && el("span", { class: "quiet" }, ` HTTP ${turn.status}`)),
    el("td", { class: "name" }, (turn.models ?? []).join(" → ")),
    el("td", { class: "name" }, ...keepPorts((turn.upstreams ?? []).join(" → "))),
    el("td", { class: "name" }, el("code", {}, tools)),
    el("td", { class: "name" }, (turn.faults ?? []).join(", ")),
    el("td", {}, count(turn.attempts)),
    el("td", {}, duration(turn.duration_ns)));
}
