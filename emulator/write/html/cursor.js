// The job at the time cursor: each rank's call, the queued messages, and the states so far.
import { kiviat } from "./charts.js";
import { envelopeOf } from "./details.js";
import { card, element, legendKey, note } from "./elements.js";
import { Matrix } from "./matrix.js";
import { STATE_INKS } from "./palette.js";
import { BLOCKED, IDLE, OVERHEAD, RUNNING, STATES, asPick } from "./picture.js";
import { Table } from "./table.js";
import { instant, percent, rankList, whole } from "./text.js";

/**
 * @import { Picture, Row } from "./picture.js"
 * @import { View } from "./view.js"
 * @typedef {{state: string, code: string, envelope: string}} Doing
 */

/** @param {Picture} picture @param {Row} row @param {number} time @returns {Doing & {isCall?: boolean}} */
function doingOf(picture, row, time) {
  const item = time < picture.length ? picture.itemAt(row, time) : undefined;
  const cell = time < picture.length ? item?.cell : picture.data.cells[row.data.last_cell];
  const last = time >= picture.length ? picture.run.snapshot?.ranks[row.rank] : undefined;
  const awaited = last?.waits_for.length ? `waits for ${rankList(last.waits_for)}` : "";
  if (!cell) {
    const code = last?.last_call ? `after ${last.last_call} at ${last.site_name}` : "";
    return {
      state: last?.state.replace("_", " ") ?? (time < row.start ? "not begun" : "ended"),
      code,
      envelope: awaited,
    };
  }
  if (cell.is_block) return { state: "summed", code: "short calls and code", envelope: "" };
  const { name, kind } = picture.data.codes[cell.code];
  const isBlocked = kind === "mpi" && (!item || time < item.begin + item.blocked);
  const state = isBlocked ? BLOCKED : picture.states[row.data.cells[item?.index ?? 0]];
  return {
    state: STATES[state],
    code: name,
    envelope: envelopeOf(cell, row.rank) || awaited,
    isCall: kind === "mpi",
  };
}

/** Many ranks that do the same share a row. @param {Picture} picture @param {number} time */
function callsAt(picture, time) {
  /** @type {Map<string, Doing & {ranks: number[], row: Row}>} */
  const groups = new Map();
  for (const row of picture.rows) {
    const doing = doingOf(picture, row, time);
    if (row.thread > 0 && !doing.isCall) continue;
    const key = JSON.stringify([doing.state, doing.code, picture.mainRows.size <= 64 && row.rank]);
    const group = groups.get(key) ?? { ...doing, ranks: [], row };
    if (group.envelope !== doing.envelope) group.envelope = "varies";
    groups.set(key, group);
    group.ranks.push(row.rank);
  }
  return [...groups.values()];
}

/** @param {Picture} picture @param {number} time */
function statesChart(picture, time) {
  const rows = [...picture.mainRows.values()];
  const block = Math.ceil(rows.length / 64);
  const wedges = [];
  const all = [0, 0, 0];
  for (let first = 0; first < rows.length; first += block) {
    const members = rows.slice(first, first + block);
    const sums = picture.timesByState(members, 0, time);
    const times = [sums[RUNNING] + sums[IDLE], sums[OVERHEAD], sums[BLOCKED]];
    times.forEach((part, state) => (all[state] += part));
    wedges.push({ name: rankList(members.map((row) => row.rank)), times });
  }
  const sum = all[0] + all[1] + all[2] || 1;
  const keys = all.map((part, state) =>
    legendKey(`${STATES[state]} ${percent(part / sum)}`, STATE_INKS[state]),
  );
  return [kiviat(wedges), element("div", { class: "legend" }, ...keys)];
}

/** @param {Picture} picture @param {string} title @param {View} view */
export function cursorCards(picture, title, view) {
  const now = () => view.cursor + view.shifts[picture.side];
  const matrix = new Matrix(view, "messages", [...picture.mainRows.keys()]);
  const [when, count, states] = [
    element("span", { style: "text-transform: none" }),
    note(),
    element("div"),
  ];
  const calls = new Table(
    view,
    `cursor${picture.side}`,
    [
      ["ranks", (group) => group.ranks[0], (_, group) => rankList(group.ranks)],
      ["state", (group) => group.state],
      ["call or code", (group) => group.code],
      ["envelope", (group) => group.envelope],
    ],
    callsAt(picture, now()),
    {
      ignoresSearch: true,
      follow({ row }) {
        const item = picture.itemAt(row, now());
        view.jump(() => (view.picks = item ? [asPick(item)] : []));
        view.rows[picture.side].include(row.index, row.index + 1);
        document.getElementById("timeline")?.scrollIntoView({ block: "nearest" });
      },
    },
  );
  view.watch(now, () => {
    const time = now();
    when.textContent = instant(picture.origin + time, view.time.length / 1000);
    calls.show(callsAt(picture, time));
    const queued = picture.arrows.filter((arrow) => arrow.sent <= time && time < arrow.received);
    matrix.draw(
      queued.map(({ from, to, bytes }) => ({
        from: picture.rankAt(from),
        to: picture.rankAt(to),
        messages: 1,
        bytes,
      })),
    );
    count.textContent = picture.data.has_all_arrows
      ? `${whole(queued.length)} sent and not yet received`
      : `${whole(queued.length)} sent and never received. This summarised trace lacks the other messages.`;
    states.replaceChildren(...statesChart(picture, time));
  });
  return element(
    "div",
    { class: "columns cursor" },
    element(
      "section",
      { class: "calls wide" },
      element("h2", {}, `${title}At the cursor: `, when),
      calls.node,
    ),
    card("Queued messages", { class: "queued" }, count, matrix.node),
    card("States up to the cursor", { class: "states" }, states),
  );
}
