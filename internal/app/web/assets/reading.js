// One response body: its text, its calls with their damage marked, and its raw bytes.

import { messageOf, request } from "./api.js";
import { el } from "./dom.js";
import { bytes } from "./format.js";

/** @import { Call, Part, Reading } from "./types.js" */

// The most raw bytes shown in the page. They are the last ones, since that is where a cut is.
const rawLimit = 64 * 1024;

/**
 * @param {Reading} reading
 * @param {string} rawPath under api/
 * @returns {import("./dom.js").Child[]}
 */
export function readingNodes(reading, rawPath) {
  return [
    reading.problem && el("p", { class: "quiet" }, reading.problem),
    reading.clipped && el("p", { class: "quiet" }, "This body was too large to keep whole, so only its start is here."),
    reading.text && el("blockquote", {}, ...reading.text.map(part)),
    ...(reading.calls ?? []).map((call) => callNode(call, el("pre", { class: "code" }, ...(call.arguments ?? []).map(part)))),
    reading.end_fault && el("p", {}, el("mark", { class: "end", "data-fault": reading.end_fault })),
    reading.bytes > 0 && raw(rawPath, reading.bytes),
  ];
}

/**
 * @param {Call} call
 * @param {Element} [body]
 */
export function callNode(call, body) {
  const name = (call.name_fault ? call.raw_name : call.name) || "(no name)";
  return el("figure", { class: "call" },
    el("figcaption", { class: "heading" },
      el("code", { title: call.id }, marked(call.name_fault, name)),
      call.id_fault && el("code", {}, marked(call.id_fault, call.id || "(no id)")),
      el("span", { class: "quiet" }, marked(call.fault, call.fault ? "this call" : ""), ` ${bytes(call.bytes)}`)),
    body);
}

/**
 * @param {string | undefined} fault
 * @param {string} text
 */
function marked(fault, text) {
  return fault ? el("mark", { class: "damage", "data-fault": fault }, text) : text;
}

/** @param {Part} part */
function part({ kind, text = "", bytes: size = 0, fault }) {
  switch (kind) {
    case "damage":
    case "cut":
      return el("mark", { class: kind, "data-fault": fault }, text);
    case "gap":
      return el("span", { class: "gap" }, `${bytes(size)} left out`);
    default:
      return text;
  }
}

/**
 * @param {string} path
 * @param {number} size
 */
function raw(path, size) {
  const body = el("pre", { class: "code short", tabindex: 0, role: "group", "aria-label": "Raw bytes" }, "Loading…");
  const details = el("details", { class: "raw" },
    el("summary", {}, `Raw bytes (${bytes(size)})`),
    body,
    el("p", { class: "quiet" },
      size > rawLimit && `These are the last ${bytes(rawLimit)}. `, el("a", { href: `api/${path}`, download: "" }, "Download")));
  details.addEventListener("toggle", async () => {
    if (!details.open) return;
    const text = await request(path, { headers: { Range: `bytes=-${rawLimit}` } }).catch(messageOf);
    body.replaceChildren(el("span", {}, text));
  });
  return details;
}
