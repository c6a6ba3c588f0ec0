// Finds the instances that a search or a row of a table stands for, and steps through them.
import { button, choice, element } from "./elements.js";
import { asPick } from "./picture.js";
import { counted, duration, frameText, whole } from "./text.js";

/**
 * @import { Instance, PathFrame, PictureCode } from "./answers.js"
 * @import { Picture } from "./picture.js"
 * @import { Pick, View } from "./view.js"
 * @typedef {{title: string, kind?: string, key?: "name" | "label" | "call" | "family" | "frame",
 *   values?: string[], call?: string, rank?: number, wait?: string, receiver?: number}} Target
 *   The codes of a kind whose key has one of the values; with `receiver`, the messages of a rank.
 * @typedef {(target: Target | null, instances?: Instance[]) => void} Follow
 */

/** The code of a Pick that is a message. */
export const MESSAGE = -2;

/** "MPI_Send rank 3-5" asks for a word and for ranks. @param {string} text */
export function parseQuery(text) {
  const pattern = /\branks?[\s:=]*(\d+)(?:\s*[-–]\s*(\d+))?/gi;
  const ranges = [...text.matchAll(pattern)].map(([, first, last]) => [+first, +(last ?? first)]);
  const words = text.replace(pattern, " ").toLowerCase().split(/\s+/).filter(Boolean);
  return {
    hasWords: words.length > 0,
    hasRanks: ranges.length > 0,
    /** @param {string} text */
    fits: (text) => words.every((word) => text.toLowerCase().includes(word)),
    /** @param {number} rank */
    fitsRank: (rank) =>
      ranges.length === 0 || ranges.some(([first, last]) => rank >= first && rank <= last),
  };
}

/** @param {PictureCode} code */
const isStretch = (code) => ["compute", "mpi", "paused", "io", "openmp"].includes(code.kind);

/** @param {Target} target @param {PictureCode} code @param {PathFrame[]} path */
function isTargeted({ kind, key, values, call }, code, path) {
  if (kind ? code.kind !== kind : !isStretch(code) && key !== "frame") return false;
  if (call && code.call !== call) return false;
  if (!key || !Array.isArray(values)) return true;
  if (key !== "frame") return values.includes(code[key]);
  return (
    code.kind !== "compute" &&
    path.some((frame) => values.includes(frame.site) || values.includes(frame.function))
  );
}

/** The code between two calls has both in its name, and would be found with either. @param {View} view @param {PathFrame[][]} paths */
function filterOf({ target, query }, paths) {
  const { hasWords, fits, fitsRank } = parseQuery(query);
  /** @param {PictureCode} code */
  const isSought = (code) =>
    hasWords
      ? code.kind !== "compute" &&
        fits([code.name, ...paths[code.call_path].map(frameText)].join("\n"))
      : isStretch(code);
  return {
    /** @param {PictureCode} code */
    hasCode: (code) => (target ? isTargeted(target, code, paths[code.call_path]) : isSought(code)),
    /** @param {number} rank */
    hasRank: (rank) => (target ? (target.rank ?? rank) === rank : fitsRank(rank)),
  };
}

/** @param {Picture} picture @param {Target} target @returns {Pick[]} */
const messagesOf = (picture, { rank, receiver }) =>
  picture.arrows
    .filter((own) => picture.rankAt(own.from) === rank && picture.rankAt(own.to) === receiver)
    .filter((own) => own.received < Infinity)
    .map(({ from, to, sent, received }) => ({
      side: picture.side,
      row: from >= 0 ? from : to,
      begin: sent,
      end: received,
      code: MESSAGE,
    }));

/** @param {Picture} picture @param {View} view @returns {{found: Pick[], isPartial: boolean}} */
function searchIn(picture, view) {
  const { side, data } = picture;
  if (view.target?.receiver !== undefined)
    return { found: messagesOf(picture, view.target), isPartial: !data.has_all_arrows };
  const { hasCode, hasRank } = filterOf(view, data.call_paths);
  const wait = view.target?.wait;
  const codes = data.codes.map(hasCode);
  const cells = data.cells.map((cell) => codes[cell.code] && !cell.is_block);
  /** @type {Pick[]} */
  const found = picture.extras.filter(
    (own) => codes[own.code] && hasRank(picture.rows[own.row].rank) && (!wait || own.number > 0),
  );
  for (const row of picture.rows.filter(({ rank }) => hasRank(rank))) {
    row.data.cells.forEach((cell, i) => {
      if (!cells[cell]) return;
      const own = wait && picture.item(row, i)?.wait;
      if (wait && (!own || own.title !== wait)) return;
      found.push({
        side,
        row: row.index,
        begin: row.begin(i),
        end: row.ends[i],
        code: data.cells[cell].code,
      });
    });
  }
  return { found, isPartial: data.codes.some((code, i) => codes[i] && code.unlisted > 0) };
}

