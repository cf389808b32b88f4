// One response body: its text, its calls with their damage marked, and its raw bytes.

import { messageOf, request } from "./api.js";
import { el } from "./dom.js";
import { bytes } from "./format.js";

/** @import { Call, Piece, Scene } from "./types.js" */

// The most raw bytes shown in the page. They are the last ones, since that is where a cut is.
const rawLimit = 64 * 1024;
const retryDelay = 2000;

/**
 * @param {Scene} scene
 * @param {string} turn its id
 * @returns {import("./dom.js").Child[]}
 */
export function readingNodes(scene, turn) {
  return [
    scene.text && el("blockquote", {}, ...scene.text.map(piece)),
    ...(scene.calls ?? []).map(callNode),
    scene.end && el("figure", { class: "call end" }, el("figcaption", { class: "quiet" }, "The last bytes that came"), excerpt(scene.end)),
    scene.bytes ? raw(`turns/${turn}/raw/${scene.body}`, scene.bytes) : false,
  ];
}

/** @param {Call} call */
function callNode(call) {
  return el("figure", { class: "call" },
    el("figcaption", { class: "heading" },
      el("code", { title: call.id }, marked(call.name_fault, call.name || "(no name)")),
      call.id_fault && el("code", {}, marked(call.id_fault, call.id || "(no id)")),
      el("span", { class: "quiet" }, marked(call.fault, call.fault ? "this call" : ""), ` ${bytes(call.bytes)}`)),
    call.arguments && excerpt(call.arguments),
    ...(call.copies ?? []).flatMap((copy) => [el("p", { class: "quiet" }, "The reply also gives these arguments as:"), excerpt(copy)]));
}

/** @param {Piece[]} pieces */
function excerpt(pieces) {
  return el("pre", { class: "code" }, ...pieces.map(piece));
}

/**
 * @param {string | undefined} fault
 * @param {string} text
 */
function marked(fault, text) {
  return fault ? el("mark", { class: "damage", "data-fault": fault }, text) : text;
}

/** @param {Piece} piece */
function piece({ kind, text = "", bytes: size = 0, fault }) {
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
  const body = el("pre", { class: "code short", tabindex: 0, role: "group", "aria-label": "Raw bytes", hidden: "" });
  const state = el("p", { class: "quiet", role: "status" }, "Loading…");
  const details = el("details", { class: "raw" },
    el("summary", {}, `Raw bytes (${bytes(size)})`),
    state,
    body,
    el("p", { class: "quiet" },
      size > rawLimit && `These are the last ${bytes(rawLimit)}. `, el("a", { href: `api/${path}`, download: "" }, "Download")));
  const load = async () => {
    if (!details.open || !details.isConnected || !body.hidden) return;
    try {
      body.replaceChildren(el("span", {}, await request(path, { headers: { Range: `bytes=-${rawLimit}` } })));
      body.hidden = false;
      state.remove();
    } catch (error) {
      state.className = "notice bad";
      state.textContent = messageOf(error);
      setTimeout(load, retryDelay);
    }
  };
  details.addEventListener("toggle", load);
  return details;
}
