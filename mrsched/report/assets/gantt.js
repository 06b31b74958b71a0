// The Gantt chart. Boxes are written straight into a pixel buffer, which stays quick with
// hundreds of thousands of them.
"use strict";

const OUTCOMES = { done: COLOURS[0], continued: COLOURS[5], preempted: COLOURS[1], failed: COLOURS[3], killed: COLOURS[4] };
const MANY_COLOURS = [...COLOURS.slice(0, 7), "#6A51A3", "#8C564B", "#17808A", "#7F9F2F", "#B03060", "#5B6F8F"];
const ARRAYS = { "<f8": Float64Array, "<f4": Float32Array, "<u4": Uint32Array };
const [AXIS_HEIGHT, SHORTEST_VIEW_S, MOST_LABELS] = [38, 1e-3, 600];

// Returns the columns that report/gantt_data.py packed.
async function unpack({ packed, columns, count }) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const buffer = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  const boxes = {};
  let offset = 0;
  for (const [name, type] of columns) {
    boxes[name] = new ARRAYS[type](buffer, offset, count);
    offset += boxes[name].byteLength;
  }
  return boxes;
}

// Returns a colour mixed with white, as one item of a Uint32Array over ImageData.
function pixel(colour, strength = 1) {
  const channels = [1, 3, 5].map((at) => 255 - (255 - parseInt(colour.slice(at, at + 2), 16)) * strength);
  return new Uint32Array(new Uint8Array([...channels, 255]).buffer)[0];
}

// A range within limits, which can be zoomed and moved.
class ZoomRange {
  constructor(low, high, narrowest) {
    Object.assign(this, { low, high, narrowest: Math.min(narrowest, high - low) });
    this.reset();
  }

  get size() {
    return this.to - this.from;
  }

  reset() {
    [this.from, this.to] = [this.low, this.high];
  }

  show(from, size) {
    this.from = Math.max(this.low, Math.min(from, this.high - size));
    this.to = this.from + size;
  }

  // Zooms about the point that lies `share` of the way along the range.
  zoom(factor, share) {
    const size = Math.max(this.narrowest, Math.min(this.size / factor, this.high - this.low));
    this.show(this.from + share * (this.size - size), size);
  }

  move(share) {
    this.show(this.from + share * this.size, this.size);
  }
}

class Gantt {
  constructor(host, onDraw) {
    Object.assign(this, { host, onDraw, canvas: host.querySelector("canvas"), colourBy: "job", search: "" });
    this.listen();
  }

  // The time range is kept if `limits` are as before, so that policies can be compared.
  async show(run, limits) {
    this.run = run;
    this.boxes = null;
    this.canvas.hidden = !run;
    this.host.querySelector(".legend").replaceChildren();
    if (!run) return;
    const boxes = await unpack(run.gantt);
    if (this.run !== run) return;
    this.boxes = boxes;
    if (this.time?.low !== limits[0] || this.time?.high !== limits[1]) this.time = new ZoomRange(...limits, SHORTEST_VIEW_S);
    if (this.lanes?.high !== run.gantt.lanes.length) this.lanes = new ZoomRange(0, run.gantt.lanes.length, 4);
    this.recolour();
  }

  recolour() {
    if (!this.boxes) return;
    const { names } = this.run.gantt;
    const fixed = { locality: LOCALITIES, outcome: OUTCOMES }[this.colourBy];
    const own = names[this.colourBy];
    // In order of name, so that a job keeps its colour from one policy to the next.
    const order = [...own].sort(new Intl.Collator("en", { numeric: true }).compare);
    const colours = new Map(order.map((name, at) => [name, fixed?.[name] ?? MANY_COLOURS[at % MANY_COLOURS.length]]));
    [this.solid, this.pale] = [1, 0.42].map((strength) => Uint32Array.from(own, (name) => pixel(colours.get(name), strength)));
    const exact = names.job.includes(this.search);
    this.found = names.job.map((name) => (exact ? name === this.search : name.includes(this.search)));
    const entries = own.length > MANY_COLOURS.length ? [] : order.map((name) => [swatch(colours.get(name)), name]);
    this.host.querySelector(".legend").replaceWith(legend(entries));
    this.draw();
  }

  zoom(factor, share = 0.5) {
    if (!this.boxes) return;
    this.time.zoom(factor, share);
    this.drawSoon();
  }

