// Paints the rows of a lane. A column of pixels shows the exact shares of what lies in it: stacked in
// a row that is high enough, and else mixed.
import { colour } from "./elements.js";
import { BLOCKED } from "./picture.js";

/**
 * @import { Lane } from "./lane.js"
 * @import { Colouring } from "./palette.js"
 * @import { Row } from "./picture.js"
 * @import { Pick } from "./view.js"
 */

/** @param {string} name */
function rgbOf(name) {
  const rgb = parseInt(colour(name).slice(1), 16);
  return [rgb >> 16, (rgb >> 8) & 255, rgb & 255];
}

/** As an ImageData has it. @param {number} red @param {number} green @param {number} blue */
const pixelOf = (red, green, blue) => 0xff000000 | (blue << 16) | (green << 8) | red;

/** The rows that share one or more lines of pixels. */
class Band {
  /** @param {Lane} lane @param {Colouring} colouring @param {number} width */
  constructor(lane, colouring, width) {
    this.lane = lane;
    this.colouring = colouring;
    this.width = width;
    this.inks = colouring.legend.length;
    this.shares = new Float32Array((width + 1) * this.inks);
    /** For each column: 1 in a block that is wide enough to be seen, and 2 at its start. */
    this.coarse = new Uint8Array(width);
    this.lit = new Uint8Array(width);
    this.from = lane.from;
    this.scale = width / lane.view.time.length;
  }

  clear() {
    for (const columns of [this.shares, this.coarse, this.lit]) columns.fill(0);
  }

  /** @param {number} begin @param {number} end @param {number} ink @param {number} share */
  add(begin, end, ink, share) {
    const left = Math.max((begin - this.from) * this.scale, 0);
    const right = Math.min((end - this.from) * this.scale, this.width);
    const { shares, inks } = this;
    for (let x = Math.floor(left); x < right; x++)
      shares[x * inks + ink] += share * (Math.min(x + 1, right) - Math.max(x, left));
  }

  /** @param {Uint8Array} columns @param {number} begin @param {number} end @param {number} least */
  mark(columns, begin, end, least) {
    const left = Math.floor((begin - this.from) * this.scale);
    const right = Math.max(Math.ceil((end - this.from) * this.scale), left + least);
    if (right > 0) columns.fill(1, Math.max(left, 0), right);
    return left;
  }

  /** @param {Row} row @param {boolean} isHigh */
  addRow(row, isHigh) {
    const { picture, from, to } = this.lane;
    const { inkOf, inkOfTask, hasTasks } = this.colouring;
    const { side, data } = picture;
    picture.eachPart(row, from, to, (begin, end, state, cell, share) => {
      if (isHigh && data.cells[cell].is_block && (end - begin) * this.scale >= 5)
        this.coarse[this.mark(this.coarse, begin, end, 0)] = 2;
      const { tasks } = row;
      for (
        let run = hasTasks ? tasks.find(begin) : Infinity;
        run < tasks.ends.length && begin < end;
        run++
      ) {
        const [until, task] = [Math.min(tasks.ends[run], end), tasks.values[run]];
        this.add(
          begin,
          until,
          task === 0 ? inkOf(side, state, cell) : inkOfTask(side, task),
          share,
        );
        begin = until;
      }
      if (begin < end) this.add(begin, end, inkOf(side, state, cell), share);
    });
    if (row.data.last_cell >= 0)
      this.add(picture.length, to, inkOf(side, BLOCKED, row.data.last_cell), 1);
  }
}

/** @param {Lane} lane @param {Colouring} colouring @param {Map<number, Pick[]> | undefined} matches By row. */
export function rasterOf(lane, colouring, matches) {
  const scale = devicePixelRatio;
  const [width, height] = [lane.width, lane.height].map((length) =>
    Math.max(Math.round(length * scale), 1),
  );
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const band = new Band(lane, colouring, width);
  const [card, accent] = ["card", "ink"].map(rgbOf);
  // What a search has not found is veiled.
  const [plain, veiled] = [0, matches ? 0.78 : 0].map((veil) =>
    colouring.legend.map(([, name]) =>
      rgbOf(name).map((part, i) => part + veil * (card[i] - part)),
    ),
  );
  const [cardPixel, accentPixel] = [card, accent].map(([red, green, blue]) =>
    pixelOf(red, green, blue),
  );
  const rowHeight = lane.rowHeight * scale;
  const isHigh = lane.rowHeight >= 6;
  const gap = isHigh ? Math.round(Math.min(rowHeight / 14, 2.5 * scale)) : 0;
  /** @param {number} row */
  const topOf = (row) => Math.round((row - lane.rows.from) * rowHeight);

  /** @param {number} x @param {number} top @param {number} bottom */
  const stack = (x, top, bottom) => {
    const inks = band.lit[x] ? plain : veiled;
    for (let ink = 0, sum = 0, y = top; ink < band.inks; ink++) {
      const until = Math.min(
        top + Math.round((sum += band.shares[x * band.inks + ink]) * (bottom - top)),
        bottom,
      );
      const pixel = pixelOf(inks[ink][0], inks[ink][1], inks[ink][2]);
      for (; y < until; y++) {
        const isDot = band.coarse[x] === 2 || (band.coarse[x] === 1 && x % 4 === 0 && y % 4 === 0);
        if (y >= 0 && y < height) pixels[y * width + x] = isDot ? cardPixel : pixel;
      }
    }
    for (
      let y = Math.max(bottom - 3 * scale, 0) | 0;
      band.lit[x] && y < Math.min(bottom, height);
      y++
    )
      pixels[y * width + x] = accentPixel;
  };
  /** @param {number} x @param {number} top @param {number} bottom @param {number} rows */
  const mix = (x, top, bottom, rows) => {
    let [red, green, blue] = card;
    for (let ink = 0; ink < band.inks; ink++) {
      const share = band.shares[x * band.inks + ink] / rows;
      red += share * (veiled[ink][0] - card[0]);
      green += share * (veiled[ink][1] - card[1]);
      blue += share * (veiled[ink][2] - card[2]);
    }
    const pixel = band.lit[x] ? accentPixel : pixelOf(red, green, blue);
    for (let y = Math.max(top, 0); y < Math.min(bottom, height); y++) pixels[y * width + x] = pixel;
  };

  const last = Math.min(Math.ceil(lane.rows.to), lane.picture.rows.length);
  for (let first = Math.floor(lane.rows.from), next = first; first < last; first = next) {
    band.clear();
    do {
      band.addRow(lane.picture.rows[next], isHigh);
      for (const { begin, end } of matches?.get(next) ?? []) band.mark(band.lit, begin, end, 2);
    } while (++next < last && topOf(next) === topOf(first));
    for (let x = 0; x < width; x++) {
      if (isHigh) stack(x, topOf(first) + gap, topOf(next) - gap);
      else mix(x, topOf(first), topOf(next), next - first);
    }
  }
  return image;
}
