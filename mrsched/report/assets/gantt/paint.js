// Paints the Gantt chart. Boxes are written straight into a pixel buffer, which stays quick with
// hundreds of thousands of them.
"use strict";

const [MOST_LABELS, LABEL_SIZE, NARROWEST_SHORTENED] = [600, 11.5, 48];

// Returns a colour mixed with white, as one item of a Uint32Array over ImageData.
function pixel(colour, strength = 1) {
  const channels = [1, 3, 5].map((at) => 255 - (255 - parseInt(colour.slice(at, at + 2), 16)) * strength);
  return new Uint32Array(new Uint8Array([...channels, 255]).buffer)[0];
}

// Returns how many boxes are in view, and a job, x, y and width for each that has room for a name.
function paintBoxes(gantt, { data, width, height }, ratio) {
  const pixels = new Uint32Array(data.buffer).fill(pixel("#f7f8fa"));
  const [{ start, finish, overhead, lane, span, job }, colour] = [gantt.boxes, gantt.boxes[gantt.colourBy]];
  const [fromS, perS, fromLane, perLane] = [gantt.time.from, width / gantt.time.size, gantt.lanes.from, height / gantt.lanes.size];
  const [dimmed, labels] = [pixel("#dde1e6"), []];
  let shown = 0;
  // The jobs that match the search are painted last, so that no other covers them.
  for (const matching of gantt.found ? [false, true] : [true]) {
    for (let n = 0; n < start.length; n++) {
      if ((gantt.found?.has(job[n]) ?? true) !== matching) continue;
      const [x0, y0] = [(start[n] - fromS) * perS, (lane[n] - fromLane) * perLane];
      const [x1, y1] = [(finish[n] - fromS) * perS, y0 + span[n] * perLane];
      if (x1 < 0 || x0 > width || y1 <= 0 || y0 >= height) continue;
      shown++;
      const [left, top] = [Math.min(width - 1, Math.max(0, Math.round(x0))), Math.min(height - 1, Math.max(0, Math.round(y0)))];
      const right = Math.max(left + 1, Math.min(width, Math.round(x1) - (x1 - x0 > 4)));
      const bottom = Math.max(top + 1, Math.min(height, Math.round(y1) - (perLane > 4)));
      const ready = Math.max(left, Math.min(right, Math.round(x0 + overhead[n] * perS)));
      const [pale, solid] = matching ? [gantt.pale[colour[n]], gantt.solid[colour[n]]] : [dimmed, dimmed];
      for (let row = top * width; row < bottom * width; row += width) {
        for (let at = left; at < right; at++) pixels[row + at] = at < ready ? pale : solid;
      }
      const room = (right - ready) / ratio - 7;
      if (matching && room >= 12 && bottom - top >= 12 * ratio && labels.length < MOST_LABELS) {
        labels.push([job[n], ready / ratio + 4, (top + bottom) / 2 / ratio + 1, room]);
      }
    }
  }
  return { shown, labels };
}

function drawLabels(gantt, context, labels) {
  context.fillStyle = "white";
  for (const [job, x, y, room] of labels) {
    const name = gantt.run.gantt.names.job[job];
    if (room >= NARROWEST_SHORTENED || textWidth(name, LABEL_SIZE) <= room) context.fillText(gantt.shortenJob(name, room), gantt.left + x, y);
  }
}

// Returns a label for each lane that is the first of its node and kind of device, and "" for the rest.
function bandNames(lanes) {
  const [node, device] = [0, 1].map((field) => shortener(lanes.map((lane) => lane[field]), LABEL_SIZE));
  const mixed = lanes.some((lane) => lane[1] !== lanes[0][1]);
  return lanes.map((lane) => (lane[2] ? "" : node(lane[0], 84) + (mixed ? ` ${device(lane[1], 52)}` : "")));
}

function drawNodes(gantt, context) {
  const { lanes } = gantt.run.gantt;
  const y = (lane) => Math.max(0, Math.min(gantt.height, ((lane - gantt.lanes.from) / gantt.lanes.size) * gantt.height));
  context.textAlign = "right";
  let [first, free] = [0, 5];
  for (let next = 1; next <= lanes.length; next++) {
    if (next < lanes.length && lanes[next][2] > 0) continue;
    const [top, bottom] = [y(first), y(next)];
    context.fillStyle = "#5d6877";
    if (bottom > top && (top + bottom) / 2 >= free) {
      context.fillText(gantt.bandNames[first], gantt.left - 8, (top + bottom) / 2);
      free = (top + bottom) / 2 + 13;
    }
    if (bottom - top > 8) context.fillRect(gantt.left - 4, top + 1, 1, bottom - top - 3);
    first = next;
  }
}

function drawTime(gantt, context) {
  const { time, left, width, height } = gantt;
  const x = (atS) => left + Math.max(0, Math.min(1, (atS - time.from) / time.size)) * width;
  const unit = timeUnit(time.size);
  context.textAlign = "center";
  if (gantt.run.until !== null) {
    context.fillStyle = "#ffffffbb";
    context.fillRect(x(gantt.run.until), 0, left + width - x(gantt.run.until), height);
  }
  context.fillStyle = "#5d6877";
  for (const tick of roundTicks(time.from / unit.seconds, time.to / unit.seconds, width / 90)) {
    context.fillRect(x(tick * unit.seconds), height, 1, 4);
    context.fillText(formatNumber(tick, 12), x(tick * unit.seconds), height + 13);
  }
  context.fillText(`time (${unit.name})`, left + width / 2, height + 30);
}
