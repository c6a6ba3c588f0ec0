// Draws one run's timeline on a canvas.
import { colour, element, freshContext } from "./elements.js";
import { rasterOf } from "./raster.js";
import { clamp, instant } from "./text.js";

/**
 * @import { Colouring } from "./palette.js"
 * @import { Arrow, Picture } from "./picture.js"
 * @import { Search } from "./search.js"
 * @import { Pick, View } from "./view.js"
 * @typedef {CanvasRenderingContext2D} Context
 */

export const [GUTTER, AXIS] = [84, 22];
const MAX_ARROWS = 1000;

/** With an edge in the card's colour, so that it stands out on any other. @param {Context} context @param {Path2D} path @param {string} ink @param {number} width @param {number[]} dashes */
function strokeCased(context, path, ink, width, dashes = []) {
  context.lineJoin = "round";
  for (const isEdge of [true, false]) {
    context.strokeStyle = colour(isEdge ? "card" : ink);
    context.lineWidth = width + (isEdge ? 2 : 0);
    context.setLineDash(isEdge ? [] : dashes);
    context.stroke(path);
  }
  context.setLineDash([]);
}

export class Lane {
  /** @param {Picture} picture @param {View} view @param {string} label */
  constructor(picture, view, label) {
    this.picture = picture;
    this.view = view;
    this.canvas = element("canvas", {
      class: "lane",
      tabindex: 0,
      role: "application",
      "aria-label": label,
    });
    this.rows = view.rows[picture.side];
    this.height = Math.min(44 * picture.rows.length, 512 / view.pictures.length);
    /** @type {Arrow[]} */
    this.drawnArrows = [];
    /** @type {string[]} What the last drawing had no room for. */
    this.omissions = [];
    /** @type {{state: string, image?: ImageData}} */
    this.raster = { state: "" };
  }

  get width() {
    return Math.max(this.canvas.clientWidth - GUTTER, 1);
  }
  get rowHeight() {
    return this.height / this.rows.length;
  }
  get shift() {
    return this.view.shifts[this.picture.side];
  }
  get from() {
    return this.view.time.from + this.shift;
  }
  get to() {
    return this.view.time.to + this.shift;
  }
  /** @param {number} time */
  x(time) {
    return GUTTER + ((time - this.from) / this.view.time.length) * this.width;
  }
  /** Near enough to the canvas for a line to be drawn. @param {number} time */
  nearX(time) {
    return clamp(this.x(time), GUTTER - 9, GUTTER + this.width + 9);
  }
  /** @param {number} row */
  y(row) {
    return AXIS + (row - this.rows.from) * this.rowHeight;
  }
  /** @param {number} x */
  timeAt(x) {
    return this.from + ((x - GUTTER) / this.width) * this.view.time.length;
  }
  /** @param {number} y */
  rowAt(y) {
    const row = Math.floor(this.rows.from + (y - AXIS) / this.rowHeight);
    return this.picture.rows[clamp(row, 0, this.picture.rows.length - 1)];
  }

  /** @param {Colouring} colouring @param {Search} search */
  draw(colouring, search) {
    const context = freshContext(this.canvas, AXIS + this.height);
    this.drawRows(context, colouring, search);
    this.drawLabels(context);
    context.beginPath();
    context.rect(GUTTER, 0, this.width, AXIS + this.height);
    context.clip();
    this.drawAxis(context);
    context.save();
    context.beginPath();
    context.rect(GUTTER, AXIS, this.width, this.height);
    context.clip();
    this.omissions = [];
    this.drawEnd(context);
    this.drawCuts(context);
    this.drawPath(context);
    this.drawArrows(context);
    this.drawSelections(context);
    context.restore();
    const x = Math.round(this.nearX(this.view.cursor + this.shift));
    const cursor = `M${x - 5} ${AXIS - 8}h10l-5 7zM${x} ${AXIS - 2}v${this.height + 2}`;
    strokeCased(context, new Path2D(cursor), "accent", 2);
  }

