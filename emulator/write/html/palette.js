// The ways to colour a timeline. A name has one colour in both runs of a diff.
import { STATES } from "./data.js";

/**
 * @import { Cell, Picture } from "./data.js"
 * @typedef {{legend: [name: string, colour: string][], ofCell: Map<Picture, Uint8Array>,
 *   ofTask: Map<Picture, Uint8Array>, idle: number}} Colouring
 *   The arrays give an index into the legend for each value of a track. Index 0 is nothing.
 */

const HUES = 8;
/** @type {Record<string, (cell: Cell) => string>} */
const NAME_OF = {
  State: () => "",
  Function: (cell) => cell.call,
  Family: (cell) => cell.family,
  Region: (cell) => cell.region,
  "Task type": () => "",
};

/** @param {string} name Of a colour in page.css. */
export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @param {Picture[]} pictures */
export function modesOf(pictures) {
  const hasRegions = pictures.some((picture) => picture.cells.some((cell) => cell.region !== ""));
  const hasTasks = pictures.some((picture) => picture.packed.taskTypes.length > 0);
  return Object.keys(NAME_OF).filter(
    (mode) => (mode !== "Region" || hasRegions) && (mode !== "Task type" || hasTasks),
  );
}

/** The names with the most time, and "others" if that leaves some out. @param {Picture[]} pictures @param {string} mode */
function rankedNames(pictures, mode) {
  /** @type {Map<string, number>} */
  const times = new Map();
  for (const picture of pictures) {
    const names =
      mode === "Task type" ? picture.packed.taskTypes : picture.cells.map(NAME_OF[mode]);
    const sums = new Float64Array(names.length + 1);
    for (const row of picture.rows) {
      const track = mode === "Task type" ? row.tasks : row.cells;
      track.values.forEach((value, run) => (sums[value] += track.ends[run] - track.begin(run)));
    }
    names.forEach((name, i) => times.set(name, (times.get(name) ?? 0) + sums[i + 1]));
  }
  times.delete("");
  return [...times].sort((a, b) => b[1] - a[1]).map(([name]) => name);
}

/** @param {Picture[]} pictures @param {string} mode @returns {Colouring} */
export function colouringOf(pictures, mode) {
  const isState = mode === "State";
  const names = isState ? [] : rankedNames(pictures, mode);
  /** @type {Colouring["legend"]} */
  const legend = [["", "card"]];
  if (isState) legend.push([STATES[0], "running"], [STATES[1], "overhead"], [STATES[2], "blocked"]);
  else
    legend.push([
      mode === "Region" ? "in no region" : mode === "Task type" ? "in no task" : "outside MPI",
      "compute",
    ]);
  names.slice(0, HUES).forEach((name, i) => legend.push([name, `c${i}`]));
  if (names.length > HUES) legend.push([`${names.length - HUES} more`, "other"]);
  const places = new Map(names.map((name, i) => [name, 2 + Math.min(i, HUES)]));

  const hasIdle = pictures.some((picture) =>
    picture.rows.some((row) => row.idle.values.length > 0),
  );
  const hasPauses = pictures.some((picture) => picture.cells.some((cell) => cell.state === 3));
  const idle = legend.length;
  if (hasIdle || hasPauses)
    legend.push([
      [hasIdle && "idle or in the OpenMP runtime", hasPauses && "unrecorded"]
        .filter(Boolean)
        .join(", or "),
      "idle",
    ]);

  /** @param {Cell} cell */
  const placeOf = (cell) =>
    cell.state === 3 ? idle : isState ? cell.state + 1 : (places.get(NAME_OF[mode](cell)) ?? 1);
  /** @param {(picture: Picture) => number[]} placesIn */
  const tables = (placesIn) =>
    new Map(pictures.map((picture) => [picture, Uint8Array.from([0].concat(placesIn(picture)))]));
  return {
    legend,
    idle,
    ofCell: tables((picture) => picture.cells.map(placeOf)),
    ofTask: tables((picture) =>
      picture.packed.taskTypes.map((name) => (mode === "Task type" ? (places.get(name) ?? 1) : 0)),
    ),
  };
}
