// Zooms and moves the Gantt chart by mouse, touch and keyboard.
"use strict";

const TAP_PIXELS = 6; // a press that moves no further than this is a click or a tap

function listenForGestures(gantt) {
  const on = (name, act) => gantt.canvas.addEventListener(name, (event) => gantt.boxes && act(event), { passive: false });
  let last = null; // where a press began, or where its drag has got to
  on("wheel", (event) => {
    const [across, down] = gantt.shares(event);
    const range = event.shiftKey ? gantt.lanes : gantt.time;
    const amount = (event.deltaY || (event.shiftKey ? event.deltaX : 0)) * (event.deltaMode ? 30 : 1);
    if (amount > 0 && range.size >= (range.high - range.low) * (1 - 1e-9)) return; // scroll the page
    event.preventDefault();
    range.zoom(Math.exp(-amount / 300), event.shiftKey ? down : across);
    if (!event.shiftKey) range.move(event.deltaX / gantt.width);
    gantt.drawSoon();
  });
  on("pointerdown", (event) => {
    if (!event.isPrimary) return;
    gantt.canvas.setPointerCapture(event.pointerId);
    last = event;
  });
  on("pointermove", (event) => {
    if (event.pointerId !== last?.pointerId) return;
    gantt.dragging ||= Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) > TAP_PIXELS;
    if (!gantt.dragging) return;
    const [before, now] = [gantt.shares(last), gantt.shares(event)];
    [gantt.time, gantt.lanes].forEach((range, axis) => range.move(before[axis] - now[axis]));
    last = event;
    gantt.drawSoon();
  });
  gantt.canvas.addEventListener("lostpointercapture", () => {
    [last, gantt.dragging] = [null, false];
    refreshTip();
  });
  on("dblclick", () => gantt.reset());
  on("keydown", (event) => {
    const [factor, step] = [{ "+": 2, "=": 2, "-": 0.5 }[event.key], { ArrowLeft: -0.2, ArrowRight: 0.2 }[event.key]];
    if (event.ctrlKey || event.metaKey || !(factor || step)) return;
    gantt.time.move(step ?? 0);
    gantt.zoom(factor ?? 1);
  });
}
