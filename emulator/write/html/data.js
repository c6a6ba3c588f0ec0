// What html_page.cpp writes, and look-ups in it. Times here count from the start of the window.
import { size } from "./text.js";

/**
 * @import { Comparison, Report, Snapshot } from "./answers.js"
 * @typedef {{rank: number, begin_ns: number, end_ns: number}} Place
 * @typedef {[lengths: number[], values: number[]]} Runs
 * @typedef {{tick: number, partLength: number, shortestArrow: number, path: Runs, arrows: number[][],
 *   rows: [rank: number, tid: number, cells: Runs, tasks: Runs, idle: Runs, last: number, parts: number[]][],
 *   cells: [code: number, state: number, kind: string, peer: number, tag: number, bytes: number,
 *     comm: number, more: number][],
 *   codes: [name: string, region: string, call: string, family: string][],
 *   comms: Record<number, string>, taskTypes: string[]}} PackedPicture
 * @typedef {{report: Report, factors: [string, number][], block: number, isCut: boolean,
 *   budget: [string, number][], slowSteps: string[],
 *   picture?: PackedPicture, snapshot?: Snapshot}} Run
 * @typedef {{version: string, runs: Run[], comparison?: Comparison}} Page
 */

export const STATES = ["running", "MPI overhead", "blocked", "unrecorded"];

/** @param {string} base64 @returns {Promise<Page>} */
export function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")),
  ).json();
}

/** Values over time. 0 is nothing. */
export class Track {
  /** @param {Runs} runs @param {number} tick */
  constructor([lengths, values], tick) {
    this.values = values;
    this.ends = new Float64Array(lengths.length);
    let slots = 0;
    lengths.forEach((length, i) => (this.ends[i] = (slots += length) * tick));
  }

  /** The run that holds the time, or one past the last. @param {number} time */
  find(time, low = 0) {
    for (let high = this.ends.length; low < high;) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** @param {number} time */
  at(time) {
    return this.values[this.find(time)] ?? 0;
  }

  /** @param {number} run */
  begin(run) {
    return run > 0 ? this.ends[run - 1] : 0;
  }
}

/** One run's timeline. */
export class Picture {
  /** @param {Run} run @param {PackedPicture} packed */
  constructor(run, packed) {
    this.run = run;
    this.packed = packed;
    this.length = run.report.elapsed_ns;
    this.isSampled = packed.tick > 1;
    this.path = new Track(packed.path, packed.tick);
    let thread = 0;
    this.rows = packed.rows.map(([rank, tid, cells, tasks, idle, last, parts], i) => {
      thread = packed.rows[i - 1]?.[0] === rank ? thread + 1 : 0;
      const [cellTrack, taskTrack, idleTrack] = [cells, tasks, idle].map(
        (runs) => new Track(runs, packed.tick),
      );
      return {
        rank,
        thread,
        tid,
        cells: cellTrack,
        tasks: taskTrack,
        idle: idleTrack,
        last,
        parts,
      };
    });
    this.mainRows = this.rows.filter((row) => row.thread === 0);
    this.hosts = new Map(run.report.by_rank.map(({ rank, host }) => [rank, host]));
    this.cells = packed.cells.map(([code, state, kind, peer, tag, bytes, comm, more]) => {
      const [name, region, call, family] = packed.codes[code];
      return {
        name,
        region,
        call,
        family,
        state,
        kind,
        peer,
        tag,
        bytes,
        comm: packed.comms[comm],
        more,
      };
    });
    const [steps, lengths, senders, hops, sizes, tags] = packed.arrows;
    let sent = 0;
    this.arrows = steps.map((step, i) => ({
      sent: (sent += step),
      received: lengths[i] < 0 ? Infinity : sent + lengths[i],
      from: senders[i],
      to: senders[i] + hops[i],
      bytes: sizes[i],
      tag: tags[i],
    }));
  }

  /** After the end, a call that never returned goes on. @param {Row} row @param {number} time */
  cellAt(row, time) {
    return /** @type {Cell | undefined} */ (
      this.cells[(time < this.length ? row.cells.at(time) : row.last) - 1]
    );
  }

  /**
   * The time so far in each of the three states. Whole parts of the window are exact.
   * @param {Row} row @param {number} time
   */
  statesUpTo(row, time) {
    const { partLength } = this.packed;
    const parts = Math.floor(time / partLength);
    const sums = [0, 0, 0, 0];
    for (let i = 0; i < Math.min(3 * parts, row.parts.length); i++)
      sums[i % 3] += (row.parts[i] * partLength) / 1e4;
    const { cells } = row;
    for (
      let from = parts * partLength, run = cells.find(from);
      from < time && run < cells.ends.length;
      from = cells.ends[run++]
    ) {
      sums[this.cells[cells.values[run] - 1]?.state ?? 3] += Math.min(cells.ends[run], time) - from;
    }
    return sums.slice(0, 3);
  }
}

/** @typedef {Picture["rows"][number]} Row */
/** @typedef {Picture["cells"][number]} Cell */

/** @param {Row} row */
export const rowName = (row) => `rank ${row.rank}${row.thread > 0 ? `.${row.thread}` : ""}`;

/** @param {Cell} cell */
export function envelopeOf({ kind, peer, tag, bytes, comm, more }) {
  if (kind === "") return "";
  const partner = `${kind === "send" ? "to" : "from"} ${peer < 0 ? "any rank" : `rank ${peer}`}, tag ${tag < 0 ? "any" : tag}, `;
  return `${kind === "collective" ? "" : partner}${bytes > 0 ? `${size(bytes)}, ` : ""}on ${comm}${more > 0 ? `, and ${more} more` : ""}`;
}
