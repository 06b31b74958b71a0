// A chart of a run over time, in equal steps.
"use strict";

function clockLabels(clock, ticksS) {
  const withSeconds = ticksS.some((atS) => Math.round(clock.originS + atS) % 60);
  return ticksS.map((atS, n) => [clock.time(atS, withSeconds), ...(clock.date(atS) !== (n ? clock.date(ticksS[n - 1]) : "") ? [clock.date(atS)] : [])]);
}

// Each series has `means`, one for each step. It may have `peaks` too, and a `level` to mark.
// `intensity` has a value for each step, and is shaded against an axis on the right.
function timelineChart(host, series, { startS, endS, clock, intensity, yTitle, yRange, rightMargin }) {
  const [unit, steps] = [timeUnit(endS), series[0].means.length];
  const edgesS = Array.from({ length: steps + 1 }, (_, n) => startS + ((endS - startS) * n) / steps);
  const xTitle = `time (${unit.name})${clock ? ` and clock time (${clock.name})` : ""}`;
  const ys = [...yRange, ...series.flatMap((one) => [...(one.peaks ?? one.means), one.level ?? 0])];
  const frame = lineFrame(host, series, ys, { xTitle, yTitle, rightMargin });
  const { svg, behind, groups, y, top, bottom, left, right } = frame;
  const x = scale([startS / unit.seconds, endS / unit.seconds], left, right, 80);
  const pixel = (atS) => x(atS / unit.seconds);
  const times = clock ? clockLabels(clock, x.ticks.map((tick) => tick * unit.seconds)) : [];
  horizontalAxis(svg, x, top, bottom, xTitle, (tick, place) => [formatNumber(tick, 8), ...(times[place] ?? [])]);
  if (intensity) {
    const shaded = scale([0, ...intensity], bottom, top, 45);
    shape(behind, "path", { class: "intensity", d: `${stepPath(edgesS, intensity, pixel, shaded)}V${bottom}H${left}Z` });
    verticalAxis(svg, shaded, right, 1, "carbon intensity (g/kWh), shaded");
  }
  series.forEach((one, place) => {
    const group = groups[place];
    shape(group, "path", { d: stepPath(edgesS, one.means, pixel, y), ...stroke(one) });
    if (!one.peaks) return;
    const highest = one.peaks.indexOf(Math.max(...one.peaks));
    shape(group, "path", { class: "peaks", d: stepPath(edgesS, one.peaks, pixel, y), ...stroke(one) });
    shape(group, "circle", { cx: pixel((edgesS[highest] + edgesS[highest + 1]) / 2), cy: y(one.peaks[highest]), r: 3.2, fill: one.colour });
    if (one.level) shape(group, "path", { class: "level", d: `M${left} ${y(one.level)}l-5 -4v8Z`, fill: one.colour });
  });
  withTip(svg, (event) => {
    const n = Math.max(0, Math.min(steps - 1, Math.floor(((pixelIn(svg, event) - left) / (right - left)) * steps)));
    const digits = 3 + Math.ceil(Math.log10(endS / (endS - startS)));
    const [from, to] = edgesS.slice(n, n + 2).map((atS) => formatNumber(atS / unit.seconds, digits + 1));
    return [
      `${from} to ${to} ${unit.name}`,
      ...(clock ? [`from ${clock.full(edgesS[n])}`] : []),
      ...(intensity ? [`carbon intensity: ${formatNumber(intensity[n])} g/kWh`] : []),
      ...series.map((one) => `${one.name}: ${formatNumber(one.means[n])}${one.peaks ? `, peak ${formatNumber(one.peaks[n])}` : ""}`),
    ].join("\n");
  });
}
