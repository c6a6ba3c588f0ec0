// Draws one run's timeline on a canvas.
import { colour } from "./palette.js";
import { instant } from "./text.js";
import { rowName } from "./data.js";
import { Range } from "./view.js";

/**
 * @import { Picture, Row } from "./data.js"
 * @import { Colouring } from "./palette.js"
 * @import { View } from "./view.js"
 */

export const GUTTER = 84;
const AXIS = 22;
const MOST_ARROWS = 400;

/** A canvas's context in CSS pixels, cleared. @param {HTMLCanvasElement} canvas @param {number} height */
export function freshContext(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

/** @param {string} hex As "#rrggbb". The result is a pixel of an ImageData. */
function pixelOf(hex) {
  const rgb = parseInt(hex.slice(1), 16);
  return 0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

export class Lane {
  /** @param {Picture} picture @param {View} view @param {HTMLCanvasElement} canvas @param {number} mostHeight */
  constructor(picture, view, canvas, mostHeight) {
    this.picture = picture;
    this.view = view;
    this.canvas = canvas;
    this.rows = new Range(picture.rows.length, Math.floor(mostHeight / 44));
    this.height = Math.min(44 * picture.rows.length, mostHeight);
    /** @type {{row: number, from: number, to: number} | undefined} */
    this.marked = undefined;
    /** @type {Picture["arrows"]} */
    this.drawnArrows = [];
    /** What the reader should know of the last drawing. */
    this.omissions = "";
  }

  get width() {
    return Math.max(this.canvas.clientWidth - GUTTER, 1);
  }
  get rowHeight() {
    return this.height / this.rows.length;
  }
  /** @param {number} time */
  x(time) {
    return GUTTER + ((time - this.view.time.from) / this.view.time.length) * this.width;
  }
  /** @param {number} row */
  y(row) {
    return AXIS + (row - this.rows.from) * this.rowHeight;
  }
  /** @param {number} x */
  timeAt(x) {
    return this.view.time.from + ((x - GUTTER) / this.width) * this.view.time.length;
  }
  /** @param {number} y */
  rowAt(y) {
    return this.rows.from + (y - AXIS) / this.rowHeight;
  }

  /** @param {Colouring} colouring */
  draw(colouring) {
    const context = freshContext(this.canvas, AXIS + this.height);
    this.drawRows(context, colouring);
    this.drawLabels(context);
    context.beginPath();
    context.rect(GUTTER, 0, this.width, AXIS + this.height);
    context.clip();
    this.drawAxis(context);
    this.drawCursor(context);
    context.beginPath();
    context.rect(GUTTER, AXIS, this.width, this.height);
    context.clip();
    this.drawEnd(context);
    const omitted = [
      !this.drawArrows(context) && "messages",
      !this.drawPath(context) && "critical path",
    ];
    this.omissions = omitted.filter(Boolean).join(" and the ");
    if (!this.marked) return;
    const { row, from, to } = this.marked;
    context.strokeStyle = colour("accent");
    context.lineWidth = 3;
    context.strokeRect(
      this.x(from),
      this.y(row) + 1,
      this.x(to) - this.x(from),
      this.rowHeight - 2,
    );
  }

  /**
   * Each pixel shows one instant, and a row's pixels in a column are sorted by colour. So where many
   * calls share a column it shows their shares, at a cost that does not depend on their number.
   * @param {CanvasRenderingContext2D} context @param {Colouring} colouring
   */
  drawRows(context, colouring) {
    const scale = devicePixelRatio;
    const [width, height] = [Math.round(this.width * scale), Math.round(this.height * scale)];
    const image = context.createImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const inks = colouring.legend.map(([, name]) => pixelOf(colour(name)));
    const gap = this.rowHeight >= 8 ? Math.round(Math.min(this.rowHeight / 7, 5) * scale) : 0;
    const counts = new Uint16Array(inks.length);
    for (let top = 0, bottom; top < height; top = bottom) {
      const first = Math.floor(this.rowAt(AXIS + (top + 0.5) / scale));
      bottom = Math.min(Math.max(Math.round((this.y(first + 1) - AXIS) * scale), top + 1), height);
      // Rows thinner than a pixel take turns along it.
      const sharing = Math.max(1, Math.floor(1 / (this.rowHeight * scale)));
      const samplers = this.picture.rows
        .slice(Math.max(first - (sharing >> 1), 0), first + sharing - (sharing >> 1))
        .map((row) => this.samplerOf(row, colouring));
      const samples = bottom - top - gap;
      for (let x = 0; x < width && samplers.length > 0 && samples > 0; x++) {
        const sample = samplers[(x + top) % samplers.length];
        const offset = (x * 0.618034 + top * 0.414214) % 1;
        counts.fill(0);
        for (let i = 0; i < samples; i++)
          counts[
            sample(
              this.view.time.from + ((x + (i + offset) / samples) / width) * this.view.time.length,
            )
          ]++;
        for (let ink = 0, y = top + (gap >> 1); ink < inks.length; ink++) {
          for (let left = counts[ink]; left > 0; left--) pixels[y++ * width + x] = inks[ink];
        }
      }
    }
    context.putImageData(image, Math.round(GUTTER * scale), Math.round(AXIS * scale));
  }

  /**
   * Gives the place in the legend at times that never go back.
   * @param {Row} row @param {Colouring} colouring @returns {(time: number) => number}
   */
  samplerOf(row, colouring) {
    const [ofCell, ofTask] = [
      colouring.ofCell.get(this.picture) ?? [],
      colouring.ofTask.get(this.picture) ?? [],
    ];
    const { cells, tasks, idle } = row;
    let [cell, task, rest, until, ink] = [0, 0, 0, -1, 0];
    return (time) => {
      if (time < until) return ink;
      if (time >= this.picture.length) return ofCell[row.last];
      cell = cells.find(time, cell);
      task = tasks.find(time, task);
      rest = idle.find(time, rest);
      until = Math.min(
        cells.ends[cell] ?? Infinity,
        tasks.ends[task] ?? Infinity,
        idle.ends[rest] ?? Infinity,
        this.picture.length,
      );
      ink = ofCell[cells.values[cell] ?? 0];
      ink =
        ink === 1 && idle.values[rest] ? colouring.idle : ofTask[tasks.values[task] ?? 0] || ink;
      return ink;
    };
  }

  /** @param {CanvasRenderingContext2D} context */
  drawLabels(context) {
    const every = 2 ** Math.max(0, Math.ceil(Math.log2(15 / this.rowHeight)));
    context.textAlign = "right";
    for (
      let index = Math.floor(this.rows.from / every) * every;
      index < this.rows.to;
      index += every
    ) {
      const row = this.picture.rows[index];
      const y = this.y(index + 0.5) + (every > 1 ? 4 : 0);
      context.fillStyle = colour(row.thread > 0 ? "soft" : "ink");
      if (y > AXIS) context.fillText(rowName(row), GUTTER - 8, y);
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  drawAxis(context) {
    const { time, origin } = this.view;
    const least = Math.max((time.length * 110) / this.width, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    context.textAlign = "left";
    context.fillStyle = colour("soft");
    for (
      let tick = Math.ceil((origin + time.from) / step) * step;
      tick < origin + time.to;
      tick += step
    ) {
      context.fillRect(Math.round(this.x(tick - origin)), 6, 1, AXIS - 8);
      context.fillText(tick === 0 ? "0" : instant(tick, step), this.x(tick - origin) + 5, 12);
    }
  }

  /** @param {CanvasRenderingContext2D} context */
  drawCursor(context) {
    const x = Math.round(this.x(this.view.cursor));
    context.fillStyle = colour("accent");
    context.fillRect(x - 1, AXIS - 4, 2, this.height + 4);
    context.fill(new Path2D(`M${x - 6} ${AXIS - 8}h12l-6 8z`));
  }

  /** What follows the last event of a killed run is how it stayed. @param {CanvasRenderingContext2D} context */
  drawEnd(context) {
    if (!this.picture.run.snapshot) return;
    const x = Math.max(this.x(this.picture.length), GUTTER - 20);
    context.strokeStyle = colour("card");
    context.lineWidth = 2;
    context.save();
    context.beginPath();
    context.rect(x, AXIS, this.canvas.clientWidth, this.height);
    context.clip();
    context.beginPath();
    for (let at = x - this.height; at < this.canvas.clientWidth; at += 9) {
      context.moveTo(at, AXIS + this.height);
      context.lineTo(at + this.height, AXIS);
    }
    context.stroke();
    context.restore();
  }

  /** False if they are too many to see. @param {CanvasRenderingContext2D} context */
  drawArrows(context) {
    const { time } = this.view;
    /** @param {number} row */
    const shows = (row) => row + 1 > this.rows.from && row < this.rows.to;
    this.drawnArrows = [];
    for (const arrow of this.view.showsArrows ? this.picture.arrows : []) {
      if (arrow.sent > time.to) break;
      if (
        arrow.received < time.from ||
        arrow.received === Infinity ||
        !(shows(arrow.from) || shows(arrow.to))
      )
        continue;
      if (this.drawnArrows.push(arrow) <= MOST_ARROWS) continue;
      this.drawnArrows = [];
      return false;
    }
    context.strokeStyle = context.fillStyle = colour("ink");
    context.lineWidth = 1;
    context.globalAlpha = 0.6;
    for (const arrow of this.drawnArrows) {
      const [x0, y0, x1, y1] = this.endsOf(arrow);
      const angle = Math.atan2(y1 - y0, x1 - x0);
      const [left, right] = [-0.4, 0.4].map(
        (turn) => `${x1 - 7 * Math.cos(angle + turn)} ${y1 - 7 * Math.sin(angle + turn)}`,
      );
      context.stroke(new Path2D(`M${x0} ${y0}L${x1} ${y1}`));
      context.fill(new Path2D(`M${x1} ${y1}L${left}L${right}z`));
    }
    context.globalAlpha = 1;
    return true;
  }

  /** @param {Picture["arrows"][number]} arrow */
  endsOf(arrow) {
    return [
      this.x(arrow.sent),
      this.y(arrow.from + 0.5),
      this.x(arrow.received),
      this.y(arrow.to + 0.5),
    ];
  }

  /** False if it changes rows too often to see. @param {CanvasRenderingContext2D} context */
  drawPath(context) {
    const { path } = this.picture;
    const [first, last] = [
      path.find(this.view.time.from),
      Math.min(path.find(this.view.time.to), path.ends.length - 1),
    ];
    if (!this.view.showsPath) return true;
    if (last - first > this.width / 8) return false;
    const [along, across] = [new Path2D(), new Path2D()];
    /** @param {number} run */
    const level = (run) => this.y(path.values[run] - 0.75);
    for (let run = first; run <= last; run++) {
      if (path.values[run] === 0) continue;
      const [x0, x1] = [
        Math.max(this.x(path.begin(run)), 0),
        Math.min(this.x(path.ends[run]), this.canvas.clientWidth + 9),
      ];
      along.addPath(new Path2D(`M${x0} ${level(run)}H${x1}`));
      if (path.values[run + 1])
        across.addPath(new Path2D(`M${x1} ${level(run)}V${level(run + 1)}`));
    }
    context.strokeStyle = colour("ink");
    context.lineWidth = 3;
    context.stroke(along);
    context.lineWidth = 1;
    context.setLineDash([2, 2]);
    context.stroke(across);
    context.setLineDash([]);
    return true;
  }
}
