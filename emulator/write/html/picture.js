// Look-ups in one run's timeline. Times here count from the start of its window.

/**
 * @import { Instance, PageRun, PictureData, PictureRow, PictureTrack } from "./answers.js"
 * @import { Pick } from "./view.js"
 */

export const STATES = [
  "running",
  "MPI overhead",
  "blocked",
  "idle or in the OpenMP runtime",
  "unrecorded",
];
export const [RUNNING, OVERHEAD, BLOCKED, IDLE, UNRECORDED] = STATES.keys();
/** @type {Record<string, number>} By the kind of code. */
const STATE_OF = { mpi: OVERHEAD, openmp: IDLE, paused: UNRECORDED };

/** Things that follow each other in time. */
export class Sequence {
  /** @param {number[]} lengths @param {number} start */
  constructor(lengths, start) {
    this.start = start;
    this.ends = new Float64Array(lengths.length);
    for (let i = 0, time = start; i < lengths.length; i++) this.ends[i] = time += lengths[i];
  }

  /** The first that ends after the time, or one past the last. @param {number} time */
  find(time) {
    let [low, high] = [0, this.ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** @param {number} index */
  begin(index) {
    return index > 0 ? this.ends[index - 1] : this.start;
  }
}

export class Track extends Sequence {
  /** @param {PictureTrack} track */
  constructor({ lengths, values }) {
    super(lengths, 0);
    this.values = values;
  }
}

export class Row extends Sequence {
  /** @param {PictureRow} data @param {PictureData} all @param {number} index @param {number} thread */
  constructor(data, all, index, thread) {
    super(data.lengths, data.begin);
    this.data = data;
    this.index = index;
    this.rank = data.rank;
    this.thread = thread;
    this.name = `rank ${data.rank}${thread > 0 ? `.${thread}` : ""}`;
    this.tasks = new Track(data.tasks);
    /** Each item's place in the columns of the blocks, or of the waits. */
    this.places = new Int32Array(data.cells.length);
    for (let i = 0, blocks = 0, waits = 0; i < data.cells.length; i++) {
      if (all.cells[data.cells[i]]?.is_block) this.places[i] = blocks++;
      else if (data.blocked[i] > 0) this.places[i] = waits++;
    }
  }
}

export class Picture {
  /** @param {PageRun} run @param {PictureData} data @param {number} side */
  constructor(run, data, side) {
    this.run = run;
    this.data = data;
    this.side = side;
    this.origin = run.report.begin_ns;
    this.length = run.report.elapsed_ns;
    this.path = new Track(data.path);
    let thread = 0;
    this.rows = data.rows.map((row, i) => {
      thread = data.rows[i - 1]?.rank === row.rank ? thread + 1 : 0;
      return new Row(row, data, i, thread);
    });
    this.mainRows = new Map(
      this.rows.filter((row) => row.thread === 0).map((row) => [row.rank, row]),
    );
    this.hosts = new Map(run.report.by_rank.map(({ rank, host }) => [rank, host]));
    /** For each cell, the state of an item's time without its waiting. */
    this.states = data.cells.map((cell) => STATE_OF[data.codes[cell.code].kind] ?? RUNNING);

    const { arrows, extras } = data;
    let time = 0;
    this.arrows = arrows.steps.map((step, i) => ({
      sent: (time += step),
      received: arrows.lengths[i] < 0 ? Infinity : time + arrows.lengths[i],
      from: arrows.senders[i],
      to: arrows.senders[i] + arrows.hops[i],
      bytes: arrows.bytes[i],
      tag: arrows.tags[i],
    }));
    time = 0;
    this.extras = extras.steps.map((step, i) => ({
      side,
      row: extras.rows[i],
      code: extras.codes[i],
      begin: (time += step),
      end: time + (data.codes[extras.codes[i]].kind === "sample" ? 0 : extras.lengths[i]),
      length: extras.lengths[i],
      number: extras.numbers[i],
    }));
  }

  /** @param {number} end One of an arrow's. */
  rankAt(end) {
    return end >= 0 ? this.rows[end].rank : -1 - end;
  }

  /** @template {{ code: number }} Cell @param {Row} row @param {number} index @param {Cell} cell */
  identity(row, index, cell) {
    return { side: this.side, row: row.index, code: cell.code, index, cell };
  }

  /** A call, a stretch or a block. @param {Row} row @param {number} index */
  item(row, index) {
    const cell = this.data.cells[row.data.cells[index]];
    if (!cell) return undefined;
    const [begin, end, blocked] = [row.begin(index), row.ends[index], row.data.blocked[index]];
    const [{ waits }, place] = [row.data, row.places[index]];
    const hasPartner = !cell.is_block && blocked > 0 && waits.kinds[place] >= 0;
    const wait = hasPartner && {
      title: this.data.wait_titles[waits.kinds[place]],
      partner: row.rank + waits.partner_hops[place],
      causeRank: row.rank + waits.cause_hops[place],
      cause: this.data.codes[waits.cause_codes[place]],
      caused: blocked - waits.other_causes[place],
    };
    return { ...this.identity(row, index, cell), begin, end, blocked, wait };
  }

  /** After the end there is only a call that never returns, which may have no length. @param {Row} row @param {number} time */
  itemAt(row, time) {
    if (time < this.length) return time >= row.start ? this.item(row, row.find(time)) : undefined;
    const [cell, last] = [this.data.cells[row.data.last_cell], this.item(row, row.ends.length - 1)];
    if (!cell) return undefined;
    if (last?.code === cell.code && !last.cell.is_block) return last;
    const [begin, end, wait] = [this.length, this.length, /** @type {const} */ (false)];
    return { ...this.identity(row, row.ends.length, cell), begin, end, blocked: 0, wait };
  }

  /**
   * Gives a row's time in the window by state. The states of a block are spread over all of it.
   * @param {Row} row @param {number} from @param {number} to
   * @param {(begin: number, end: number, state: number, cell: number, share: number) => void} take
   */
  eachPart(row, from, to, take) {
    [from, to] = [Math.max(from, 0), Math.min(to, this.length)];
    const { cells, blocked, blocks } = row.data;
    for (let i = row.find(from); i < cells.length && row.begin(i) < to; i++) {
      const cell = cells[i];
      if (cell < 0) continue;
      const [first, last] = [row.begin(i), row.ends[i]];
      const begin = Math.max(first, from);
      const end = Math.min(last, to);
      if (this.data.cells[cell].is_block) {
        const place = row.places[i];
        const times = [
          0,
          blocks.overhead[place],
          blocked[i],
          blocks.idle[place],
          blocks.paused[place],
        ];
        times[RUNNING] = last - first - times[1] - times[2] - times[3] - times[4];
        for (let state = 0; state < times.length; state++)
          if (times[state] > 0) take(begin, end, state, cell, times[state] / (last - first));
        continue;
      }
      const freed = this.states[cell] === OVERHEAD ? Math.min(first + blocked[i], end) : begin;
      if (freed > begin) take(begin, freed, BLOCKED, cell, 1);
      if (freed < end) take(Math.max(freed, begin), end, this.states[cell], cell, 1);
    }
  }

  /** @param {Iterable<Row>} rows @param {number} from @param {number} to */
  timesByState(rows, from, to) {
    const sums = STATES.map(() => 0);
    for (const row of rows)
      this.eachPart(
        row,
        from,
        to,
        (begin, end, state, _, share) => (sums[state] += (end - begin) * share),
      );
    return sums;
  }

  /** On the rank's thread that has an item which begins or ends with it. @param {Instance} instance @returns {Pick[]} */
  pickOf({ rank, begin_ns, end_ns }) {
    const [begin, end] = [begin_ns - this.origin, end_ns - this.origin];
    const fits = (/** @type {Row} */ row) => {
      const item = this.itemAt(row, begin);
      return item && item.end >= end && (item.begin === begin || item.end === end);
    };
    const row = this.rows.find((own) => own.rank === rank && fits(own)) ?? this.mainRows.get(rank);
    return row ? [{ side: this.side, row: row.index, begin, end, code: -1 }] : [];
  }
}

/** @typedef {NonNullable<ReturnType<Picture["item"]>>} Item */
/** @typedef {Picture["arrows"][number]} Arrow */

/** No more than the address needs. @param {Pick} pick @returns {Pick} */
export const asPick = ({ side, row, begin, end, code }) => ({ side, row, begin, end, code });
