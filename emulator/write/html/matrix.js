// Senders down, receivers across. More ranks than fit are summed in blocks, which a click opens.
import { actOnKeys, button, colour, element, explainOnHover, freshContext } from "./elements.js";
import { clamp, counted, size, whole } from "./text.js";

/**
 * @import { ShownTraffic, Traffic } from "./answers.js"
 * @import { View } from "./view.js"
 */

const [MARGIN, MAX_CELLS, FEWEST_CELLS] = [46, 64, 16];

/** @param {ShownTraffic} traffic @returns {Traffic[]} */
export const flowsOf = ({ senders, hops, messages, bytes }) =>
  senders.map((from, i) => ({ from, to: from + hops[i], messages: messages[i], bytes: bytes[i] }));

export class Matrix {
  /** @param {View} view @param {"messages" | "bytes"} measure @param {number[]} ranks In order. @param {number} grain Each stands for this many. */
  constructor(view, measure, ranks, grain = 1) {
    this.measure = measure;
    this.ranks = ranks;
    this.grain = grain;
    this.places = new Map(ranks.map((rank, place) => [rank, place]));
    /** @type {Traffic[]} */
    this.flows = [];
    /** @type {Map<number, {messages: number, bytes: number}>} By cell. */
    this.sums = new Map();
    /** The places of the first sender and receiver that show, and how many do. */
    this.window = [0, 0, ranks.length];
    /** @type {number[] | undefined} A row and a column. */
    this.chosen = undefined;
    this.canvas = element("canvas", {
      class: "matrix",
      tabindex: 0,
      role: "application",
      "aria-label":
        "Matrix of senders and receivers. The arrows choose a cell, Enter opens a block, and Escape shows all.",
    });
    this.readout = element("span", { role: "status" });
    this.reset = button("All ranks", () => this.show([0, 0, ranks.length]));
    this.node = element(
      "div",
      {},
      this.canvas,
      element("p", { class: "note" }, this.readout, " ", this.reset),
    );
    this.steer(view);
  }

  /** @param {View} view */
  steer(view) {
    /** @param {number} x @param {number} y */
    const cellAt = (x, y) =>
      x < MARGIN || y < MARGIN
        ? undefined
        : [y, x].map((at) => Math.min(Math.floor((at - MARGIN) / this.step), this.count - 1));
    explainOnHover(view, this.canvas, (x, y) => this.describe(cellAt(x, y)));
    this.canvas.addEventListener("click", (event) =>
      this.open(cellAt(event.offsetX, event.offsetY)),
    );
    /** @param {number[]} steps */
    const move = (...steps) => {
      this.chosen = this.chosen?.map((at, i) => clamp(at + steps[i], 0, this.count - 1)) ?? [0, 0];
      this.draw();
    };
    actOnKeys(
      this.canvas,
      {
        ArrowUp: () => move(-1, 0),
        ArrowDown: () => move(1, 0),
        ArrowLeft: () => move(0, -1),
        ArrowRight: () => move(0, 1),
        Enter: () => this.open(this.chosen),
        Escape: () => this.reset.click(),
      },
      view,
    );
    view.watch(
      () => view.looks,
      () => this.draw(),
    );
  }

  get block() {
    return Math.ceil(this.window[2] / MAX_CELLS);
  }
  get count() {
    return Math.ceil(this.window[2] / this.block);
  }
  get step() {
    return (this.canvas.clientWidth - MARGIN) / this.count;
  }

  /** @param {number[]} window */
  show(window) {
    [this.window, this.chosen] = [window, undefined];
    this.draw();
  }

  /** Cells that are too small to hit are opened too. @param {number[] | undefined} cell */
  open(cell) {
    const { block, window, ranks } = this;
    const length = Math.max(4 * block, FEWEST_CELLS);
    this.chosen = cell;
    if (!cell || length >= window[2]) return this.draw();
    const middles = cell.map((at, axis) => window[axis] + Math.floor((at + 0.5) * block));
    this.window = [
      ...middles.map((middle) => clamp(middle - length / 2, 0, ranks.length - length)),
      length,
    ];
    this.chosen = middles.map((middle, axis) =>
      Math.floor((middle - this.window[axis]) / this.block),
    );
    this.draw();
  }

