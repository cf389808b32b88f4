// What the page shows lives in the URL's query, so that any view can be reloaded,
// shared or gone back to.

import { el } from "./dom.js";

export const filters = /** @type {const} */ (["outcome", "fault", "model", "upstream", "tool"]);

/** @typedef {typeof filters[number] | "exact" | "range" | "before" | "turn"} Setting */
/** @typedef {Partial<Record<Setting, string>>} Changes an empty value removes the setting */

/** @param {Setting} name */
export function setting(name) {
  return new URLSearchParams(location.search).get(name) ?? "";
}

/** Returns the filters that must match a whole name. An older link says "1" for all of them. */
export function exactFilters() {
  return filters.filter((name) => setting(name) && (setting("exact") === "1" || setting("exact").split(",").includes(name)));
}

/**
 * Returns the address of the current view, changed.
 * @param {Changes} changes
 */
export function address(changes) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return query.size > 0 ? `?${query}` : "./";
}

/**
 * Makes a link to a changed view.
 * @param {Changes} changes
 * @param {import("./dom.js").Attributes} attributes data-view may name the element that then gets the focus
 * @param {import("./dom.js").Child[]} children
 */
export function link(changes, attributes, ...children) {
  return el("a", { href: address(changes), "data-view": "", ...attributes }, ...children);
}

/**
 * Makes a link to the turns with one property, spelled exactly so.
 * @param {typeof filters[number]} name
 * @param {string} value
 * @param {import("./dom.js").Child[]} children
 */
export function filterLink(name, value, ...children) {
  const cleared = Object.fromEntries(filters.map((filter) => [filter, ""]));
  return link({ ...cleared, [name]: value, exact: name === "outcome" ? "" : name, before: "", turn: "" }, { "data-view": "turns-title" }, ...children);
}

/** @param {string} href */
export function go(href) {
  if (new URL(href, location.href).href !== location.href) history.pushState(null, "", href);
  dispatchEvent(new Event("popstate"));
}

/**
 * Calls show now and whenever the view changes.
 * @param {() => void} show
 */
export function onView(show) {
  addEventListener("popstate", show);
  document.addEventListener("click", (event) => {
    const anchor = event.target instanceof Element && event.target.closest("a[data-view]");
    const newTab = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    if (!(anchor instanceof HTMLAnchorElement) || newTab) return;
    event.preventDefault();
    const { view } = anchor.dataset;
    go(anchor.href);
    if (view) document.getElementById(view)?.focus();
  });
  show();
}
