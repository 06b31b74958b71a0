// The tooltip. It describes what is under the pointer now, or under the last touch.
"use strict";

const tipTexts = new WeakMap();
let [pointer, pointedAtScrollY] = [null, 0];

// `textAt` gets the pointer's clientX, clientY and pointerType. It returns "" for no tooltip.
function withTip(target, textAt) {
  tipTexts.set(target, textAt);
}

// Call this after drawing, since a chart can change under a pointer that has not moved.
function refreshTip() {
  const tip = document.getElementById("tip");
  let target = pointer && document.elementFromPoint(pointer.clientX, pointer.clientY);
  while (target && !tipTexts.has(target)) target = target.parentElement;
  tip.textContent = target ? tipTexts.get(target)(pointer) : "";
  tip.hidden = !tip.textContent;
  if (tip.hidden) return;
  tip.style.left = "0";
  const [above, below] = [pointer.clientY - tip.offsetHeight - 24, pointer.clientY + 16];
  const noRoomBelow = below + tip.offsetHeight > innerHeight;
  const top = noRoomBelow || (pointer.pointerType === "touch" && above >= 0) ? above : below; // a finger hides what is below
  tip.style.left = `${Math.max(0, Math.min(pointer.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.max(0, top)}px`;
}

function pointAt(event) {
  [pointer, pointedAtScrollY] = [event, scrollY];
  refreshTip();
}

for (const name of ["pointerdown", "pointermove", "pointerup"]) addEventListener(name, pointAt);
for (const name of ["pointercancel", "pagehide"]) addEventListener(name, () => pointAt(null));
// A finger leaves as it lifts, and its tooltip stays until the next touch or scroll.
document.documentElement.addEventListener("pointerleave", (event) => event.pointerType === "touch" || pointAt(null));
addEventListener("scroll", () => pointAt(pointer?.pointerType === "touch" && scrollY !== pointedAtScrollY ? null : pointer));
