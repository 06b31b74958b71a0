// Finds jobs in the Gantt chart by name, counts them, and jumps from one to the next.
"use strict";

class JobFinder {
  constructor(gantt, { input, count, previous, next }) {
    Object.assign(this, { gantt, input, count, buttons: [previous, next], matches: [] });
    previous.onclick = () => this.step(-1);
    next.onclick = () => this.step(1);
    input.oninput = () => this.find();
    input.onkeydown = (event) => event.key === "Enter" && this.step(event.shiftKey ? -1 : 1);
  }

  // Highlights the job with the very name, or else those whose names hold the text, in any case.
  find() {
    const { gantt } = this;
    if (!gantt.boxes) return;
    const [text, { names, attempts }] = [this.input.value.trim(), gantt.run.gantt];
    const exact = names.job.indexOf(text);
    const holding = () => names.job.flatMap((name, job) => (name.toLowerCase().includes(text.toLowerCase()) ? [job] : []));
    this.matches = !text ? [] : exact < 0 ? holding() : [exact];
    this.at = null;
    const { length } = this.matches;
    const among = attempts < gantt.run.attempts ? " in the part of the run that is shown" : "";
    this.count.value = text && `${length ? formatNumber(length) : "No"} ${length > 1 ? "jobs match" : "job matches"}${among}`;
    for (const button of this.buttons) button.disabled = !length;
    gantt.highlight(text ? this.matches : null);
  }

  step(by) {
    const { gantt, matches } = this;
    if (!gantt.boxes || !matches.length) return;
    this.at = ((this.at ?? (by > 0 ? -1 : 0)) + by + matches.length) % matches.length;
    const [from, to] = gantt.jumpTo(matches[this.at]).map((atS) => formatNumber(atS, 7));
    const name = gantt.run.gantt.names.job[matches[this.at]];
    this.count.value = `${formatNumber(this.at + 1)} of ${formatNumber(matches.length)}: ${name}, ${from} to ${to} s`;
    if (gantt.canvas.getBoundingClientRect().bottom > innerHeight) this.input.scrollIntoView();
  }
}