  /** @param {number} axis @param {number} index */
  ranksAt(axis, index) {
    const first = this.window[axis] + index * this.block;
    const last = Math.min(first + this.block, this.window[axis] + this.window[2]) - 1;
    return [this.ranks[first], this.ranks[last] + this.grain - 1];
  }

  /** @param {number[] | undefined} cell */
  describe(cell) {
    if (!cell) return [];
    const [from, to] = cell.map((index, axis) => {
      const [first, last] = this.ranksAt(axis, index);
      return first === last ? `rank ${first}` : `ranks ${first}–${last}`;
    });
    const sum = this.sums.get(cell[0] * this.count + cell[1]);
    return [
      `From ${from} to ${to}`,
      sum ? `${counted(sum.messages, "message")}, ${size(sum.bytes)}` : "nothing",
    ];
  }

  sumFlows() {
    const { block, count, window } = this;
    this.sums.clear();
    for (const { from, to, messages, bytes } of this.flows) {
      const [row, column] = [from, to].map(
        (rank, axis) => (this.places.get(rank) ?? -1) - window[axis],
      );
      if (Math.min(row, column) < 0 || Math.max(row, column) >= window[2]) continue;
      const key = Math.floor(row / block) * count + Math.floor(column / block);
      const sum = this.sums.get(key) ?? { messages: 0, bytes: 0 };
      this.sums.set(key, { messages: sum.messages + messages, bytes: sum.bytes + bytes });
    }
  }

  draw(flows = this.flows) {
    this.flows = flows;
    this.sumFlows();
    const { step, count, measure, chosen } = this;
    const most = Math.max(...[...this.sums.values()].map((sum) => sum[measure]), 1);
    const context = freshContext(this.canvas, this.canvas.clientWidth);
    const gap = step > 12 ? 2 : 0;
    context.textAlign = "center";
    context.fillStyle = colour("idle");
    context.fillRect(MARGIN, MARGIN, step * count - gap, step * count - gap);
    const [ink, text, paper] = ["c0", "ink", "card"].map(colour);
    for (const [key, sum] of this.sums) {
      const [x, y] = [MARGIN + (key % count) * step, MARGIN + Math.floor(key / count) * step];
      context.fillStyle = ink;
      context.globalAlpha = 0.25 + (0.75 * sum[measure]) / most;
      context.fillRect(x, y, step - gap, step - gap);
      context.fillStyle = context.globalAlpha > 0.7 ? paper : text;
      context.globalAlpha = 1;
      if (step > (measure === "bytes" ? 52 : 24))
        context.fillText(
          (measure === "bytes" ? size : whole)(sum[measure]),
          x + step / 2,
          y + step / 2,
        );
    }
    context.strokeStyle = text;
    context.lineWidth = 2;
    if (chosen)
      context.strokeRect(
        MARGIN + chosen[1] * step,
        MARGIN + chosen[0] * step,
        step - gap,
        step - gap,
      );
    this.drawLabels(context);
    this.reset.hidden = this.window[2] === this.ranks.length;
    this.readout.textContent =
      this.describe(chosen).join(": ") || (this.block > 1 ? "Click a block to see its ranks." : "");
  }

  /** @param {CanvasRenderingContext2D} context */
  drawLabels(context) {
    const { step, count } = this;
    context.fillStyle = colour("soft");
    for (
      let index = 0;
      index < count;
      index += Math.ceil(count / ((this.ranks.at(-1) ?? 0) < 100 ? 8 : 4))
    ) {
      const at = MARGIN + (index + 0.5) * step;
      context.fillText(String(this.ranksAt(1, index)[0]), at, MARGIN - 8);
      context.fillText(String(this.ranksAt(0, index)[0]), MARGIN - 16, at);
    }
    context.fillText("receiver", MARGIN + (step * count) / 2, 18);
    context.rotate(-Math.PI / 2);
    context.fillText("sender", -MARGIN - (step * count) / 2, 6);
  }
}
