// Line charts in SVG: over a sweep, and in steps.
"use strict";

function stroke({ colour, dash }) {
  return { stroke: colour, "stroke-dasharray": dash, "stroke-width": 1.8, "stroke-linejoin": "round", fill: "none" };
}

function lineSample(series) {
  const svg = shape(element("span"), "svg", { width: 22, height: 8 });
  shape(svg, "path", { d: "M0 4H22", ...stroke(series), "stroke-width": 2.5 });
  return svg;
}

// Draws the legend and an empty chart, and returns the chart, its y scale and a group for each series.
// A series has a name, a colour and a dash, and may have a `note` for the legend.
function lineFrame(host, series, ys, { xTitle, yTitle, rightMargin = 18 }) {
  const [width, top, bottom, left] = [Math.max(NARROWEST, host.clientWidth), 10, 230, 62];
  const [right, y] = [width - rightMargin, scale(ys, bottom, top, 45)];
  host.replaceChildren(legend(series.map((one) => [lineSample(one), one.note ? `${one.name} (${one.note})` : one.name])));
  const svg = shape(host, "svg", { width, role: "img", "aria-label": `${yTitle} by ${xTitle}` });
  const behind = shape(svg, "g", {});
  for (const tick of y.ticks) shape(behind, "line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) });
  verticalAxis(svg, y, left, -1, yTitle);
  const groups = series.map(() => shape(svg, "g", { class: "series" }));
  host.querySelectorAll(".legend > span").forEach((entry, own) => {
    entry.onpointerenter = () => groups.forEach((group, place) => group.classList.toggle("faded", place !== own));
    entry.onpointerleave = () => groups.forEach((group) => group.classList.remove("faded"));
  });
  return { svg, behind, groups, y, top, bottom, left, right };
}

const pixelIn = (svg, event) => event.clientX - svg.getBoundingClientRect().left;
const nearest = (values, x, pixel) => values.reduce((a, b) => (Math.abs(x(b) - pixel) < Math.abs(x(a) - pixel) ? b : a));

// Each series has an interval for each of `xs`: [null] if it has no value, and null if that is not
// comparable. With `names`, the xs are places in that list.
function sweepChart(host, series, xs, { xTitle, yTitle, names }) {
  const ys = [0, ...series.flatMap((one) => one.intervals.flat())];
  const { svg, groups, y, top, bottom, left, right } = lineFrame(host, series, ys, { xTitle, yTitle });
  const pad = names ? (right - left) / names.length / 2 : 16;
  const x = scale(xs, left + pad, right - pad, 80, !names);
  if (names) {
    const every = Math.ceil(56 / (2 * pad));
    const shorten = shortener(names, 11.5);
    x.ticks = xs.filter((at) => at % every === 0);
    horizontalAxis(svg, x, top, bottom, xTitle, (at) => [shorten(names[at], 2 * pad * every - 8)]);
  } else {
    if (xs.every((at, n) => !n || x(at) - x(xs[n - 1]) > 45)) x.ticks = xs;
    horizontalAxis(svg, x, top, bottom, xTitle);
  }
  for (const at of xs.filter((_, n) => series.some((one) => !one.intervals[n]))) {
    shape(svg, "line", { class: "gap", x1: x(at), x2: x(at), y1: top, y2: bottom });
  }
  series.forEach((one, place) => {
    const line = shape(groups[place], "path", stroke(one));
    let [path, joined] = ["", false];
    one.intervals.forEach((interval, n) => {
      const [[mean, low, high], at] = [interval ?? [null], x(xs[n])];
      if (mean !== null) {
        path += `${joined ? "L" : "M"}${at} ${y(mean)}`;
        if (low !== null) shape(groups[place], "path", { d: `M${at - 3} ${y(low)}h6h-3V${y(high)}h-3h6`, stroke: one.colour, fill: "none" });
        shape(groups[place], "circle", { cx: at, cy: y(mean), r: 3.2, fill: one.colour });
      }
      joined = mean !== null;
    });
    line.setAttribute("d", path);
  });
  withTip(svg, (event) => {
    const n = xs.indexOf(nearest(xs, x, pixelIn(svg, event)));
    return [`${xTitle}: ${names ? names[n] : formatNumber(xs[n], 8)}`, ...series.map((one) => `${one.name}: ${withInterval(one.intervals[n])}`)].join("\n");
  });
}

// Returns a path on which ys[n] holds from xs[n] to the next x.
function stepPath(xs, ys, x, y) {
  return xs.map((at, n) => (n ? `H${x(at)}V${y(ys[n] ?? ys[n - 1])}` : `M${x(at)} ${y(ys[0])}`)).join("");
}

// Each series has `x` and `y`, which rise.
function cdfChart(host, series, xTitle) {
  const { svg, groups, y, top, bottom, left, right } = lineFrame(host, series, [0, 1], { xTitle, yTitle: "share of jobs" });
  const xs = series.flatMap((one) => one.x);
  const x = scale(xs, left, right, 80, true);
  horizontalAxis(svg, x, top, bottom, xTitle);
  series.forEach((one, place) => shape(groups[place], "path", { d: stepPath([...one.x.slice(0, 1), ...one.x], [0, ...one.y], x, y), ...stroke(one) }));
  withTip(svg, (event) => {
    const at = nearest(xs, x, pixelIn(svg, event));
    const shares = series.map((one) => `${one.name}: ${formatNumber(one.y[one.x.findLastIndex((other) => other <= at)] ?? 0)}`);
    return [`${xTitle}: ${formatNumber(at)}`, ...shares].join("\n");
  });
}
