// Shows the chosen point, and keeps the reader's choices across Back, Forward and a reload.
"use strict";

const CONTROLS = ["metric", "along", "gantt-policy", "gantt-colour", "gantt-find"];
const tables = document.querySelectorAll(".point");

const controlValues = () => Object.fromEntries(CONTROLS.map((id) => [id, byId(id).value]));

function drawMenus(values) {
  drawChooser((chosen) => {
    show(chosen, controlValues());
    remember();
  });
  fillSelect(byId("metric"), point.metrics.map((metric) => metric.title), values.metric);
  const swept = [...point.labels.keys()].filter((key) => !PART_KEYS.includes(key) && pointsAlong(key).length > 1);
  fillSelect(byId("along"), swept.sort((a, b) => pointsAlong(b).length - pointsAlong(a).length), values.along);
  byId("along").parentElement.hidden = swept.length < 2;
  fillSelect(byId("gantt-policy"), point.timelines?.runs.map((run) => run.policy) ?? [], values["gantt-policy"]);
  fillSelect(byId("gantt-colour"), ["job", "stage", "locality", "outcome"], values["gantt-colour"]);
}

function drawCharts() {
  drawComparison();
  drawJobs();
  drawLoad();
  refreshTip();
}

function show(chosen, values) {
  point = chosen;
  tables.forEach((table, place) => (table.hidden = points[place] !== point));
  for (const name of tables[points.indexOf(point)].querySelectorAll(".policy:not(:has(.swatch))")) {
    name.prepend(swatch(seriesStyle(point.rows[name.closest("tr").sectionRowIndex].policy).colour));
  }
  drawMenus(values);
  byId("gantt-find").value = values["gantt-find"] ?? "";
  drawCharts();
  drawSchedule();
}

// A browser would restore the controls without telling the script, so they have autocomplete off
// and the history entry holds the choices. It names the point, since the page may be written again.
function remember() {
  history.replaceState({ labels: JSON.stringify([...point.labels]), values: controlValues() }, "");
}

function recall() {
  const { labels, values = {} } = history.state ?? {};
  show(points.find((one) => JSON.stringify([...one.labels]) === labels) ?? points[0], values);
  remember();
}

byId("metric").onchange = byId("along").onchange = drawCharts;
for (const id of CONTROLS) byId(id).addEventListener("input", remember);
// A link within the page makes an entry without a state.
addEventListener("popstate", () => (history.state ? recall() : remember()));
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth === drawnWidth) return; // a phone's height changes as it scrolls
  drawnWidth = innerWidth;
  drawMenus(controlValues());
  drawCharts();
  gantt.drawSoon();
});
recall();
