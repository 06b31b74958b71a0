// Charts with a row for each name, in SVG: bars, dots and stacked bars.
"use strict";

// Draws a row for each name. `draw(group, row, x, middle)` fills it, and returns its tip.
// A row whose `values` are null is not comparable, and says so instead. `among` are all the names
// that a shortened one must differ from, also those without a row.
function rowChart(host, rows, values, { title, among }, draw) {
  const [width, step] = [Math.max(NARROWEST, host.clientWidth), 27];
  const shorten = shortener(among, 12.5);
  const names = rows.map((row) => shorten(row.name, width * 0.4));
  const [left, bottom] = [Math.max(...names.map((name) => textWidth(name, 12.5))) + 14, rows.length * step + 6];
  const x = scale(values, left, width - 18, 80);
  const svg = shape(host, "svg", { width, role: "img", "aria-label": title });
  if (!rows.some((row) => row.values)) x.ticks = [];
  horizontalAxis(svg, x, 2, bottom, title);
  rows.forEach((row, place) => {
    const [group, middle] = [shape(svg, "g", {}), (place + 0.5) * step + 4];
    shape(group, "rect", { y: middle - step / 2, width, height: step, fill: "transparent" });
    shape(group, "text", { class: "name", x: left - 10, y: middle + 4, "text-anchor": "end" }, names[place]);
    if (!row.values) shape(group, "text", { x: left + 6, y: middle + 4 }, NOT_COMPARABLE);
    const tip = row.values ? draw(group, row, x, middle) : NOT_COMPARABLE;
    withTip(group, () => `${row.name}\n${tip}`);
  });
  if (x.ticks.length) shape(svg, "line", { x1: x(0), x2: x(0), y1: 2, y2: bottom, stroke: "#5d6877" });
}

// Each row has a name, a colour and an interval as its `values`. It is drawn as a bar, or else as a dot.
function intervalChart(host, rows, { asBars, ...labels }) {
  host.replaceChildren();
  const [low, high] = extent([0, ...rows.flatMap((row) => row.values)]);
  const margin = (high - low) * 0.04;
  rowChart(host, rows, [asBars && !low ? 0 : low - margin, high + margin], labels, (group, row, x, middle) => {
    const [mean, from, to] = row.values;
    const bar = { x: Math.min(x(0), x(mean)), y: middle - 9, width: Math.abs(x(mean) - x(0)), height: 18 };
    if (asBars) shape(group, "rect", { ...bar, fill: row.colour });
    const whisker = from === null ? "" : `M${x(from)} ${middle - 4}v8v-4H${x(to)}v-4v8`;
    shape(group, "path", { d: whisker, stroke: "#1c2430", "stroke-width": 1.2, fill: "none" });
    if (!asBars) shape(group, "circle", { cx: x(mean), cy: middle, r: 5, fill: row.colour });
    return withInterval(row.values);
  });
}

// Each row has a name, and as its `values` percentages that go with `kinds`, a list of [name, colour].
function stackChart(host, rows, kinds, labels) {
  host.replaceChildren(legend(kinds.map(([name, colour]) => [swatch(colour), name])));
  rowChart(host, rows, [0, 100], labels, (group, row, x, middle) => {
    let from = 0;
    row.values.forEach((share, n) => {
      const width = x(share) - x(0);
      shape(group, "rect", { x: x(from), y: middle - 9, width, height: 18, fill: kinds[n][1] });
      if (width > 36) shape(group, "text", { class: "inside", x: x(from) + 5, y: middle + 4 }, share.toFixed(1));
      from += share;
    });
    return row.values.map((share, n) => `${kinds[n][0]}: ${share.toFixed(1)}%`).join("\n");
  });
}
