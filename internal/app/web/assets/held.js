// The turns that are open at this moment, and the calls that they hold back.

import { el, update } from "./dom.js";
import { bytes, count, duration, plural } from "./format.js";

/** @import { Held, HeldCall, OpenTurn } from "./types.js" */

/** @param {Held} held */
export function showHeld({ calls, total, waiting, waiting_total, now }) {
  /** @param {string} start */
  const age = (start) => duration(1e6 * Math.max(Date.parse(now) - Date.parse(start), 0));
  const items = [
    ...calls.map((call) => ({ turn: call.turn, node: heldNode(call, age(call.start)) })),
    ...waiting.map((turn) => ({ turn: turn.id, node: waitingNode(turn, age(turn.start)) })),
  ].sort((a, b) => a.turn.localeCompare(b.turn, "en"));
  const counts = [
    total > 0 && `${plural(total, "call")} held until the end of a turn`,
    waiting_total > 0 && `${plural(waiting_total, "turn")} with nothing held`,
    total + waiting_total > items.length && `the oldest ${count(items.length)} are shown`,
  ];
  update("held-count", counts.filter(Boolean).join("; "));
  update("held",
    items.length === 0 && el("li", { class: "idle quiet" }, "Nothing is held. A turn shows here, live, while the model is still writing it."),
    ...items.map(({ node }) => node));
}

/**
 * @param {HeldCall} call
 * @param {string} age
 */
function heldNode(call, age) {
  return el("li", { "data-key": call.turn },
    el("p", { class: "heading" },
      el("code", {}, call.tool || "(no name yet)"),
      el("span", { class: "quiet" }, el("code", { class: "whole" }, call.turn), ` · ${call.model} · attempt ${call.attempt} · ${bytes(call.bytes)} · ${age}`)),
    el("pre", { class: "code live" },
      el("span", {}, call.bytes > new TextEncoder().encode(call.preview).length && "…", call.preview)));
}

/**
 * @param {OpenTurn} turn
 * @param {string} age
 */
function waitingNode(turn, age) {
  return el("li", { "data-key": turn.id },
    el("p", { class: "heading" },
      el("code", {}, turn.id),
      el("span", { class: "quiet" }, `${turn.model} · attempt ${turn.attempt} · ${age}`)),
    el("p", { class: "code quiet waiting" }, turn.stream ? "Waiting for the end of a stream." : "Waiting for a reply that is not streamed."));
}
