// The chooser, and what each chart shows for the chosen point of the sweep.
"use strict";

const PART_KEYS = ["experiment", "part"];
const byId = (id) => document.getElementById(id);
const points = JSON.parse(byId("data").textContent);
const tables = document.querySelectorAll(".point");
for (const one of points) one.labels = new Map(one.labels);
let point = points[0];

const gantt = new Gantt(byId("gantt"), (time, shown) => {
  const digits = 3 + Math.ceil(Math.log10(time.to / time.size));
  byId("gantt-range").value = `${formatNumber(time.from, digits)} to ${formatNumber(time.to, digits)} s, ${formatNumber(shown)} boxes in view`;
});

// A policy's colour follows its place in its part, so it is the same at every point of a sweep.
function seriesStyle(policy) {
  const own = points.filter((other) => other.part === point.part);
  const place = [...new Set(own.flatMap((other) => other.rows.map((row) => row.policy)))].indexOf(policy);
  return { name: policy, colour: COLOURS[place % COLOURS.length], dash: DASHES[(place + Math.floor(place / COLOURS.length)) % DASHES.length] };
}

function fillSelect(select, names, chosen = select.value) {
  select.replaceChildren(...names.map((name) => new Option(name, name)));
  select.selectedIndex = Math.max(0, names.indexOf(chosen));
}

// Shows a chart and its caption. Without `draw` it shows the caption alone, and without either, nothing.
function showCard(id, caption, draw) {
  const [host, plot] = [byId(id), byId(id).querySelector(".plot")];
  host.hidden = !caption && !draw;
  host.querySelector("figcaption").textContent = caption;
  plot.replaceChildren();
  if (draw) draw(plot);
}

