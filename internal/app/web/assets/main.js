// Starts the page, and keeps its parts in step with the URL.

import { Feed } from "./api.js";
import { byId, update } from "./dom.js";
import { showHeld } from "./held.js";
import { showFilters, showList, startFilters } from "./list.js";
import { showOverview } from "./overview.js";
import { startTheme } from "./theme.js";
import { showTurn, startTurn } from "./turn.js";
import { filters, link, onView, setting } from "./view.js";

const ranges = { "15m": "15 min", "1h": "1 hour", "24h": "24 hours", "7d": "7 days", "30d": "30 days" };
const defaultRange = "24h";

function range() {
  return Object.hasOwn(ranges, setting("range")) ? setting("range") : defaultRange;
}

function listPath() {
  const given = filters.filter(setting).map((name) => [name, setting(name)]);
  return `turns?${new URLSearchParams([...given, ["range", range()], ["before", setting("before")]])}`;
}

const overview = new Feed(() => `overview?range=${range()}`, 2000, showOverview);
const list = new Feed(listPath, 2000, showList);
const held = new Feed(() => "held", 500, showHeld);

byId("pause").addEventListener("click", () => {
  Feed.paused = !Feed.paused;
  update("pause", Feed.paused ? "Resume updates" : "Pause updates");
  document.body.classList.toggle("paused", Feed.paused);
});

startTheme();
startFilters();
startTurn();
held.load();
onView(() => {
  update("ranges", ...Object.entries(ranges).map(([name, label]) =>
    link({ range: name, before: "" }, { "aria-current": name === range() && "true" }, label)));
  showFilters();
  showTurn(overview.load());
  list.load();
});
