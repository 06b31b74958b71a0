// The charts that compare policies on one metric. An interval is null where it is not comparable.
"use strict";

function drawComparison() {
  const at = byId("metric").selectedIndex;
  const { title, is_share: isShare } = point.metrics[at];
  const rows = (kind) => point.rows.map((row) => ({ ...seriesStyle(row.policy), values: row[kind][at] })).filter((row) => row.values?.[0] !== null);
  const [means, changes] = [rows("means"), rows("changes")];
  const whiskers = (found) => found.some((row) => row.values && row.values[1] !== null);
  const lacking = (found) => found.some((row) => !row.values);
  const aboutMeans = sentences(whiskers(means) && "Whiskers are 95% intervals over the seeds.", lacking(means) && "A policy that left jobs unfinished is not drawn.");
  showCard("means", aboutMeans, means.length && ((plot) => intervalChart(plot, means, { title, among: policyNames(), asBars: true })));
  const rule = whiskers(changes) ? "Paired 95% intervals. One that holds zero shows no detectable difference." : "One seed, so there are no intervals.";
  const aboutChanges = sentences(changes.some((row) => row.values) && rule, lacking(changes) && "A change is not drawn if either policy left jobs unfinished.");
  const axis = `change from ${point.baseline} (${isShare ? "points" : "%"})`;
  showCard("changes", aboutChanges, changes.length && ((plot) => intervalChart(plot, changes, { title: axis, among: policyNames() })));
  drawSweep(at, title);
}

function drawSweep(at, title) {
  const key = byId("along").value;
  const steps = key ? pointsAlong(key) : [];
  const valueOf = (step) => step.labels.get(key);
  const numeric = steps.map(valueOf).every((name) => name.trim() && Number.isFinite(+name));
  if (numeric) steps.sort((a, b) => valueOf(a) - valueOf(b));
  const xs = steps.map((step, place) => (numeric ? +valueOf(step) : place));
  const series = [...new Set(steps.flatMap((step) => step.rows.map((row) => row.policy)))]
    .map((policy) => {
      const rows = steps.map((step) => step.rows.find((row) => row.policy === policy));
      return { ...seriesStyle(policy), intervals: rows.map((row) => (row ? row.means[at] : [null])) };
    })
    .filter((one) => one.intervals.some((interval) => interval?.[0] !== null));
  const held = [...point.labels].filter(([k]) => k !== key).map(([k, value]) => `${k} = ${value}`);
  const short = series.filter((one) => one.intervals.includes(null)).map((one) => one.name);
  const caption = sentences(
    series.length && held.length && `With ${held.join(", ")}.`,
    short.length && `A dotted line marks means that are not comparable, and not drawn, because jobs were left unfinished under ${short.join(", ")}.`,
  );
  const options = { xTitle: key, yTitle: title, names: numeric ? undefined : steps.map(valueOf) };
  showCard("sweep", caption, series.length && ((plot) => sweepChart(plot, series, xs, options)));
}
