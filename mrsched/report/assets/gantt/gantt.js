// The Gantt chart: which run it shows, in what colours, and what part of it.
"use strict";

const OUTCOMES = { done: COLOURS[0], continued: COLOURS[5], preempted: COLOURS[1], failed: COLOURS[3], killed: COLOURS[4] };
const MANY_COLOURS = [...COLOURS.slice(0, 7), "#6A51A3", "#8C564B", "#17808A", "#7F9F2F", "#B03060", "#5B6F8F"];
const [AXIS_HEIGHT, LANE_HEIGHT, MOST_HEIGHT, SHORTEST_VIEW_S] = [38, 20, 620, 1e-3];

class Gantt {
  constructor(host, onDraw) {
    Object.assign(this, { host, onDraw, canvas: host.querySelector("canvas"), colourBy: "job", found: null });
    listenForGestures(this);
    withTip(this.canvas, (pointer) => this.describe(pointer));
  }

  // The time range is kept if `limits` are as before, so that policies can be compared.
  async show(run, limits, clock) {
    Object.assign(this, { run, clock, boxes: null, found: null });
    this.canvas.hidden = !run;
    this.host.querySelector(".legend").replaceChildren();
    refreshTip();
    if (!run) return;
    const boxes = await unpack(run.gantt);
    if (this.run !== run) return;
    Object.assign(this, { boxes, bandNames: bandNames(run.gantt.lanes), shortenJob: shortener(run.gantt.names.job, LABEL_SIZE) });
    this.left = this.bandNames.reduce((most, name) => Math.max(most, textWidth(name, LABEL_SIZE)), 0) + 12;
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
    const entries = own.length > MANY_COLOURS.length ? [] : order.map((name) => [swatch(colours.get(name)), name]);
    this.host.querySelector(".legend").replaceWith(legend(entries));
    this.draw();
  }

  // Dims all jobs but these, which are places in the list of names. With null, none is dimmed.
  highlight(jobs) {
    this.found = jobs && new Set(jobs);
    this.draw();
  }

  // Zooms to a job, and returns the times that it spans.
  jumpTo(job) {
    const { timesS, lanes } = jobExtent(this.boxes, job);
    this.time.frame(timesS);
    this.lanes.frame(lanes, MOST_HEIGHT / LANE_HEIGHT);
    this.highlight([job]);
    return timesS;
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

  describe(pointer) {
    const [across, down] = this.shares(pointer);
    if (!this.boxes || this.dragging || across < 0 || across > 1 || down >= 1) return "";
    const [atS, lane] = [this.time.from + across * this.time.size, Math.floor(this.lanes.from + down * this.lanes.size)];
    const slackPixels = pointer.pointerType === "touch" ? 12 : 1; // a box can be thinner than a pixel
    const n = boxNear(this.boxes, lane, atS, (slackPixels * this.time.size) / this.width);
    return n < 0 ? "" : describeBox(this.boxes, n, this.run.gantt, this.clock);
  }

  drawSoon() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  draw() {
    if (!this.boxes) return;
    const [{ canvas }, { lanes }, ratio] = [this, this.run.gantt, devicePixelRatio];
    this.width = canvas.clientWidth - this.left - 14;
    this.height = Math.min(MOST_HEIGHT, Math.max(100, lanes.length * LANE_HEIGHT));
    if (this.width < 1) return;
    canvas.style.height = `${this.height + AXIS_HEIGHT}px`;
    [canvas.width, canvas.height] = [canvas.clientWidth * ratio, (this.height + AXIS_HEIGHT) * ratio];
    const context = canvas.getContext("2d");
    const image = context.createImageData(Math.round(this.width * ratio), Math.round(this.height * ratio));
    const { shown, labels } = paintBoxes(this, image, ratio);
    context.putImageData(image, Math.round(this.left * ratio), 0);
    context.scale(ratio, ratio);
    context.font = `${LABEL_SIZE}px ${FONT_FAMILY}`;
    context.textBaseline = "middle";
    drawLabels(this, context, labels);
    drawNodes(this, context);
    drawTime(this, context);
    this.onDraw(this.time, shown);
    refreshTip();
  }
}
