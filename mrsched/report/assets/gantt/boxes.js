// The boxes of the Gantt chart, as columns: one box for each attempt on neighbouring lanes.
"use strict";

const ARRAYS = { "<f8": Float64Array, "<f4": Float32Array, "<u4": Uint32Array };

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

// Returns the box on the lane that is nearest in time and at most `slackS` away, or -1.
function boxNear({ start, finish, lane, span }, atLane, atS, slackS) {
  let [found, leastS] = [-1, slackS];
  for (let n = 0; n < start.length; n++) {
    const awayS = Math.max(start[n] - atS, atS - finish[n]);
    if (awayS <= leastS && lane[n] <= atLane && atLane < lane[n] + span[n]) [found, leastS] = [n, awayS];
  }
  return found;
}

function describeBox(b, n, { names, lanes }, clock) {
  const [[node, device], locality] = [lanes[b.lane[n]], names.locality[b.locality[n]]];
  const lengthS = b.finish[n] - b.start[n];
  // Enough digits to tell the finish from the start, however late both are.
  const digits = lengthS ? Math.max(7, Math.min(15, 3 + Math.ceil(Math.log10(b.finish[n] / lengthS)))) : 7;
  return [
    `${names.job[b.job[n]]} / ${names.stage[b.stage[n]]}`,
    `task ${b.task[n]}, attempt ${b.attempt[n]}: ${names.outcome[b.outcome[n]]}`,
    `${node}, ${device}${locality === "none" ? "" : `, locality: ${locality}`}`,
    `from ${formatNumber(b.start[n], digits)} s for ${formatNumber(lengthS)} s`,
    `${formatNumber(b.overhead[n])} s of it launching and reading`,
    `finish at ${formatNumber(b.finish[n], digits)} s${clock ? `, ${clock.full(b.finish[n])}` : ""}`,
  ].join("\n");
}

// Returns the times and the lanes that a job's boxes span, each as [from, to].
function jobExtent({ start, finish, lane, span, job }, wanted) {
  const [timesS, lanes] = [[], []];
  job.forEach((own, n) => {
    if (own !== wanted) return;
    timesS.push(start[n], finish[n]);
    lanes.push(lane[n], lane[n] + span[n]);
  });
  return { timesS: extent(timesS), lanes: extent(lanes) };
}
