// The open turn: what broke, whose fault it was, each attempt, and what the client got.

import { Feed, isBadRequest, messageOf, request } from "./api.js";
import { byId, el, keepPorts, update } from "./dom.js";
import { moment } from "./format.js";
import { badge } from "./outcomes.js";
import { readingNodes } from "./reading.js";
import { address, go, setting } from "./view.js";

/** @import { Finding, Scene, Telling } from "./types.js" */

const blame = {
  provider: "Provider's fault",
  model: "Model's fault",
  client: "Client's fault",
  guard: "wholecall's limit or error",
};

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
    /** @type {Telling} */
    const turn = JSON.parse(await request(`turns/${encodeURIComponent(openID)}`));
    if (mine !== round) return;
    update("turn-title", "Turn ", el("code", {}, turn.id), badge(turn.outcome));
    byId("turn-body").replaceChildren(summary(turn), columns(turn));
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

/** @param {Telling} turn */
function summary({ meaning, summary: lines, start, facts, notes = [], request: findings = [] }) {
  return el("div", { class: "stack" },
    el("p", {},
      [meaning.charAt(0).toUpperCase() + meaning.slice(1), ...lines].filter(Boolean).map((line) => `${line}.`).join(" "),
      el("span", { class: "quiet facts" }, [moment(start), ...facts].join(" · "))),
    ...notes.map((note) => el("p", { class: "notice" }, note)),
    ...findings.map(findingNode));
}

/** @param {Telling} turn */
function columns({ id, attempts = [], client }) {
  return el("div", { class: "attempts" },
    ...attempts.map((scene, i) => column(id, scene, `Attempt ${i + 1}`, "attempt")),
    column(id, client, "What the client got", "attempt client"));
}

/**
 * @param {string} id of the turn
 * @param {Scene} scene
 * @param {string} title
 * @param {string} kind
 */
function column(id, scene, title, kind) {
  const { upstream, facts, lines = [], findings = [], message, text = [] } = scene;
  const saidAsText = message && text.some((piece) => piece.text?.includes(message));
  return el("section", { class: `${kind} stack`, "aria-label": title },
    el("header", { class: "heading" }, el("h3", {}, title), scene.discarded && el("span", { class: "badge refused" }, "discarded")),
    el("p", { class: "quiet" },
      ...keepPorts([upstream, ...facts].filter(Boolean).join(" · ")),
      el("span", { class: "facts" }, ...keepPorts(lines.join(" ")))),
    ...findings.map(findingNode),
    message && !saidAsText && el("p", { class: "notice bad" }, ...keepPorts(message)),
    ...readingNodes(scene, id));
}

/** @param {Finding} finding */
function findingNode({ kind, origin, place, detail, remedy }) {
  return el("p", { class: remedy === "mended" ? "notice fault" : "notice fault bad" },
    el("strong", {}, `${blame[origin]}: `, el("code", {}, kind)),
    place,
    remedy && `, ${remedy}`,
    detail && el("span", { class: "detail" }, ...keepPorts(detail)));
}
