// The small charts: a matrix of ranks, bars, meters and a Kiviat chart.
import { freshContext } from "./lane.js";
import { colour } from "./palette.js";
import { element, explainOnHover, percent, shape, size, whole } from "./text.js";

/** @import { Traffic } from "./answers.js" */

/** Senders down, receivers across. More ranks than fit are summed in blocks. */
export class Matrix {
  static MARGIN = 46;

  /** @param {number} first @param {number} last The ranks to show. @param {number} grain Flows come in blocks of this many. */
  constructor(first, last, grain) {
    this.first = first - (first % grain);
    this.last = last;
    this.block = grain * Math.ceil((last - this.first + 1) / grain / 128);
    this.count = Math.floor((last - this.first) / this.block) + 1;
    /** @type {Map<number, {messages: number, bytes: number}>} */
    this.sums = new Map();
    this.canvas = element("canvas", { class: "matrix" });
    explainOnHover(this.canvas, (event) => {
      const [to, from] = [event.offsetX, event.offsetY].map((at) =>
        Math.floor((at - Matrix.MARGIN) / this.step),
      );
      const sum = to >= 0 ? this.sums.get(from * this.count + to) : undefined;
      return sum
        ? [
            `From ${this.nameOf(from)} to ${this.nameOf(to)}`,
            `${whole(sum.messages)} messages, ${size(sum.bytes)}`,
          ]
        : [];
    });
  }

  get step() {
    return (this.canvas.clientWidth - Matrix.MARGIN) / this.count;
  }

  /** @param {number} index */
  nameOf(index) {
    const low = this.first + index * this.block;
    return this.block === 1
      ? `rank ${low}`
      : `ranks ${low}–${Math.min(low + this.block - 1, this.last)}`;
  }

  /** @param {Traffic[]} flows @param {"messages" | "bytes"} measure */
  draw(flows, measure) {
    this.sums.clear();
    let most = 1;
    for (const { from, to, messages, bytes } of flows) {
      const key =
        Math.floor((from - this.first) / this.block) * this.count +
        Math.floor((to - this.first) / this.block);
      const sum = this.sums.get(key) ?? { messages: 0, bytes: 0 };
      this.sums.set(key, { messages: sum.messages + messages, bytes: sum.bytes + bytes });
      most = Math.max(most, sum[measure] + (measure === "bytes" ? bytes : messages));
    }
    const { MARGIN } = Matrix;
    const { step } = this;
    const context = freshContext(this.canvas, this.canvas.clientWidth);
    const gap = step > 12 ? 2 : 0;
    context.textAlign = "center";
    context.fillStyle = colour("idle");
    context.fillRect(MARGIN, MARGIN, step * this.count - gap, step * this.count - gap);
    const [ink, text, card] = ["c0", "ink", "card"].map(colour);
    for (const [key, sum] of this.sums) {
      const [x, y] = [
        MARGIN + (key % this.count) * step,
        MARGIN + Math.floor(key / this.count) * step,
      ];
      context.fillStyle = ink;
      context.globalAlpha = 0.2 + (0.8 * sum[measure]) / most;
      context.fillRect(x, y, step - gap, step - gap);
      context.fillStyle = context.globalAlpha > 0.6 ? card : text;
      context.globalAlpha = 1;
      if (step > (measure === "bytes" ? 52 : 24))
        context.fillText(
          (measure === "bytes" ? size : whole)(sum[measure]),
          x + step / 2,
          y + step / 2,
        );
    }
    context.fillStyle = colour("soft");
    for (
      let index = 0;
      index < this.count;
      index += Math.ceil(this.count / (this.last < 100 ? 8 : 4))
    ) {
      const [label, at] = [String(this.first + index * this.block), MARGIN + (index + 0.5) * step];
      context.fillText(label, at, MARGIN - 8);
      context.fillText(label, MARGIN - 16, at);
    }
    context.fillText("receiver", MARGIN + (step * this.count) / 2, 18);
    context.rotate(-Math.PI / 2);
    context.fillText("sender", -MARGIN - (step * this.count) / 2, 6);
  }
}

/** @param {number} fraction @param {string} kind */
const barOf = (fraction, kind) =>
  element(
    "div",
    { class: "track" },
    element("div", { class: `fill ${kind}`, style: `width: ${100 * fraction}%` }),
  );

/** @param {{label: string, value: number, text: string, kind?: string}[]} rows */
export function bars(rows) {
  const most = Math.max(...rows.map((row) => Math.abs(row.value)), 1);
  return element(
    "div",
    { class: "bars" },
    ...rows.flatMap(({ label, value, text, kind }) => [
      element("span", {}, label),
      barOf(Math.abs(value) / most, kind ?? ""),
      element("span", { class: "soft" }, text),
    ]),
  );
}

/** POP counts a factor below 80% as worth a look. @param {string} name @param {number[]} values The base's first. */
export function meter(name, values, isPoor = (values.at(-1) ?? 1) < 0.8) {
  return element(
    "div",
    { class: "meter" },
    element("span", {}, name),
    element("b", {}, values.map(percent).join(" → ")),
    ...values.map((value, i) =>
      barOf(value, i + 1 < values.length ? "base" : isPoor ? "poor" : ""),
    ),
  );
}

/**
 * A wedge for each rank, or block of ranks, with its states stacked from the centre. Areas are shares.
 * @param {{name: string, times: number[]}[]} wedges
 */
export function kiviat(wedges) {
  const chart = shape("svg", { class: "kiviat", viewBox: "-150 -135 300 270", role: "img" });
  /** @param {number} turn @param {number} radius */
  const point = (turn, radius) => [
    radius * Math.sin((2 * Math.PI * turn) / wedges.length),
    -radius * Math.cos((2 * Math.PI * turn) / wedges.length),
  ];
  wedges.forEach(({ name, times }, i) => {
    const all = times[0] + times[1] + times[2] || 1;
    const title = `rank ${name}: ${["running", "MPI overhead", "blocked"].map((state, s) => `${percent(times[s] / all)} ${state}`).join(", ")}`;
    const reaches = [times[0] + times[1] + times[2], times[0] + times[1], times[0]];
    ["blocked", "overhead", "running"].forEach((ink, layer) => {
      const radius = 106 * Math.sqrt(reaches[layer] / all);
      const arcs = [0.5, 1]
        .map((turn) => `A${radius} ${radius} 0 0 1 ${point(i + turn, radius)}`)
        .join("");
      chart.append(
        shape(
          "path",
          {
            d: `M0 0L${point(i, radius)}${arcs}z`,
            fill: `var(--${ink})`,
            stroke: "var(--card)",
            "stroke-width": wedges.length > 24 ? 0.3 : 1,
          },
          shape("title", {}, title),
        ),
      );
    });
    const [x, y] = point(i + 0.5, 124);
    if (i % Math.ceil(wedges.length / 16) === 0)
      chart.append(shape("text", { x, y: y + 4, "text-anchor": "middle" }, name.split("–")[0]));
  });
  return chart;
}
