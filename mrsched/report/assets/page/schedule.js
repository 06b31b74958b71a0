// The Schedule section: the Gantt chart, its caption and its controls.
"use strict";

const gantt = new Gantt(byId("gantt"), (time, shown) => {
  const digits = 3 + Math.ceil(Math.log10(time.to / time.size));
  byId("gantt-range").value = `${formatNumber(time.from, digits)} to ${formatNumber(time.to, digits)} s, ${formatNumber(shown)} ${shown === 1 ? "box" : "boxes"} in view`;
});
const finder = new JobFinder(gantt, { input: byId("gantt-find"), count: byId("gantt-found"), previous: byId("find-previous"), next: byId("find-next") });

async function drawSchedule() {
  const { timelines } = point;
  const run = timelines?.runs[byId("gantt-policy").selectedIndex];
  const caption = byId("gantt").querySelector("figcaption");
  byId("gantt-controls").hidden = !run;
  byId("gantt-finder").hidden = !run?.gantt;
  byId("gantt-range").value = "";
  if (!run?.gantt) {
    caption.textContent = run?.until === null ? `No attempt ran from ${formatNumber(timelines.from)} s on.` : omittedCaption();
    return gantt.show(null);
  }
  const words = [`Seed ${timelines.seed}. A line for each device that was used. The pale start of a box is launching and reading.`];
  words.push("Scroll to zoom, with Shift for the nodes; drag to move; double-click to reset. Point at a box, or tap it, for its details.");
  if (run.gantt.count > 5000) words.push("Until you zoom in, boxes smaller than a pixel make it look fuller than it is.");
  if (run.gantt.attempts < run.attempts) {
    const until = run.until === null ? "" : ` that begin before ${formatNumber(run.until, 7)} s`;
    words.push(`Of ${formatNumber(run.attempts)} attempts, these are the ${formatNumber(run.gantt.attempts)} from ${formatNumber(timelines.from, 7)} s on${until}.`);
    if (until) words.push(`For the next: ${reportCommand(`policy=${run.policy}`)} --from-s ${Math.floor(run.until)}`);
  }
  caption.textContent = words.join(" ");
  const from = Math.max(timelines.start, timelines.from);
  const to = Math.max(...timelines.runs.map((other) => other.until ?? timelines.end));
  gantt.colourBy = byId("gantt-colour").value;
  await gantt.show(run, [from, to > from ? to : Math.max(timelines.end, from + 1)], runClock());
  finder.find();
}

byId("gantt-policy").onchange = drawSchedule;
byId("gantt-colour").onchange = () => {
  gantt.colourBy = byId("gantt-colour").value;
  gantt.recolour();
};
byId("zoom-in").onclick = () => gantt.zoom(2);
byId("zoom-out").onclick = () => gantt.zoom(0.5);
byId("zoom-reset").onclick = () => gantt.reset();
