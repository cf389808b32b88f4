// The choice between the system's theme, light and dark.

import { byId } from "./dom.js";

const key = "wholecall-theme";

export function startTheme() {
  const select = /** @type {HTMLSelectElement} */ (byId("theme"));
  const apply = () => (document.documentElement.dataset.theme = select.value);
  select.addEventListener("change", apply);
  try {
    select.value = localStorage.getItem(key) ?? "system";
    select.addEventListener("change", () => localStorage.setItem(key, select.value));
  } catch {
    // Storage is blocked, so a choice lasts until the page is closed.
  }
  apply();
}