  reset() {
    if (!this.boxes) return;
    this.time.reset();
    this.lanes.reset();
    this.drawSoon();
  }

  // Returns how far across and down the boxes' area the pointer is, from 0 to 1.
  shares(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [(event.clientX - left - this.left) / this.width, (event.clientY - top) / this.height];
  }

  listen() {
    const on = (name, act) => this.canvas.addEventListener(name, (event) => this.boxes && act(event), { passive: false });
    on("wheel", (event) => {
      const [across, down] = this.shares(event);
      const range = event.shiftKey ? this.lanes : this.time;
      const amount = (event.deltaY || (event.shiftKey ? event.deltaX : 0)) * (event.deltaMode ? 30 : 1);
      if (amount > 0 && range.size >= (range.high - range.low) * (1 - 1e-9)) return; // scroll the page
      event.preventDefault();
      range.zoom(Math.exp(-amount / 300), event.shiftKey ? down : across);
      if (!event.shiftKey) range.move(event.deltaX / this.width);
      this.drawSoon();
    });
    on("pointerdown", (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      this.dragFrom = this.shares(event);
    });
    on("lostpointercapture", () => (this.dragFrom = null));
    on("pointermove", (event) => {
      if (!this.dragFrom) return;
      const now = this.shares(event);
      [this.time, this.lanes].forEach((range, axis) => range.move(this.dragFrom[axis] - now[axis]));
      this.dragFrom = now;
      this.drawSoon();
    });
    on("dblclick", () => this.reset());
    on("keydown", (event) => {
      const [factor, step] = [{ "+": 2, "=": 2, "-": 0.5 }[event.key], { ArrowLeft: -0.2, ArrowRight: 0.2 }[event.key]];
      if (event.ctrlKey || event.metaKey || !(factor || step)) return;
      this.time.move(step ?? 0);
      this.zoom(factor ?? 1);
    });
    withTip(this.canvas, (event) => (this.boxes && !this.dragFrom ? this.describe(...this.shares(event)) : ""));
  }

  describe(across, down) {
    if (across < 0 || down >= 1) return "";
    const [b, { names, lanes }] = [this.boxes, this.run.gantt];
    const [atS, lane] = [this.time.from + across * this.time.size, Math.floor(this.lanes.from + down * this.lanes.size)];
    const near = (slackS) =>
      b.start.findIndex((startS, n) => b.lane[n] <= lane && lane < b.lane[n] + b.span[n] && startS - slackS <= atS && atS <= startS + b.length[n] + slackS);
    let n = near(0);
    if (n < 0) n = near(this.time.size / this.width); // a box can be thinner than a pixel
    if (n < 0) return "";
    const locality = names.locality[b.locality[n]];
    return [
      `${names.job[b.job[n]]} / ${names.stage[b.stage[n]]}`,
      `task ${b.task[n]}, attempt ${b.attempt[n]}: ${names.outcome[b.outcome[n]]}`,
      `${lanes[lane][0]}, ${lanes[lane][1]}${locality === "none" ? "" : `, locality: ${locality}`}`,
      `from ${formatNumber(b.start[n], 7)} s for ${formatNumber(b.length[n])} s`,
      `${formatNumber(b.overhead[n])} s of it launching and reading`,
    ].join("\n");
  }

  drawSoon() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  draw() {
    if (!this.boxes) return;
    const [{ canvas }, { lanes }, ratio] = [this, this.run.gantt, devicePixelRatio];
    this.mixed = lanes.some(([, device]) => device !== lanes[0][1]);
    const letters = lanes.reduce((most, lane) => Math.max(most, this.bandName(lane).length), 0);
    this.left = letters * 6.5 + 12;
    this.width = canvas.clientWidth - this.left - 14;
    this.height = Math.min(620, Math.max(100, lanes.length * 20));
    if (this.width < 1) return;
    canvas.style.height = `${this.height + AXIS_HEIGHT}px`;
    [canvas.width, canvas.height] = [canvas.clientWidth * ratio, (this.height + AXIS_HEIGHT) * ratio];
    const context = canvas.getContext("2d");
    const image = context.createImageData(Math.round(this.width * ratio), Math.round(this.height * ratio));
    const { shown, labels } = this.paint(image, ratio);
    context.putImageData(image, Math.round(this.left * ratio), 0);
    context.scale(ratio, ratio);
    context.font = `11.5px ${getComputedStyle(canvas).fontFamily}`;
    context.textBaseline = "middle";
    context.fillStyle = "white";
    for (const [text, x, y] of labels) context.fillText(text, this.left + x, y);
    this.drawNodes(context);
    this.drawTime(context);
    this.onDraw(this.time, shown);
  }

