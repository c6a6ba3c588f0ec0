// The small charts: bars, meters and a Kiviat chart.
import { element, shape } from "./elements.js";
import { percent } from "./text.js";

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

/** @param {string} name @param {number[]} values The base's first. @param {boolean} isPoor */
export function meter(name, values, isPoor) {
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
  const chart = shape("svg", {
    class: "kiviat",
    viewBox: "-150 -135 300 270",
    role: "img",
    "aria-label": "The states of each rank so far",
  });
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
