// Line and bar charts in SVG. Names reach the page only as text nodes, never as markup.
"use strict";

// Okabe and Ito's palette, as in the figures, with a darker yellow for thin lines.
const COLOURS = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#A39A00", "#333333"];
const DASHES = ["", "7 3", "2 3", "9 3 2 3"];
const NARROWEST = 260;
const LOCALITIES = { node: COLOURS[0], rack: COLOURS[1], remote: COLOURS[3], none: "#999999" };

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function shape(parent, tag, attributes, text) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  if (text !== undefined) made.textContent = text;
  parent.append(made);
  return made;
}

function swatch(colour) {
  const made = element("span");
  made.className = "swatch";
  made.style.background = colour;
  return made;
}

function legend(entries) {
  const made = element("div", ...entries.map(([mark, name]) => element("span", mark, name)));
  made.className = "legend";
  return made;
}

function showTip(event, text) {
  const tip = document.getElementById("tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
}

function withTip(target, textAt) {
  target.addEventListener("pointermove", (event) => showTip(event, textAt(event)));
  target.addEventListener("pointerleave", (event) => showTip(event, ""));
}

function formatNumber(value, digits = 4) {
  const whole = Math.abs(value) >= 10 ** digits;
  return value.toLocaleString("en", whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits });
}

function withInterval([mean, low, high]) {
  return low === null ? formatNumber(mean) : `${formatNumber(mean)} (${formatNumber(low)} to ${formatNumber(high)})`;
}

function shortened(text, most) {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

function timeUnit(spanS) {
  if (spanS > 4 * 3600) return { name: "h", seconds: 3600 };
  return spanS > 1800 ? { name: "min", seconds: 60 } : { name: "s", seconds: 1 };
}

function extent(values) {
  const known = values.filter((value) => value !== null);
  return [known.reduce((a, b) => Math.min(a, b), Infinity), known.reduce((a, b) => Math.max(a, b), -Infinity)];
}

function roundTicks(low, high, count) {
  const rough = (high - low) / Math.max(2, count);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.8);
  const ticks = [];
  for (let n = Math.ceil(low / step - 1e-9); n * step <= high + step * 1e-9; n++) ticks.push(n * step + 0);
  return ticks;
}

// Maps the values onto pixels. With `mayLog`, a wide range of positive values is logarithmic.
function scale(values, from, to, spacing, mayLog) {
  let [low, high] = extent(values);
  if (high - low <= 1e-9 * Math.abs(high)) [low, high] = low ? extent([0, 2 * low]) : [0, 1];
  const log = mayLog && low > 0 && high / low > 50;
  const warp = log ? Math.log10 : (value) => value;
  const place = (value) => from + ((warp(value) - warp(low)) / (warp(high) - warp(low))) * (to - from);
  const count = Math.abs(to - from) / spacing;
  place.ticks = roundTicks(warp(low), warp(high), count);
  if (log) {
    const decades = warp(high) - warp(low);
    const factors = decades * 3 < count ? [1, 2, 5] : [1];
    const every = Math.ceil(decades / count);
    place.ticks = [];
    for (let power = Math.floor(warp(low)); power <= warp(high); power += every) {
      place.ticks.push(...factors.map((factor) => factor * 10 ** power).filter((at) => at >= low && at <= high));
    }
  }
  return place;
}

function horizontalAxis(svg, x, top, bottom, title, names) {
  const [first, last] = [x.ticks[0], x.ticks.at(-1)];
  const room = Math.floor((x(last) - x(first)) / Math.max(1, x.ticks.length - 1) / 6.5) || 30;
  for (const tick of x.ticks) {
    shape(svg, "line", { class: "grid", x1: x(tick), x2: x(tick), y1: top, y2: bottom });
    const text = names ? shortened(names[tick], Math.max(4, room)) : formatNumber(tick, 8);
    shape(svg, "text", { x: x(tick), y: bottom + 15, "text-anchor": "middle" }, text);
  }
  shape(svg, "text", { x: "54%", y: bottom + 32, "text-anchor": "middle" }, title);
}

function stroke({ colour, dash }) {
  return { stroke: colour, "stroke-dasharray": dash, "stroke-width": 1.8, "stroke-linejoin": "round", fill: "none" };
}

function lineSample(series) {
  const svg = shape(element("span"), "svg", { width: 22, height: 8 });
  shape(svg, "path", { d: "M0 4H22", ...stroke(series), "stroke-width": 2.5 });
  return svg;
}