  // Returns how many boxes are in view, and the names that fit into theirs.
  paint({ data, width, height }, ratio) {
    const pixels = new Uint32Array(data.buffer).fill(pixel("#f7f8fa"));
    const [{ start, length, overhead, lane, span, job }, colour] = [this.boxes, this.boxes[this.colourBy]];
    const [fromS, perS, fromLane, perLane] = [this.time.from, width / this.time.size, this.lanes.from, height / this.lanes.size];
    const [dimmed, labels] = [pixel("#dde1e6"), []];
    let shown = 0;
    // The jobs that match the search are painted last, so that no other covers them.
    for (const matching of this.search ? [false, true] : [true]) {
      for (let n = 0; n < start.length; n++) {
        if (this.found[job[n]] !== matching) continue;
        const [x0, y0] = [(start[n] - fromS) * perS, (lane[n] - fromLane) * perLane];
        const [x1, y1] = [x0 + length[n] * perS, y0 + span[n] * perLane];
        if (x1 < 0 || x0 > width || y1 <= 0 || y0 >= height) continue;
        shown++;
        const [left, top] = [Math.min(width - 1, Math.max(0, Math.round(x0))), Math.min(height - 1, Math.max(0, Math.round(y0)))];
        const right = Math.max(left + 1, Math.min(width, Math.round(x1) - (x1 - x0 > 4)));
        const bottom = Math.max(top + 1, Math.min(height, Math.round(y1) - (perLane > 4)));
        const ready = Math.max(left, Math.min(right, Math.round(x0 + overhead[n] * perS)));
        const [pale, solid] = matching ? [this.pale[colour[n]], this.solid[colour[n]]] : [dimmed, dimmed];
        for (let row = top * width; row < bottom * width; row += width) {
          for (let at = left; at < right; at++) pixels[row + at] = at < ready ? pale : solid;
        }
        const letters = Math.floor(((right - ready) / ratio - 6) / 6.6);
        if (matching && letters >= 2 && bottom - top >= 12 * ratio && labels.length < MOST_LABELS) {
          const name = this.run.gantt.names.job[job[n]];
          if (letters >= Math.min(name.length, 12)) labels.push([shortened(name, letters), ready / ratio + 4, (top + bottom) / 2 / ratio + 1]);
        }
      }
    }
    return { shown, labels };
  }

  bandName([node, device]) {
    return shortened(node, 12) + (this.mixed ? ` ${shortened(device, 6)}` : "");
  }

  drawNodes(context) {
    const { lanes } = this.run.gantt;
    const y = (lane) => Math.max(0, Math.min(this.height, ((lane - this.lanes.from) / this.lanes.size) * this.height));
    context.textAlign = "right";
    let [first, free] = [0, 5];
    for (let next = 1; next <= lanes.length; next++) {
      if (next < lanes.length && lanes[next][2] > 0) continue;
      const [top, bottom] = [y(first), y(next)];
      context.fillStyle = "#5d6877";
      if (bottom > top && (top + bottom) / 2 >= free) {
        context.fillText(this.bandName(lanes[first]), this.left - 8, (top + bottom) / 2);
        free = (top + bottom) / 2 + 13;
      }
      if (bottom - top > 8) context.fillRect(this.left - 4, top + 1, 1, bottom - top - 3);
      first = next;
    }
  }

  drawTime(context) {
    const { time, left, width, height } = this;
    const x = (atS) => left + Math.max(0, Math.min(1, (atS - time.from) / time.size)) * width;
    const unit = timeUnit(time.size);
    context.textAlign = "center";
    if (this.run.until !== null) {
      context.fillStyle = "#ffffffbb";
      context.fillRect(x(this.run.until), 0, left + width - x(this.run.until), height);
    }
    context.fillStyle = "#5d6877";
    for (const tick of roundTicks(time.from / unit.seconds, time.to / unit.seconds, width / 90)) {
      context.fillRect(x(tick * unit.seconds), height, 1, 4);
      context.fillText(formatNumber(tick, 12), x(tick * unit.seconds), height + 13);
    }
    context.fillText(`time (${unit.name})`, left + width / 2, height + 30);
  }
}
