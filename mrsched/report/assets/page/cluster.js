// The charts of jobs and of the cluster: response times, locality, devices in use and power.
"use strict";

function drawJobs() {
  const { cdfs, locality } = point;
  byId("cdf").classList.toggle("wide", !locality.length);
  const curves = cdfs?.curves ?? [];
  const series = curves.map(({ policy, x, y }) => {
    const lost = 100 * (1 - (y.at(-1) ?? 0));
    return { ...seriesStyle(policy), x, y, note: lost && `${formatNumber(lost, 3)}% unfinished` };
  });
  const some = curves.some(({ x }) => x.length);
  let caption = cdfs ? "No job finished." : omittedCaption();
  if (some) {
    const seeds = cdfs.seeds < cdfs.of ? `the first ${cdfs.seeds} of ${formatNumber(cdfs.of)} seeds` : cdfs.of > 1 ? `${cdfs.of} seeds` : "one seed";
    caption = sentences(`The jobs of ${seeds}, without any warm-up.`, series.some((one) => one.note) && "Unfinished jobs keep a curve below 1.");
  }
  showCard("cdf", caption, some && ((plot) => cdfChart(plot, series, "response (s)")));
  const rows = locality.map(([name, near]) => ({ name, values: near && [...near, Math.max(0, 100 - near[0] - near[1])] }));
  const kinds = [["node-local", LOCALITIES.node], ["rack-local", LOCALITIES.rack], ["remote", LOCALITIES.remote]];
  showCard("locality", "", rows.length && ((plot) => stackChart(plot, rows, kinds, { title: "tasks with replicas (%)", among: policyNames() })));
}

function runClock() {
  const given = point.timelines?.carbon?.clock;
  return given && new Clock(given);
}

// Returns a run's series for a chart over time, with `notes` for the legend.
function runSeries(run, means, ...notes) {
  if (run.unfinished) notes.push(`${formatNumber(run.unfinished)} unfinished, ${NOT_COMPARABLE}`);
  return { ...seriesStyle(run.policy), ...(point.timelines.runs.length <= COLOURS.length && { dash: "" }), means, note: notes.join("; ") };
}

function powerSeries(run) {
  const peak = Math.max(...run.peaks);
  const overSeeds = point.rows.find((row) => row.policy === run.policy).peak;
  const level = Math.abs(overSeeds - peak) > 1e-4 * peak ? overSeeds : null;
  const note = `peak ${formatNumber(peak)} kW${level ? `, ${formatNumber(level)} over the seeds` : ""}`;
  return { ...runSeries(run, run.power, note), peaks: run.peaks, level };
}

function drawLoad() {
  if (!point.timelines) return ["use", "power"].forEach((id) => showCard(id, omittedCaption()));
  const { start, end, runs, seed, omitted, carbon } = point.timelines;
  const intensity = carbon?.g_per_kwh;
  // With an axis for intensity, the charts stand one above the other, and their times line up.
  const shared = { startS: start, endS: end, clock: runClock(), rightMargin: intensity && 56 };
  for (const id of ["use", "power"]) byId(id).classList.toggle("wide", Boolean(intensity));
  const caption = (...more) =>
    sentences(
      `Seed ${seed}. Means over steps of ${formatNumber((end - start) / runs[0].use.length, 3)} s.`,
      ...more,
      "Point at a name to see its line alone.",
      omitted.length && `Left out for their size: ${omitted.join(", ")}. To see one: ${reportCommand(`policy=${omitted[0]}`)}`,
    );
  const use = runs.map((run) => runSeries(run, run.use));
  showCard("use", caption(), (plot) => timelineChart(plot, use, { ...shared, yTitle: "devices held (%)", yRange: [0, 100] }));
  const power = runs.map(powerSeries);
  const aboutPower = caption(
    "A thin line is the highest draw within each step, and a dot the run's peak.",
    power.some((one) => one.level) && "An arrow on the axis is the table's peak, which is the mean over the seeds.",
    carbon?.lacking && `Carbon intensity and clock time are not shown: ${carbon.lacking} is not found from here, or no longer gives this run's carbon.`,
  );
  showCard("power", aboutPower, (plot) => timelineChart(plot, power, { ...shared, intensity, yTitle: "power (kW)", yRange: [0] }));
}