// Returns the command that reports on this point alone.
function reportCommand(...more) {
  const quoted = (word) => (/^[\w.=+:,/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const pairs = [...[...point.labels].map(([key, value]) => `${key}=${value}`), ...more];
  return ["mrsched report DIR", ...pairs.map((pair) => `--where ${quoted(pair)}`)].join(" ");
}

const omittedCaption = () => `Left out, to keep this page small. To see it: ${reportCommand()}`;

// Returns the points that differ from this one only in `key`.
function pointsAlong(key) {
  return points.filter((other) => other.labels.has(key) && [...point.labels].every(([k, value]) => k === key || other.labels.get(k) === value));
}

function drawChooser() {
  const chooser = byId("chooser");
  const focused = [...chooser.querySelectorAll("select")].indexOf(document.activeElement);
  chooser.hidden = !point.labels.size;
  const controls = [...point.labels].map(([key, chosen]) => {
    const above = PART_KEYS.includes(key) ? PART_KEYS.slice(0, PART_KEYS.indexOf(key)) : PART_KEYS;
    const choices = points.filter((other) => above.every((k) => other.labels.get(k) === point.labels.get(k)));
    const select = element("select");
    fillSelect(select, [...new Set(choices.map((other) => other.labels.get(key)))], chosen);
    select.onchange = () => {
      const likeness = (other) => [...point.labels].filter(([k, value]) => other.labels.get(k) === value).length;
      point = choices.filter((other) => other.labels.get(key) === select.value).reduce((a, b) => (likeness(b) > likeness(a) ? b : a));
      showPoint();
    };
    return element("label", key, " ", select);
  });
  chooser.replaceChildren(...controls);
  chooser.querySelectorAll("select")[focused]?.focus();
}

function drawComparison() {
  const at = byId("metric").selectedIndex;
  const { title, is_share: isShare } = point.metrics[at] ?? {};
  const rows = (kind) =>
    point.rows.map((row) => ({ ...seriesStyle(row.policy), interval: row[kind][at] ?? [null] })).filter((row) => row.interval[0] !== null);
  const [means, changes] = [rows("means"), rows("changes")];
  const whiskers = (found) => found.some((row) => row.interval[1] !== null);
  showCard("means", whiskers(means) ? "Whiskers are 95% intervals over the seeds." : "", means.length && ((plot) => intervalChart(plot, means, title, true)));
  const rule = whiskers(changes) ? "Paired 95% intervals. One that holds zero shows no detectable difference." : "One seed, so there are no intervals.";
  const axis = `change from ${point.baseline} (${isShare ? "points" : "%"})`;
  showCard("changes", changes.length ? rule : "", changes.length && ((plot) => intervalChart(plot, changes, axis, false)));
  drawSweep(at, title);
}

function drawSweep(at, title) {
  const key = byId("along").value;
  const steps = key ? pointsAlong(key) : [];
  const names = steps.map((step) => step.labels.get(key));
  const numeric = names.every((name) => name.trim() && Number.isFinite(+name));
  const series = [...new Set(steps.flatMap((step) => step.rows.map((row) => row.policy)))].flatMap((policy) => {
    const found = steps
      .map((step, place) => [numeric ? +names[place] : place, step.rows.find((row) => row.policy === policy)?.means[at] ?? [null]])
      .filter(([, interval]) => interval[0] !== null)
      .sort((a, b) => a[0] - b[0]);
    const intervals = found.map(([, interval]) => interval);
    return found.length ? [{ ...seriesStyle(policy), x: found.map(([x]) => x), y: intervals.map(([mean]) => mean), intervals }] : [];
  });
  const held = [...point.labels].filter(([k]) => k !== key).map(([k, value]) => `${k} = ${value}`);
  const options = { xTitle: key, yTitle: title, mayLog: numeric, names: numeric ? undefined : names };
  showCard("sweep", series.length && held.length ? `With ${held.join(", ")}.` : "", series.length && ((plot) => lineChart(plot, series, options)));
}

function drawJobs() {
  const { cdfs, locality } = point;
  byId("cdf").classList.toggle("wide", !locality.length);
  const curves = (cdfs?.curves ?? []).filter(({ x }) => x.length);
  const series = curves.map(({ policy, x, y }) => ({ ...seriesStyle(policy), x: [x[0], ...x], y: [0, ...y] }));
  const options = { xTitle: "response (s)", yTitle: "share of jobs", yRange: [0, 1], mayLog: true };
  let caption = cdfs ? "No job finished." : omittedCaption();
  if (series.length) {
    const seeds = cdfs.seeds < cdfs.of ? `the first ${cdfs.seeds} of ${formatNumber(cdfs.of)} seeds` : cdfs.of > 1 ? `${cdfs.of} seeds` : "one seed";
    caption = `The jobs of ${seeds}, without any warm-up.`;
  }
  showCard("cdf", caption, series.length && ((plot) => lineChart(plot, series, options)));
  const rows = locality.map(([name, node, rack]) => ({ name, shares: [node, rack, Math.max(0, 100 - node - rack)] }));
  const kinds = [["node-local", LOCALITIES.node], ["rack-local", LOCALITIES.rack], ["remote", LOCALITIES.remote]];
  showCard("locality", "", rows.length && ((plot) => stackChart(plot, rows, kinds, "tasks with replicas (%)")));
}

function drawLoad() {
  const { timelines } = point;
  for (const [id, yTitle, yRange] of [["use", "devices held (%)", [0, 100]], ["power", "power (kW)", [0]]]) {
    if (!timelines) {
      showCard(id, omittedCaption());
      continue;
    }
    const { start, end, runs, seed, omitted } = timelines;
    const [unit, stepS] = [timeUnit(end), (end - start) / runs[0][id].length];
    const series = runs.map((run) => {
      const y = [...run[id], run[id].at(-1)];
      return { ...seriesStyle(run.policy), ...(runs.length <= COLOURS.length && { dash: "" }), y, x: y.map((_, n) => (start + n * stepS) / unit.seconds) };
    });
    const lacking = omitted.length ? ` Left out for their size: ${omitted.join(", ")}. To see one: ${reportCommand(`policy=${omitted[0]}`)}` : "";
    const caption = `Seed ${seed}. Means over steps of ${formatNumber(stepS, 3)} s. Point at a name to see its line alone.${lacking}`;
    showCard(id, caption, (plot) => lineChart(plot, series, { xTitle: `time (${unit.name})`, yTitle, yRange }));
  }
}

function drawSchedule() {
  const { timelines } = point;
  const run = timelines?.runs[byId("gantt-policy").selectedIndex];
  const caption = byId("gantt").querySelector("figcaption");
  byId("schedule").querySelector(".controls").hidden = !run;
  byId("gantt-range").value = "";
  if (!run?.gantt) {
    caption.textContent = run?.until === null ? `No attempt ran from ${formatNumber(timelines.from)} s on.` : omittedCaption();
    return gantt.show(null);
  }
  const words = [`Seed ${timelines.seed}. A line for each device that was used. The pale start of a box is launching and reading.`];
  words.push("Scroll to zoom, with Shift for the nodes; drag to move; double-click to reset.");
  if (run.gantt.count > 5000) words.push("Until you zoom in, boxes smaller than a pixel make it look fuller than it is.");
  if (run.gantt.attempts < run.attempts) {
    const until = run.until === null ? "" : ` that begin before ${formatNumber(run.until, 7)} s`;
    words.push(`Of ${formatNumber(run.attempts)} attempts, these are the ${formatNumber(run.gantt.attempts)} from ${formatNumber(timelines.from, 7)} s on${until}.`);
    if (until) words.push(`For the next: ${reportCommand(`policy=${run.policy}`)} --from-s ${Math.floor(run.until)}`);
  }
  caption.textContent = words.join(" ");
  const from = Math.max(timelines.start, timelines.from);
  const to = Math.max(...timelines.runs.map((other) => other.until ?? timelines.end));
  return gantt.show(run, [from, to > from ? to : Math.max(timelines.end, from + 1)]);
}

function drawCharts() {
  drawComparison();
  drawJobs();
  drawLoad();
}

function showPoint() {
  tables.forEach((table, place) => (table.hidden = points[place] !== point));
  for (const name of tables[points.indexOf(point)].querySelectorAll(".policy:not(:has(.swatch))")) {
    name.prepend(swatch(seriesStyle(point.rows[name.closest("tr").sectionRowIndex].policy).colour));
  }
  drawChooser();
  fillSelect(byId("metric"), point.metrics.map((metric) => metric.title));
  const swept = [...point.labels.keys()].filter((key) => !PART_KEYS.includes(key) && pointsAlong(key).length > 1);
  fillSelect(byId("along"), swept.sort((a, b) => pointsAlong(b).length - pointsAlong(a).length));
  byId("along").parentElement.hidden = swept.length < 2;
  fillSelect(byId("gantt-policy"), point.timelines?.runs.map((run) => run.policy) ?? []);
  drawCharts();
  drawSchedule();
}

byId("metric").onchange = byId("along").onchange = drawComparison;
byId("gantt-policy").onchange = drawSchedule;
byId("gantt-colour").onchange = byId("gantt-find").oninput = () => {
  [gantt.colourBy, gantt.search] = [byId("gantt-colour").value, byId("gantt-find").value];
  gantt.recolour();
};
byId("zoom-in").onclick = () => gantt.zoom(2);
byId("zoom-out").onclick = () => gantt.zoom(0.5);
byId("zoom-reset").onclick = () => gantt.reset();
addEventListener("resize", () => {
  drawCharts();
  gantt.drawSoon();
});
showPoint();