  /** @param {Context} context @param {Colouring} colouring @param {Search} search */
  drawRows(context, colouring, search) {
    const { view, rows, from, to, width } = this;
    const state = JSON.stringify([
      from,
      to,
      rows,
      width,
      view.looks,
      view.mode,
      view.query,
      view.target,
    ]);
    if (state !== this.raster.state) {
      /** @type {Map<number, Pick[]>} */
      const matches = new Map();
      for (const match of search.matches) {
        if (match.side !== this.picture.side || match.end < from || match.begin > to) continue;
        if (!matches.get(match.row)?.push(match)) matches.set(match.row, [match]);
      }
      this.raster = { state, image: rasterOf(this, colouring, search.isOn ? matches : undefined) };
    }
    const [x, y] = [GUTTER, AXIS].map((at) => Math.round(at * devicePixelRatio));
    if (this.raster.image) context.putImageData(this.raster.image, x, y);
  }

  /** @param {Context} context */
  drawLabels(context) {
    const every = 2 ** Math.max(0, Math.ceil(Math.log2(15 / this.rowHeight)));
    context.textAlign = "right";
    const last = Math.min(this.rows.to, this.picture.rows.length);
    for (let index = Math.floor(this.rows.from / every) * every; index < last; index += every) {
      const row = this.picture.rows[index];
      const y = this.y(index + 0.5) + (every > 1 ? 4 : 0);
      context.fillStyle = colour(row.thread > 0 ? "soft" : "ink");
      if (y > AXIS) context.fillText(row.name, GUTTER - 8, y);
    }
  }

