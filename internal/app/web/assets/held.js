// The calls that are being held back at this moment.

import { el, update } from "./dom.js";
import { bytes, count, duration, plural } from "./format.js";

/** @import { Held } from "./types.js" */

/** @param {Held} held */
export function showHeld({ calls, total, now }) {
  const more = total > calls.length ? `; the oldest ${count(calls.length)} are shown` : "";
  update("held-count", total > 0 && `${plural(total, "call")} waiting for the end of a turn${more}`);
  const idle = total === 0 && el("li", { class: "idle quiet" }, "Nothing is held. A call shows here, live, while the model is still writing it.");
  update("held", idle, ...calls.map((call) => el("li", { "data-key": call.turn },
    el("p", { class: "heading" },
      el("code", { class: "name" }, call.tool || "(no name yet)"),
      el("span", { class: "quiet name" },
        `${call.model} · attempt ${call.attempt} · ${bytes(call.bytes)} · ${duration(1e6 * Math.max(Date.parse(now) - Date.parse(call.start), 0))}`)),
    el("pre", { class: "code live" },
      el("span", {}, call.bytes > new TextEncoder().encode(call.preview).length && "…", call.preview)))));
}
