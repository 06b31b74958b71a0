// Scales and axes of the SVG charts.
"use strict";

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
  if (place.ticks.length < 2) place.ticks = roundTicks(warp(low), warp(high), 5);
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

// `labels(tick, place)` gives the lines of text under a tick. The title follows as HTML, which wraps.
function horizontalAxis(svg, x, top, bottom, title, labels = (tick) => [formatNumber(tick, 8)]) {
  const width = +svg.getAttribute("width");
  let lines = 1;
  x.ticks.forEach((tick, place) => {
    svg.prepend(shape(svg, "line", { class: "grid", x1: x(tick), x2: x(tick), y1: top, y2: bottom }));
    labels(tick, place).forEach((text, line) => {
      const half = textWidth(text, 11.5) / 2;
      const middle = Math.max(half, Math.min(x(tick), width - half));
      shape(svg, "text", { class: "tick", x: middle, y: bottom + 15 + 14 * line, "text-anchor": "middle" }, text);
      lines = Math.max(lines, line + 1);
    });
  });
  svg.setAttribute("height", bottom + 6 + 14 * lines);
  svg.after(Object.assign(element("div", title), { className: "axis-title" }));
}

// Draws the axis at `at`, with its ticks and title to the left (`side` is -1) or the right (1).
function verticalAxis(svg, y, at, side, title) {
  for (const tick of y.ticks) {
    shape(svg, "text", { x: at + 6 * side, y: y(tick) + 4, "text-anchor": side < 0 ? "end" : "start" }, formatNumber(tick, 8));
  }
  const transform = `translate(${side < 0 ? 10 : svg.getAttribute("width") - 4} 120) rotate(-90)`;
  shape(svg, "text", { transform, "text-anchor": "middle" }, shortener([title], 11.5)(title, 230));
}
