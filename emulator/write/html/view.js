// What the reader looks at. All parts of the page draw from this one state.

/** A part of [0, whole] that can be zoomed and moved. */
export class Range {
  /** @param {number} whole @param {number} least */
  constructor(whole, least) {
    this.whole = whole;
    this.least = Math.min(least, whole);
    this.from = 0;
    this.length = whole;
  }

  get to() {
    return this.from + this.length;
  }

  /** @param {number} from @param {number} length */
  show(from, length) {
    this.length = Math.min(Math.max(length, this.least), this.whole);
    this.from = Math.min(Math.max(from, 0), this.whole - this.length);
  }

  /** Keeps what is at a fraction of the way in place. @param {number} factor @param {number} at */
  zoom(factor, at = 0.5) {
    const length = Math.min(Math.max(this.length / factor, this.least), this.whole);
    this.show(this.from + at * (this.length - length), length);
  }

  /** @param {number} fraction */
  pan(fraction) {
    this.show(this.from + fraction * this.length, this.length);
  }
}

export class View {
  /** @param {number} length @param {number} origin The time on the axis at which the window starts. */
  constructor(length, origin) {
    this.time = new Range(Math.max(length, 1), 50);
    this.origin = origin;
    this.cursor = length / 2;
    this.showsArrows = true;
    this.showsPath = true;
    /** @type {(() => void)[]} */
    this.painters = [];
    this.isDue = false;
  }

  /** Many changes in one frame cost one drawing. */
  changed() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      for (const paint of this.painters) paint();
    });
  }
}