/** @param {Pick} a @param {Pick} b */
const byTime = (a, b) => a.begin - b.begin || a.side - b.side || a.row - b.row;
/** @param {Pick} a @param {Pick} b */
const byLength = (a, b) => b.end - b.begin - (a.end - a.begin) || byTime(a, b);

export class Search {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.state = "";
    /** @type {Pick[]} */
    this.found = [];
    this.isPartial = false;
  }

  get isOn() {
    return this.view.target !== null || this.view.query.trim() !== "";
  }

  /** In the order of the steps. */
  get matches() {
    const { view } = this;
    const state = JSON.stringify([view.query, view.target, view.order]);
    if (state === this.state) return this.found;
    this.state = state;
    const results = view.pictures.flatMap((own) => (own && this.isOn ? [searchIn(own, view)] : []));
    this.isPartial = results.some((own) => own.isPartial);
    this.found = results
      .flatMap((own) => own.found)
      .sort(view.order === "by length" ? byLength : byTime);
    return this.found;
  }

  /** Of the match that is selected, or -1. */
  get place() {
    const [pick] = this.view.picks;
    return this.matches.findIndex(
      (own) =>
        own.side === pick?.side &&
        own.row === pick.row &&
        own.begin === pick.begin &&
        own.end === pick.end,
    );
  }

  /** @param {1 | -1} direction */
  step(direction) {
    const { matches, place } = this;
    if (matches.length === 0) return;
    const next = place < 0 && direction < 0 ? -1 : (place + direction) % matches.length;
    this.view.jump(() => this.view.reveal([asPick(matches.at(next) ?? matches[0])]));
  }

  /** Lights a target, and goes to the instances or else to its longest in each run. @type {Follow} */
  follow = (target, instances = []) => {
    const { view } = this;
    view.jump(() => {
      view.target = target;
      if (target) view.order = "by length";
      const picks = view.pictures.flatMap((picture, side) => {
        const given =
          instances[side] && instances[side].end_ns >= 0 && picture?.pickOf(instances[side]);
        if (given && given.length > 0) return given;
        const longest = target && this.matches.find((own) => own.side === side);
        return longest ? [asPick(longest)] : [];
      });
      view.reveal(picks);
    });
    document.getElementById("timeline")?.scrollIntoView({ block: "nearest" });
    /** @type {HTMLElement | null} */ (document.querySelector(".lane"))?.focus({
      preventScroll: true,
    });
  };

  summary() {
    const { matches, place, view } = this;
    if (!this.isOn) return "";
    const subject = view.target ? `${view.target.title}: ` : "";
    if (matches.length === 0)
      return `${subject}${this.isPartial ? "too short for this summarised timeline" : "nothing on the timeline"}`;
    const time = matches.reduce((sum, own) => sum + own.end - own.begin, 0);
    return (
      `${subject}${place >= 0 ? `${whole(place + 1)} of ` : ""}${counted(matches.length, "instance")}` +
      (this.isPartial ? ", the longest of more" : time > 0 ? `, ${duration(time)} in all` : "")
    );
  }
}

/** All of them show the one query. @param {Search} search @param {string} label */
export function searchBox(search, label) {
  const { view } = search;
  const box = element("input", {
    type: "search",
    "aria-label": label,
    placeholder: "Function, site, region or rank 3",
  });
  box.addEventListener("input", () => {
    [view.query, view.target] = [box.value, null];
    view.changed();
  });
  box.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && search.step(event.shiftKey ? -1 : 1),
  );
  view.watch(
    () => view.query,
    () => (box.value = view.query),
  );
  return box;
}

/** @param {Search} search */
export function searchBar(search) {
  const { view } = search;
  const found = element("span", { id: "found", role: "status" });
  const controls = element(
    "div",
    { class: "choice" },
    button("Previous", () => search.step(-1)),
    button("Next", () => search.step(1)),
    choice(view, "order", ["by time", "by length"]).node,
    button("Clear", () => view.jump(() => ([view.query, view.target] = ["", null]))),
  );
  view.watch(
    () => [view.query, view.target, view.order, view.picks],
    () => {
      controls.hidden = !search.isOn;
      found.textContent = search.summary();
    },
  );
  return element(
    "div",
    { class: "bar search" },
    searchBox(search, "Search the timeline"),
    controls,
    found,
  );
}