// Each series has a name, colour, dash, `x` and `y`. With `intervals` it gets marks and whiskers;
// without, it is drawn in steps. With `names`, the x values are places in that list.
function lineChart(host, series, { xTitle, yTitle, yRange = [0], mayLog = false, names }) {
  const [width, top, bottom, left] = [Math.max(NARROWEST, host.clientWidth), 10, 230, 62];
  const pad = series.some((one) => one.intervals) ? (names ? 50 : 16) : 0;
  const x = scale(series.flatMap((one) => one.x), left + pad, width - 18 - pad, 80, mayLog);
  const swept = [...new Set(series.flatMap((one) => (one.intervals ? one.x : [])))].sort((a, b) => a - b);
  if (names || (swept.length && swept.every((at, n) => !n || x(at) - x(swept[n - 1]) > 45))) x.ticks = swept;
  const ys = series.flatMap((one) => (one.intervals ? one.intervals.flat() : one.y));
  const y = scale([...yRange, ...ys], bottom, top, 45);
  host.replaceChildren(legend(series.map((one) => [lineSample(one), one.name])));
  const svg = shape(host, "svg", { width, height: bottom + 40, role: "img", "aria-label": `${yTitle} by ${xTitle}` });
  for (const tick of y.ticks) {
    shape(svg, "line", { class: "grid", x1: left, x2: width - 18, y1: y(tick), y2: y(tick) });
    shape(svg, "text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, formatNumber(tick, 8));
  }
  shape(svg, "text", { transform: `translate(10 ${bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, yTitle);
  horizontalAxis(svg, x, top, bottom, xTitle, names);
  const groups = series.map(() => shape(svg, "g", {}));
  host.querySelectorAll(".legend > span").forEach((entry, own) => {
    entry.onpointerenter = () => groups.forEach((group, place) => group.classList.toggle("faded", place !== own));
    entry.onpointerleave = () => groups.forEach((group) => group.classList.remove("faded"));
  });
  for (const [place, one] of series.entries()) {
    const group = groups[place];
    const path = one.x.map((at, n) => {
      if (n === 0) return `M${x(at)} ${y(one.y[0])}`;
      return one.intervals ? `L${x(at)} ${y(one.y[n])}` : `H${x(at)}V${y(one.y[n])}`;
    });
    shape(group, "path", { d: path.join(""), ...stroke(one) });
    one.intervals?.forEach(([mean, low, high], n) => {
      const at = x(one.x[n]);
      if (low !== null) shape(group, "path", { d: `M${at - 3} ${y(low)}h6h-3V${y(high)}h-3h6`, stroke: one.colour, fill: "none" });
      shape(group, "circle", { cx: at, cy: y(mean), r: 3.2, fill: one.colour });
    });
  }
  withTip(svg, (event) => {
    const pixel = event.clientX - svg.getBoundingClientRect().left;
    const at = series.flatMap((one) => one.x).reduce((a, b) => (Math.abs(x(b) - pixel) < Math.abs(x(a) - pixel) ? b : a));
    const lines = series.map((one) => {
      const n = one.intervals ? one.x.indexOf(at) : Math.max(0, one.x.findLastIndex((other) => other <= at));
      if (n < 0) return `${one.name}: -`;
      return `${one.name}: ${one.intervals ? withInterval(one.intervals[n]) : formatNumber(one.y[n])}`;
    });
    return [`${xTitle}: ${names ? names[at] : formatNumber(at)}`, ...lines].join("\n");
  });
}

// Draws a row for each name. `draw(group, row, x, middle)` fills it, and returns its tip.
function rowChart(host, rows, values, title, draw) {
  const [width, step] = [Math.max(NARROWEST, host.clientWidth), 27];
  const letters = Math.min(Math.floor(width / 18), Math.max(...rows.map((row) => row.name.length)));
  const [left, bottom] = [letters * 7 + 18, rows.length * step + 6];
  const x = scale(values, left, width - 18, 80);
  const svg = shape(host, "svg", { width, height: bottom + 40, role: "img", "aria-label": title });
  horizontalAxis(svg, x, 2, bottom, title);
  rows.forEach((row, place) => {
    const [group, middle] = [shape(svg, "g", {}), (place + 0.5) * step + 4];
    shape(group, "rect", { y: middle - step / 2, width, height: step, fill: "transparent" });
    shape(group, "text", { class: "name", x: left - 10, y: middle + 4, "text-anchor": "end" }, shortened(row.name, letters));
    const tip = draw(group, row, x, middle);
    withTip(group, () => `${row.name}\n${tip}`);
  });
  shape(svg, "line", { x1: x(0), x2: x(0), y1: 2, y2: bottom, stroke: "#5d6877" });
}

// Each row has a name, a colour and an interval. It is drawn as a bar, or else as a dot.
function intervalChart(host, rows, title, asBars) {
  host.replaceChildren();
  const [low, high] = extent([0, ...rows.flatMap((row) => row.interval)]);
  const margin = (high - low) * 0.04;
  rowChart(host, rows, [asBars && !low ? 0 : low - margin, high + margin], title, (group, row, x, middle) => {
    const [mean, from, to] = row.interval;
    const bar = { x: Math.min(x(0), x(mean)), y: middle - 9, width: Math.abs(x(mean) - x(0)), height: 18 };
    if (asBars) shape(group, "rect", { ...bar, fill: row.colour });
    const whisker = from === null ? "" : `M${x(from)} ${middle - 4}v8v-4H${x(to)}v-4v8`;
    shape(group, "path", { d: whisker, stroke: "#1c2430", "stroke-width": 1.2, fill: "none" });
    if (!asBars) shape(group, "circle", { cx: x(mean), cy: middle, r: 5, fill: row.colour });
    return withInterval(row.interval);
  });
}

// Each row has a name, and percentages that go with `kinds`, a list of [name, colour].
function stackChart(host, rows, kinds, title) {
  host.replaceChildren(legend(kinds.map(([name, colour]) => [swatch(colour), name])));
  rowChart(host, rows, [0, 100], title, (group, row, x, middle) => {
    let from = 0;
    row.shares.forEach((share, n) => {
      const width = x(share) - x(0);
      shape(group, "rect", { x: x(from), y: middle - 9, width, height: 18, fill: kinds[n][1] });
      if (width > 36) shape(group, "text", { class: "inside", x: x(from) + 5, y: middle + 4 }, share.toFixed(1));
      from += share;
    });
    return row.shares.map((share, n) => `${kinds[n][0]}: ${share.toFixed(1)}%`).join("\n");
  });
}
