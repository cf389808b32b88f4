// The open turn: what broke, whose fault it was, each attempt, and what the client got.

import { messageOf, request } from "./api.js";
import { byId, el, update } from "./dom.js";
import { duration, moment, plural } from "./format.js";
import { badge, outcomes } from "./outcomes.js";
import { callNode, readingNodes } from "./reading.js";
import { address, go, setting } from "./view.js";

/** @import { Attempt, Detail, Fault } from "./types.js" */

const blame = {
  provider: "Provider's fault",
  model: "Model's fault",
  client: "Client's fault",
  guard: "wholecall's limit or error",
};
const changes = { feedback: "Asked with feedback", cap: "Asked with a higher token limit" };
/** @type {Record<string, string>} */
const endings = { clean: "Finished", cut: "Cut off", capped: "Hit the token limit", final: "Stopped by the provider" };
const clientGone = 499;

let openID = "";

export function startTurn() {
  byId("close").addEventListener("click", close);
  document.addEventListener("keydown", (event) => {
    // In a field, Escape closes its list of choices.
    const inField = event.target instanceof Element && event.target.matches("input, select");
    if (event.key === "Escape" && openID && !inField) close();
  });
}

function close() {
  const row = document.getElementById(`turn-${openID}`);
  go(address({ turn: "" }));
  (row ?? byId("turns-title")).focus();
}

/**
 * Opens the turn that the URL names. A stored turn never changes, so it is loaded once.
 * @param {Promise<void>} above settles once the page above the turn has its height
 */
export async function showTurn(above) {
  const id = setting("turn");
  if (id === openID) return;
  openID = id;
  byId("turn").hidden = !id;
  document.title = id ? `Turn ${id} · wholecall` : "wholecall";
  if (!id) return;

  const body = byId("turn-body");
  update("turn-title", "Turn ", el("code", {}, id));
  body.replaceChildren(el("p", { class: "quiet" }, "Loading…"));
  try {
    /** @type {Detail} */
    const detail = await (await request(`turns/${encodeURIComponent(id)}`)).json();
    if (id !== openID) return;
    update("turn-title", "Turn ", el("code", {}, id), badge(detail.turn.outcome));
    body.replaceChildren(summary(detail), columns(detail));
  } catch (error) {
    if (id !== openID) return;
    body.replaceChildren(el("p", { class: "notice bad", role: "alert" }, messageOf(error)));
  }
  await above;
  byId("turn").scrollIntoView({ block: "nearest" });
}

/** @param {Detail} detail */
function summary({ turn, wasted_tokens, wasted_ns, sent, redacted }) {
  const facts = [moment(turn.start), turn.model, turn.stream ? `${turn.dialect}, streamed` : turn.dialect, `took ${duration(turn.duration_ns)}`];
  const notes = [
    ...(turn.warnings ?? []),
    redacted && "A credential turned up in these bytes and was overwritten.",
    !sent && "This turn's bytes were not kept. With --capture all, every turn's are.",
  ];
  return el("div", { class: "stack" },
    el("p", {},
      outcomes.find(({ name }) => name === turn.outcome)?.meaning,
      wasted_ns > 0 && ` Discarded attempts cost ${plural(wasted_tokens, "token")} and ${duration(wasted_ns)}. `,
      el("span", { class: "quiet facts" }, dotted(facts))),
    ...notes.map((note) => note && el("p", { class: "notice" }, note)),
    ...(turn.faults ?? []).filter((fault) => fault.attempt === 0).map(faultNode));
}

/** @param {Detail} detail */
function columns(detail) {
  return el("div", { class: "attempts" },
    ...(detail.turn.attempts ?? []).map((attempt, i) => attemptColumn(detail, attempt, i + 1)),
    clientColumn(detail));
}

/**
 * @param {Detail} detail
 * @param {Attempt} attempt
 * @param {number} n from 1
 */
function attemptColumn({ turn, responses }, attempt, n) {
  const tokens = (attempt.input_tokens ?? 0) + (attempt.output_tokens ?? 0);
  const reading = responses?.[n - 1];
  const facts = [
    attempt.upstream,
    attempt.status ? `HTTP ${attempt.status}` : "no response",
    duration(attempt.duration_ns),
    tokens > 0 && `${attempt.estimated ? "about " : ""}${plural(tokens, "token")}`,
  ];
  const story = [
    attempt.change && changes[attempt.change],
    endings[attempt.ending] && `${endings[attempt.ending]}${attempt.reason ? `: ${attempt.reason}` : ""}`,
  ];
  return el("section", { class: "attempt stack", "aria-label": `Attempt ${n}` },
    el("header", { class: "heading" },
      el("h3", {}, `Attempt ${n}`), attempt.discarded && el("span", { class: "badge refused" }, "discarded")),
    el("p", { class: "quiet" }, dotted(facts), el("span", { class: "facts" }, dotted(story))),
    ...(turn.faults ?? []).filter((fault) => fault.attempt === n).map(faultNode),
    ...(reading ? readingNodes(reading, `turns/${turn.id}/raw/${n}`) : []));
}

/** @param {Detail} detail */
function clientColumn({ turn, sent }) {
  const calls = turn.calls ?? [];
  const saidAsText = sent?.text?.some(({ text }) => turn.message && text?.includes(turn.message));
  const status = turn.status === clientGone ? "It hung up before the end" : `HTTP ${turn.status}`;
  return el("section", { class: "attempt client stack", "aria-label": "What the client got" },
    el("header", { class: "heading" }, el("h3", {}, "What the client got")),
    el("p", { class: "quiet" }, `${status} · ${calls.length > 0 ? plural(calls.length, "call") : "no calls"}`),
    turn.message && !saidAsText && el("p", { class: "notice bad" }, turn.message),
    ...(sent ? readingNodes(sent, `turns/${turn.id}/raw/sent`) : calls.map((call) => callNode(call))));
}

/** @param {(string | false | undefined)[]} facts */
function dotted(facts) {
  return facts.filter(Boolean).join(" · ");
}

/** @param {Fault} fault */
function faultNode({ kind, origin, tool, path, detail, mended, lossy }) {
  const remedy = lossy ? ", repaired" : mended && ", mended";
  return el("p", { class: mended && !lossy ? "notice fault" : "notice fault bad" },
    el("strong", {}, `${blame[origin]}: `, el("code", {}, kind)),
    tool && " in ", tool && el("code", {}, tool),
    path && " at ", path && el("code", {}, path),
    remedy,
    detail && el("span", { class: "detail" }, detail));
}
