// Starts the page, and keeps its parts in step with the URL.

import { Feed } from "./api.js";
import { byId, update } from "./dom.js";
import { startFind } from "./find.js";
import { showHeld } from "./held.js";
import { showCount, showFilters, showList, showRefusal, startFilters } from "./list.js";
import { showOverview } from "./overview.js";
import { startRankings } from "./rankings.js";
import { startTheme } from "./theme.js";
import { showTurn, startTurn } from "./turn.js";
import { exactFilters, filters, link, onView, setting } from "./view.js";

const ranges = { "15m": "15 min", "1h": "1 hour", "24h": "24 hours", "7d": "7 days", "30d": "30 days" };
const defaultRange = "24h";

function range() {
  return Object.hasOwn(ranges, setting("range")) ? setting("range") : defaultRange;
}

function listQuery() {
  const given = filters.filter(setting).map((name) => [name, setting(name)]);
  return new URLSearchParams([...given, ["partial", "1"], ["exact", exactFilters().join()], ["range", range()], ["before", setting("before")]]);
}

const overview = new Feed(() => `overview?range=${range()}`, 2000, showOverview);
const list = new Feed(() => `turns?${listQuery()}`, 2000, showList, { refused: showRefusal });
const count = new Feed(() => `count?${listQuery()}`, 2000, showCount, { refused: () => showCount() });
const held = new Feed(() => "held", 500, showHeld, { live: true });

byId("pause").addEventListener("click", () => {
  Feed.paused = !Feed.paused;
  update("pause", Feed.paused ? "Resume updates" : "Pause updates");
  document.body.classList.toggle("paused", Feed.paused);
});

startTheme();
startFilters();
startFind();
startRankings();
startTurn();
held.load();
onView(() => {
  update("ranges", ...Object.entries(ranges).map(([name, label]) =>
    link({ range: name, before: "" }, { "aria-current": name === range() && "true" }, label)));
  showFilters();
  showTurn(overview.load());
  list.load();
  count.load();
});
