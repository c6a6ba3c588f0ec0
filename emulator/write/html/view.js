// What the reader looks at. All parts of the page draw from this one state.
import { clamp } from "./text.js";

/**
 * @import { Picture } from "./picture.js"
 * @import { Target } from "./search.js"
 * @typedef {{side: number, row: number, begin: number, end: number, code: number}} Pick
 *   Something on the timeline of one run. Its code is -1 if it is only a span of time.
 * @typedef {{side: number, firstRow: number, lastRow: number, from: number, to: number}} Area
 */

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
    this.length = clamp(length, this.least, this.whole);
    this.from = clamp(from, 0, this.whole - this.length);
  }

  /** Keeps what is at a fraction of the way in place. @param {number} factor @param {number} at */
  zoom(factor, at = 0.5) {
    const length = clamp(this.length / factor, this.least, this.whole);
    this.show(this.from + at * (this.length - length), length);
  }

  /** @param {number} fraction */
  pan(fraction) {
    this.show(this.from + fraction * this.length, this.length);
  }

  /** Moves no further than it must. @param {number} from @param {number} to */
  include(from, to) {
    this.show(Math.min(Math.max(this.from, to - this.length), from), this.length);
  }
}

export class View {
  /** @param {(Picture | undefined)[]} pictures One for each run. */
  constructor(pictures) {
    this.pictures = pictures;
    // A killed run goes on for a while as it stayed.
    const lengths = pictures.map((own) => (own ? own.length * (own.run.snapshot ? 1.15 : 1) : 1));
    this.time = new Range(Math.max(...lengths, 1), 50);
    this.rows = pictures.map(
      (own) => new Range(own?.rows.length ?? 1, Math.floor(512 / 44 / pictures.length)),
    );
    /** A run's own time less that of the view, so that two runs can show the same code. */
    this.shifts = pictures.map(() => 0);
    const newest = pictures.at(-1);
    this.cursor = newest?.run.snapshot ? newest.length * 1.075 : Math.round(this.time.whole / 2);
    this.mode = "";
    this.showsArrows = true;
    this.showsPath = true;
    this.query = "";
    /** @type {Target | null} What a row of a table has asked for. */
    this.target = null;
    this.order = "";
    /** @type {Pick[]} */
    this.picks = [];
    /** @type {Area | null} */
    this.area = null;
    this.selectsArea = false;
    this.tab = "";
    /** @type {Record<string, number>} For each table, its column from 1; negative if descending. */
    this.sorts = {};
    this.flameRoot = 0;
    this.flameColour = "";

    /** @type {(() => void)[]} */
    this.painters = [];
    /** @type {(() => void)[]} */
    this.afterPainting = [];
    this.isDue = false;
    this.hasJumped = false;
  }

  /** Many changes in one frame cost one drawing. */
  changed() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      for (const paint of [...this.painters, ...this.afterPainting]) paint();
    });
  }

  /** A change that the browser's Back undoes by itself. @param {() => unknown} change */
  jump(change) {
    change();
    this.hasJumped = true;
    this.changed();
  }

  /** Paints at first, and whenever the state has changed. @param {() => unknown} stateOf @param {() => void} paint */
  watch(stateOf, paint) {
    /** @type {string | undefined} */
    let painted;
    this.painters.push(() => {
      const state = JSON.stringify([stateOf()]);
      if (painted !== state) paint();
      painted = state;
    });
    this.changed();
  }

  /** What a drawing depends on besides its content. */
  get looks() {
    return [innerWidth, devicePixelRatio, document.documentElement.dataset.theme];
  }

  /** Around the cursor, which comes into view for that. @param {number} factor */
  zoomAtCursor(factor) {
    const { time, cursor } = this;
    if (cursor < time.from || cursor > time.to) this.cursor = time.from + time.length / 2;
    time.zoom(factor, (this.cursor - time.from) / time.length);
  }

  showAll() {
    for (const range of [this.time, ...this.rows]) range.zoom(0);
    this.shifts.fill(0);
  }

  /** Selects them and zooms to them, each in its own run. @param {Pick[]} picks */
  reveal(picks) {
    this.picks = picks;
    if (picks.length === 0) return;
    /** @param {Pick} pick */
    const shownPart = ({ side, begin, end }) => {
      const { length = 0, run } = this.pictures[side] ?? {};
      const last = run?.snapshot && end >= length ? length * 1.15 : clamp(end, 0, length);
      return { middle: (clamp(begin, 0, last) + last) / 2, length: last - clamp(begin, 0, last) };
    };
    const parts = picks.map(shownPart);
    const length = Math.max(...parts.map((part) => 3 * part.length)) || this.time.whole / 100;
    this.cursor = Math.max(...parts.map((part) => part.middle));
    this.time.show(this.cursor - length / 2, length);
    this.shifts.fill(0);
    picks.forEach(({ side, row }, i) => {
      this.shifts[side] = parts[i].middle - this.cursor;
      const rows = this.rows[side];
      const count = Math.min(rows.length, 24 / this.pictures.length);
      rows.show(row + 0.5 - count / 2, count);
    });
  }
}
