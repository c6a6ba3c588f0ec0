// Says what a call, a stretch, a block or a message is: briefly in a tip, and fully once selected.
import { button, element } from "./elements.js";
import { AXIS, GUTTER } from "./lane.js";
import { BLOCKED, OVERHEAD, STATES } from "./picture.js";
import { MESSAGE } from "./search.js";
import { clamp, duration, frameText, instant, percent, size } from "./text.js";

/**
 * @import { PictureCell } from "./answers.js"
 * @import { Lane } from "./lane.js"
 * @import { Arrow, Item, Picture } from "./picture.js"
 * @import { Pick, View } from "./view.js"
 * @typedef {[label: string, text: string | false | undefined][]} Facts The first is the subject.
 */

/** @param {PictureCell} cell @param {number} rank */
export function envelopeOf({ kind, hop, tag, bytes, communicator, more }, rank) {
  if (kind === "") return "";
  const peer = hop === null ? "any rank" : `rank ${rank + hop}`;
  const partner = `${kind === "send" ? "to" : "from"} ${peer}, tag ${tag < 0 ? "any" : tag}, `;
  return `${kind === "collective" ? "" : partner}${bytes > 0 ? `${size(bytes)}, ` : ""}on ${communicator}${more > 0 ? `, and ${more} more` : ""}`;
}

/** @param {Picture} picture @param {number} begin @param {number} end */
export function spanText({ origin }, begin, end) {
  const step = Math.max((end - begin) / 1000, 1);
  return [...new Set([begin, end])].map((time) => instant(origin + time, step)).join(" to ");
}

/** @param {Picture} picture @param {number} begin @param {number} end */
function cutText({ length }, begin, end) {
  const inside = clamp(end, 0, length) - clamp(begin, 0, length);
  return inside < end - begin && `cut by the window, which has ${duration(inside)} of it`;
}

/** @param {Picture} picture @param {Pick} pick @param {number} blocked @returns {Facts} */
function factsOfStretch(picture, { row, begin, end, code: id }, blocked) {
  const code = picture.data.codes[id];
  const rest = end - begin - blocked;
  const parts =
    code.kind === "mpi"
      ? [
          blocked > 0 && `${STATES[BLOCKED]} for ${duration(blocked)}`,
          rest > 0 && `${STATES[OVERHEAD]} for ${duration(rest)}`,
        ]
      : [
          { compute: "running", paused: "unrecorded", io: "on a file" }[code.kind] ??
            "in the OpenMP runtime",
          blocked > 0 && `waiting for ${duration(blocked)}`,
        ];
  const isOpen =
    picture.rows[row].data.last_cell >= 0 && end >= picture.length && code.kind === "mpi";
  return [
    ["", code.name],
    [
      "Length",
      end > begin &&
        `${duration(end - begin)}: ${parts.filter(Boolean).join(code.kind === "mpi" ? ", then " : ", ")}`,
    ],
    ["Cut", cutText(picture, begin, end)],
    [
      "Cut",
      isOpen ? "it never returns" : code.is_at_bound && "as far as it lies in the elapsed time",
    ],
    ["Region", code.region && `region ${code.region}`],
  ];
}

/** @param {Picture} picture @param {Item} item @returns {Facts} */
function factsOfItem(picture, item) {
  const { begin, end, cell, wait } = item;
  const row = picture.rows[item.row];
  if (cell.is_block) {
    const times = picture.timesByState([row], begin, end);
    const shares = times.flatMap((time, state) =>
      time > 0 ? `${percent(time / (end - begin))} ${STATES[state]}` : [],
    );
    return [
      ["", "Short calls and code, summed"],
      ["Length", `${duration(end - begin)}: ${shares.join(", ")}`],
      [
        "Longest",
        `the longest ${picture.states[row.data.cells[item.index]] === OVERHEAD ? "call " : ""}is ${picture.data.codes[item.code].name}`,
      ],
    ];
  }
  const task = picture.data.task_types[row.tasks.values[row.tasks.find((begin + end) / 2)] - 1];
  return [
    ...factsOfStretch(picture, item, item.blocked),
    ["Polls", cell.has_polled && "a loop of polls, which shows as one call"],
    ["Arguments", envelopeOf(cell, row.rank)],
    ["Partner", wait && `waits for rank ${wait.partner} (${wait.title})`],
    [
      "Cause",
      wait &&
        wait.cause &&
        `${duration(wait.caused)} of that is caused by rank ${wait.causeRank}, in ${wait.cause.name}`,
    ],
    ["Task", task && `task type ${task}`],
  ];
}

/** @param {Picture} picture @param {Arrow} arrow @returns {Facts} */
function factsOfArrow(picture, { from, to, bytes, tag, sent, received }) {
  const [sender, receiver] = [from, to].map(
    (end) => picture.rows[end]?.name ?? `rank ${-1 - end}, which is not shown`,
  );
  return [
    ["", `Message from ${sender} to ${receiver}`],
    ["Arguments", `${size(bytes)}, tag ${tag}, received after ${duration(received - sent)}`],
    ["Cut", cutText(picture, sent, received)],
  ];
}