  /** @param {Context} context */
  drawAxis(context) {
    const { origin } = this.picture;
    const least = Math.max((this.view.time.length * 110) / this.width, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    context.textAlign = "left";
    context.fillStyle = colour("soft");
    const first = Math.ceil(Math.max(origin + this.from, 0) / step) * step;
    for (let tick = first; tick < origin + this.to; tick += step) {
      context.fillRect(Math.round(this.x(tick - origin)), 6, 1, AXIS - 8);
      context.fillText(tick === 0 ? "0" : instant(tick, step), this.x(tick - origin) + 5, 12);
    }
  }

  /** What follows the last event of a killed run is how it stayed. @param {Context} context */
  drawEnd(context) {
    if (!this.picture.run.snapshot) return;
    const x = this.nearX(this.picture.length);
    const hatching = new Path2D();
    for (let at = x - this.height; at < this.canvas.clientWidth; at += 9) {
      hatching.moveTo(Math.max(at, x), AXIS + this.height - Math.max(x - at, 0));
      hatching.lineTo(at + this.height, AXIS);
    }
    context.strokeStyle = colour("card");
    context.lineWidth = 2;
    context.stroke(hatching);
  }

  /** A torn edge where the window cuts a call or a stretch. @param {Context} context */
  drawCuts(context) {
    const { rows, length } = this.picture;
    const teeth = new Path2D();
    for (const row of rows.slice(Math.floor(this.rows.from), Math.ceil(this.rows.to))) {
      const edges = [
        row.start < 0 && this.x(0) + 1,
        (row.ends.at(-1) ?? 0) > length && this.x(length) - 6,
      ];
      for (const x of edges) {
        for (let y = this.y(row.index); x !== false && y < this.y(row.index + 1) - 4; y += 8)
          teeth.addPath(new Path2D(`M${x} ${y}l5 4l-5 4`));
      }
    }
    strokeCased(context, teeth, "ink", 1.5);
  }

  /** One to or from a rank without a row is a stub. @param {Arrow} arrow */
  endsOf({ sent, received, from, to }) {
    const [top, bottom] = [this.y(from + 0.5), this.y(to + 0.5)];
    const stub = Math.max(this.rowHeight / 2, 10);
    return [
      this.x(sent),
      from >= 0 ? top : bottom - stub,
      this.x(received),
      to >= 0 ? bottom : top + stub,
    ];
  }

  /** @param {Arrow} arrow */
  isCut({ sent, received, from, to }) {
    return sent < 0 || received > this.picture.length || from < 0 || to < 0;
  }

  /** @param {Context} context */
  drawArrows(context) {
    /** @param {number} row */
    const shows = (row) => row >= 0 && row + 1 > this.rows.from && row < this.rows.to;
    const { from, to } = this;
    this.drawnArrows = [];
    for (const arrow of this.view.showsArrows ? this.picture.arrows : []) {
      if (arrow.sent > to) break;
      if (
        arrow.received < from ||
        arrow.received === Infinity ||
        !(shows(arrow.from) || shows(arrow.to))
      )
        continue;
      if (this.drawnArrows.push(arrow) <= MAX_ARROWS) continue;
      this.drawnArrows = [];
      this.omissions.push("messages");
      return;
    }
    const [whole, cut, heads] = [new Path2D(), new Path2D(), new Path2D()];
    for (const arrow of this.drawnArrows) {
      const [x0, y0, x1, y1] = this.endsOf(arrow);
      const [left, right] = [this.nearX(arrow.sent), this.nearX(arrow.received)];
      /** @param {number} x @param {number} otherwise */
      const heightAt = (x, otherwise) =>
        x1 > x0 ? y0 + ((x - x0) / (x1 - x0)) * (y1 - y0) : otherwise;
      (this.isCut(arrow) ? cut : whole).addPath(
        new Path2D(`M${left} ${heightAt(left, y0)}L${right} ${heightAt(right, y1)}`),
      );
      const angle = Math.atan2(y1 - y0, x1 - x0);
      const barbs = [-0.4, 0.4].map(
        (turn) => `${x1 - 6 * Math.cos(angle + turn)} ${y1 - 6 * Math.sin(angle + turn)}`,
      );
      heads.addPath(new Path2D(`M${barbs[0]}L${x1} ${y1}L${barbs[1]}`));
    }
    strokeCased(context, cut, "ink", 1, [4, 3]);
    whole.addPath(heads);
    strokeCased(context, whole, "ink", 1);
  }

  /** @param {Context} context */
  drawPath(context) {
    const { path } = this.picture;
    const [first, last] = [
      path.find(this.from),
      Math.min(path.find(this.to), path.ends.length - 1),
    ];
    if (!this.view.showsPath) return;
    if (last - first > this.width / 8) {
      this.omissions.push("critical path");
      return;
    }
    const [along, across] = [new Path2D(), new Path2D()];
    /** @param {number} run */
    const level = (run) => this.y(path.values[run] - 0.75);
    for (let run = first; run <= last; run++) {
      if (path.values[run] <= 0) continue;
      const end = this.nearX(path.ends[run]);
      along.addPath(new Path2D(`M${this.nearX(path.begin(run))} ${level(run)}H${end}`));
      if (path.values[run + 1] > 0)
        across.addPath(new Path2D(`M${end} ${level(run)}V${level(run + 1)}`));
    }
    strokeCased(context, across, "ink", 1, [2, 2]);
    strokeCased(context, along, "ink", 3);
  }

  /** @param {Context} context */
  drawSelections(context) {
    /** @param {number} from @param {number} to @param {number} first @param {number} last */
    const box = (from, to, first, last) => {
      const path = new Path2D();
      const [x, y] = [this.nearX(from), this.y(first)];
      path.rect(
        x - 1,
        y + 1,
        Math.max(this.nearX(to) - x, 2) + 2,
        Math.max(this.y(last + 1) - y - 2, 3),
      );
      return path;
    };
    const { area, picks } = this.view;
    if (area?.side === this.picture.side)
      strokeCased(context, box(area.from, area.to, area.firstRow, area.lastRow), "ink", 2, [6, 4]);
    for (const { side, row, begin, end } of picks) {
      const goesOn = end >= this.picture.length && this.picture.run.snapshot;
      if (side === this.picture.side)
        strokeCased(context, box(begin, goesOn ? this.to : end, row, row), "accent", 3);
    }
  }
}
