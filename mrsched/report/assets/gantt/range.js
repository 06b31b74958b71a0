// A range within limits, which can be zoomed and moved.
"use strict";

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

  // Shows `from` to `to` in the middle, with a margin, in a range of at least `least`.
  frame([from, to], least = 0) {
    const size = Math.min(this.high - this.low, Math.max((to - from) * 1.2, least, this.narrowest));
    this.show((from + to - size) / 2, size);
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
