// Finding a turn by its id, whatever the time range and the filters.

import { byId } from "./dom.js";
import { address, go } from "./view.js";

const longestID = 128;

/**
 * Returns the turn id in text, which may be a whole error message or line of a log.
 * @param {string} text
 */
function idIn(text) {
  const named = [...text.matchAll(/turn(?: id)?[\s:="'\\]+([a-z]{16})\b/gi)].at(-1)?.[1];
  const bare = text.match(/\b[a-z]{16}\b/gi)?.at(-1);
  const start = text.match(/^\W*(?:turn\W+)?(\w+)\W*$/i)?.[1];
  return (named ?? bare ?? start)?.toLowerCase().slice(0, longestID);
}

export function startFind() {
  const form = byId("find");
  const field = /** @type {HTMLInputElement} */ (form.querySelector("input"));
  field.addEventListener("input", () => field.setCustomValidity(""));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const id = idIn(field.value);
    if (!id) {
      field.setCustomValidity("There is no turn id in this. An id is 16 letters, and ends each error message from wholecall.");
      field.reportValidity();
      return;
    }
    field.value = id;
    go(address({ turn: id }));
    byId("turn-title").focus();
  });
}
