// The ways to colour a timeline. A name has one colour in both runs of a diff.
import { BLOCKED, IDLE, OVERHEAD, RUNNING, STATES, UNRECORDED } from "./picture.js";

/**
 * @import { PictureCode } from "./answers.js"
 * @import { Picture } from "./picture.js"
 * @typedef {{legend: [name: string, colour: string][], hasTasks: boolean,
 *   inkOf: (side: number, state: number, cell: number) => number,
 *   inkOfTask: (side: number, task: number) => number}} Colouring An ink is an index of the legend.
 */

export const STATE_INKS = ["running", "overhead", "blocked", "idle", "idle"];
const HUES = 8;
/** @type {Record<string, [plain: string, nameOf: (code: PictureCode) => string]>} */
const MODES = {
  State: ["", () => ""],
  Function: ["outside MPI", (code) => code.call],
  Family: ["outside MPI", (code) => code.family_title],
  Region: ["in no region", (code) => code.region],
  "Task type": ["in no task", () => ""],
};

/** @param {Picture[]} pictures */
export function modesOf(pictures) {
  const hasRegions = pictures.some(({ data }) => data.codes.some((code) => code.region !== ""));
  const hasTasks = pictures.some(({ data }) => data.task_types.length > 0);
  return Object.keys(MODES).filter(
    (mode) => (mode !== "Region" || hasRegions) && (mode !== "Task type" || hasTasks),
  );
}

/** The longest first. @param {Picture[]} pictures @param {string} mode */
function rankedNames(pictures, mode) {
  /** @type {Map<string, number>} */
  const times = new Map();
  /** @param {string | undefined} name @param {number} time */
  const add = (name, time) => name && times.set(name, (times.get(name) ?? 0) + time);
  for (const { data } of pictures) {
    const sums = new Float64Array(data.cells.length);
    for (const { cells, lengths, tasks } of data.rows) {
      cells.forEach((cell, i) => (sums[cell] += lengths[i]));
      if (mode === "Task type")
        tasks.values.forEach((task, i) => add(data.task_types[task - 1], tasks.lengths[i]));
    }
    data.cells.forEach((cell, i) => add(MODES[mode][1](data.codes[cell.code]), sums[i]));
  }
  return [...times].sort((a, b) => b[1] - a[1]).map(([name]) => name);
}

/** @param {Picture[]} pictures @param {string} mode @returns {Colouring} */
export function colouringOf(pictures, mode) {
  const [plain, nameOf] = MODES[mode];
  const names = mode === "State" ? [] : rankedNames(pictures, mode);
  /** @type {Colouring["legend"]} */
  const legend =
    mode === "State"
      ? [RUNNING, OVERHEAD, BLOCKED].map((state) => [STATES[state], STATE_INKS[state]])
      : [[plain, "compute"]];
  names.slice(0, HUES).forEach((name, i) => legend.push([name, `c${i}`]));
  const others = legend.length;
  const hasShortTasks = mode === "Task type" && pictures.some(({ data }) => data.grain > 0);
  if (names.length > HUES || hasShortTasks)
    legend.push([hasShortTasks ? "other or short tasks" : `${names.length - HUES} more`, "other"]);
  const inks = new Map(names.map((name, i) => [name, 1 + Math.min(i, HUES)]));

  const idle = legend.length;
  /** @param {string} kind */
  const has = (kind) => pictures.some(({ data }) => data.codes.some((code) => code.kind === kind));
  const rests = [has("openmp") && STATES[IDLE], has("paused") && STATES[UNRECORDED]];
  legend.push([rests.filter(Boolean).join(", or "), "idle"]);

  /** @type {Record<number, {cells: number[], tasks: number[]}>} */
  const sides = {};
  for (const { side, data } of pictures)
    sides[side] = {
      cells: data.cells.map((cell) => inks.get(nameOf(data.codes[cell.code])) ?? 0),
      tasks: data.task_types.map((name) => inks.get(name) ?? 0),
    };
  return {
    legend,
    hasTasks: mode === "Task type",
    inkOf(side, state, cell) {
      if (state >= IDLE) return idle;
      if (mode === "State") return state;
      return state === RUNNING && mode !== "Region" ? 0 : sides[side].cells[cell];
    },
    inkOfTask: (side, task) => (task < 0 ? others : sides[side].tasks[task - 1]),
  };
}