/** @param {Picture} picture @param {Pick} pick @returns {{facts: Facts, code?: number}} */
function describePick(picture, pick) {
  const { row, begin, end } = pick;
  if (pick.code === MESSAGE) {
    const arrow = picture.arrows.find(
      (own) => own.sent === begin && own.received === end && (own.from === row || own.to === row),
    );
    if (arrow) return { facts: factsOfArrow(picture, arrow) };
  }
  /** @param {Pick} own */
  const holds = (own) => own.row === row && own.begin <= begin && own.end >= end;
  const extra = picture.extras.find((own) =>
    pick.code >= 0
      ? own.code === pick.code && holds(own)
      : own.end === end && holds(own) && picture.data.codes[own.code].label,
  );
  const item = picture.itemAt(picture.rows[row], begin);
  if (!extra)
    return item && holds(item)
      ? { facts: factsOfItem(picture, item), code: item.code }
      : { facts: [["", "A span of time"]] };
  const { kind, name, label } = picture.data.codes[extra.code];
  if (label) return { facts: factsOfStretch(picture, extra, extra.number), code: extra.code };
  const subject = {
    region: "Region",
    parallel: "Parallel region at",
    file: "A call on",
    sample: "A sample in",
  }[kind];
  return {
    facts: [
      ["", subject ? `${subject} ${name}` : `Time step ${extra.number}`],
      [kind === "sample" ? "CPU time" : "Length", duration(extra.length)],
      ["Cut", cutText(picture, extra.begin, extra.end)],
    ],
    code: extra.code,
  };
}

/** @param {Lane} lane @param {number} x @param {number} y @param {number} reach In pixels. */
export function nearestArrow(lane, x, y, reach) {
  let nearest;
  for (const arrow of lane.drawnArrows) {
    const [x0, y0, x1, y1] = lane.endsOf(arrow);
    const [dx, dy] = [x1 - x0, y1 - y0];
    const along = clamp(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy || 1), 0, 1);
    const distance = Math.hypot(x0 + along * dx - x, y0 + along * dy - y);
    if (distance < reach) [nearest, reach] = [arrow, distance];
  }
  return nearest;
}

/** @param {Lane} lane @param {number} x @param {number} y */
export function tipAt(lane, x, y) {
  const { picture, view } = lane;
  if (x < GUTTER || y < AXIS) return [];
  const [time, row, arrow] = [lane.timeAt(x), lane.rowAt(y), nearestArrow(lane, x, y, 3)];
  const item = time >= 0 ? picture.itemAt(row, time) : undefined;
  const facts = arrow ? factsOfArrow(picture, arrow) : item ? factsOfItem(picture, item) : [];
  const lines = facts.flatMap(([, text]) => text || []);
  if (lines.length === 0 || arrow) return lines;
  const when = instant(picture.origin + time, view.time.length / 1000);
  return [...lines, `${row.name} on ${picture.hosts.get(row.rank) ?? "?"}, at ${when}`];
}

/** @param {Picture} picture @param {Pick} pick @param {string} prefix */
function pickList(picture, pick, prefix) {
  const { facts, code } = describePick(picture, pick);
  const row = picture.rows[pick.row];
  const path = picture.data.call_paths[picture.data.codes[code ?? -1]?.call_path ?? 0];
  /** @type {Facts} */
  const all = [
    ["Rank", `${row.name} on ${picture.hosts.get(row.rank) ?? "?"}`],
    ["Selected", `${spanText(picture, pick.begin, pick.end)} (${duration(pick.end - pick.begin)})`],
    ...facts.slice(1),
    ["Call path", path.map(frameText).join("\n")],
  ];
  const terms = all.flatMap(([label, text]) =>
    text ? [element("dt", {}, label), element("dd", {}, text)] : [],
  );
  return element(
    "div",
    { class: "pick" },
    element("h3", {}, prefix + facts[0][1]),
    element("dl", {}, ...terms),
  );
}

/** @param {View} view @param {string[]} prefixes For each run. */
export function selectionPanel(view, prefixes) {
  const picks = element("div", { class: "columns", "aria-live": "polite" });
  const clear = button("Deselect", () => view.jump(() => (view.picks = [])));
  const node = element("div", { id: "selection", class: "panel" }, clear, picks);
  view.watch(
    () => view.picks,
    () => {
      node.hidden = view.picks.length === 0;
      picks.replaceChildren(
        ...view.picks.flatMap((pick) => {
          const picture = view.pictures[pick.side];
          return picture ? pickList(picture, pick, prefixes[pick.side]) : [];
        }),
      );
    },
  );
  return node;
}
