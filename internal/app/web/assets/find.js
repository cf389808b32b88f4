// Finding a turn by its id, whatever the time range and the filters.

import { messageOf, request } from "./api.js";
import { byId } from "./dom.js";
import { address, go } from "./view.js";

export function startFind() {
  const form = byId("find");
  const field = /** @type {HTMLInputElement} */ (form.querySelector("input"));
  field.addEventListener("input", () => field.setCustomValidity(""));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    field.setCustomValidity("");
    try {
      /** @type {string} */
      const id = JSON.parse(await request("find", { method: "POST", body: field.value }));
      field.value = id;
      go(address({ turn: id }));
      byId("turn-title").focus();
    } catch (error) {
      field.setCustomValidity(messageOf(error));
      field.reportValidity();
    }
  });
}
