// The open turn: what broke, whose fault it was, each attempt, and what the client got.

import { Feed, isBadRequest, messageOf, request } from "./api.js";
import { byId, el, update } from "./dom.js";
import { duration, moment, plural } from "./format.js";
import { badge } from "./outcomes.js";
import { callNode, readingNodes } from "./reading.js";
import { address, go, setting } from "./view.js";

/** @import { Attempt, Detail, Fault } from "./types.js" */

const blame = {
  provider: "Provider's fault",
  model: "Model's fault",
  client: "Client's fault",
  guard: "wholecall's limit or error",
};
/** @type {Record<string, string>} */
const endings = { clean: "Finished", cut: "Cut off", capped: "Hit the token limit", final: "Stopped by the provider" };
const clientGone = 499;

const firstDelay = 1000;
const lastDelay = 10_000;

let openID = "";
let failed = false; // the latest load did
let round = 0;
let timer = 0;

export function startTurn() {
  byId("close").addEventListener("click", close);
  byId("turn-body").addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.id === "again") load(firstDelay);
  });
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
 * Opens the turn that the URL names. A stored turn never changes, so it is loaded until that has worked once.
 * @param {Promise<void>} above settles once the page above the turn has its height
 */
export async function showTurn(above) {
  const id = setting("turn");
  if (id === openID && !failed) return;
  const isNew = id !== openID;
  openID = id;
  stopLoading();
  byId("turn").hidden = !id;
  document.title = id ? `Turn ${id} · wholecall` : "wholecall";
  if (!id) return;

  if (isNew) {
    update("turn-title", "Turn ", el("code", {}, id));
    byId("turn-body").replaceChildren(el("p", { class: "quiet" }, "Loading…"));
  }
  await Promise.all([load(firstDelay), above]);
  if (isNew && id === openID) byId("turn").scrollIntoView({ block: "nearest" });
}

function stopLoading() {
  clearTimeout(timer);
  failed = false;
  round++;
}

/** @param {number} delay before the next try, if this one fails */
async function load(delay) {
  stopLoading();
  const mine = round;
  try {
    /** @type {Detail} */
    const detail = JSON.parse(await request(`turns/${encodeURIComponent(openID)}`));
    if (mine !== round) return;
    update("turn-title", "Turn ", el("code", {}, detail.turn.id), badge(detail.turn.outcome));
    byId("turn-body").replaceChildren(summary(detail), columns(detail));
  } catch (error) {
    if (mine !== round) return;
    failed = true;
    update("turn-body", el("div", { class: "heading", "data-key": "failure" },
      el("p", { class: "notice bad", role: "alert" }, messageOf(error)),
      el("button", { id: "again", type: "button" }, "Try again")));
    if (!isBadRequest(error)) loadLater(delay);
  }
}

/** @param {number} delay */
function loadLater(delay) {
  timer = setTimeout(() => (Feed.paused || document.hidden ? loadLater(delay) : load(Math.min(2 * delay, lastDelay))), delay);
}

/** @param {Detail} detail */
function summary(detail) {
  const { turn, meaning, wasted_tokens, wasted_ns, saved_tokens, sent, redacted } = detail;
  const facts = [moment(turn.start), turn.model, turn.stream ? `${turn.dialect}, streamed` : turn.dialect, `took ${duration(turn.duration_ns)}`];
  const notes = [
    ...(turn.warnings ?? []),
    redacted && "A credential turned up in these bytes and was overwritten.",
    !sent && "This turn's bytes were not kept. With --capture all, every turn's are.",
  ];
  return el("div", { class: "stack" },
    el("p", {},
      meaning && `${capital(meaning)}.`,
      wasted_ns > 0 && ` Discarded attempts cost ${plural(wasted_tokens, "token")} and ${duration(wasted_ns)}.`,
      saved_tokens > 0 && ` Resuming saved ${plural(saved_tokens, "token")}.`,
      el("span", { class: "quiet facts" }, dotted(facts))),
    ...notes.map((note) => note && el("p", { class: "notice" }, note)),
    ...faultNodes(detail, 0));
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
function attemptColumn(detail, attempt, n) {
  const { turn, responses, changes } = detail;
  const tokens = (attempt.input_tokens ?? 0) + (attempt.output_tokens ?? 0);
  const reading = responses?.[n - 1];
  const facts = [
    attempt.upstream,
    attempt.model,
    attempt.status ? `HTTP ${attempt.status}` : "no response",
    duration(attempt.duration_ns),
    tokens > 0 && `${attempt.estimated ? "about " : ""}${plural(tokens, "token")}`,
  ];
  const story = [
    capital(changes?.[n - 1] ?? ""),
    endings[attempt.ending] && `${endings[attempt.ending]}${attempt.reason ? `: ${attempt.reason}` : ""}`,
  ];
  return el("section", { class: "attempt stack", "aria-label": `Attempt ${n}` },
    el("header", { class: "heading" },
      el("h3", {}, `Attempt ${n}`), attempt.discarded && el("span", { class: "badge refused" }, "discarded")),
    el("p", { class: "quiet" }, dotted(facts), el("span", { class: "facts" }, dotted(story))),
    ...faultNodes(detail, n),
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

/** @param {string} clause */
function capital(clause) {
  return clause.charAt(0).toUpperCase() + clause.slice(1);
}

/**
 * @param {Detail} detail
 * @param {number} attempt 0 for the request
 */
function faultNodes({ turn, origins }, attempt) {
  return (turn.faults ?? []).flatMap((fault, i) => (fault.attempt === attempt ? faultNode({ ...fault, origin: origins?.[i] ?? fault.origin }) : []));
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
