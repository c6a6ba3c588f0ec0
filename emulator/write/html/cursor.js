// The job at the time cursor: each rank's call, the queued messages, and the states so far.
import { Matrix, kiviat } from "./charts.js";
import { STATES, envelopeOf } from "./data.js";
import { table } from "./tables.js";
import { card, duration, element, instant, percent, rankList, whole } from "./text.js";

/**
 * @import { Picture } from "./data.js"
 * @import { View } from "./view.js"
 */

/** Many ranks that do the same share a row. @param {Picture} picture @param {number} time */
function callsAt(picture, time) {
  /** @type {Map<string, {ranks: number[], state: string, code: string, envelope: string}>} */
  const groups = new Map();
  for (const row of picture.rows) {
    const cell = picture.cellAt(row, time);
    if (row.thread > 0 && !cell?.call) continue;
    const last = time >= picture.length ? picture.run.snapshot?.ranks[row.rank] : undefined;
    const state = cell ? STATES[cell.state] : (last?.state.replace("_", " ") ?? "ended");
    const code =
      cell?.name ?? (last?.last_call ? `after ${last.last_call} at ${last.site_name}` : "");
    const envelope =
      (cell && envelopeOf(cell)) ||
      (last?.waits_for.length ? `waits for ${rankList(last.waits_for)}` : "");
    const key = JSON.stringify([state, code, picture.mainRows.length <= 16 && row.rank]);
    const group = groups.get(key) ?? { ranks: [], state, code, envelope };
    if (group.envelope !== envelope) group.envelope = "varies";
    groups.set(key, group);
    group.ranks.push(row.rank);
  }
  return table(
    [...groups.values()],
    [
      {
        name: "ranks",
        value: (group) => group.ranks[0],
        text: (_, group) => rankList(group.ranks),
      },
      { name: "state", value: (group) => group.state },
      { name: "call or code", value: (group) => group.code },
      { name: "envelope", value: (group) => group.envelope },
    ],
  );
}

/** @param {Picture} picture @param {number} time */
function statesChart(picture, time) {
  const rows = picture.mainRows;
  const block = Math.ceil(rows.length / 64);
  const wedges = [];
  const all = [0, 0, 0];
  for (let first = 0; first < rows.length; first += block) {
    const members = rows.slice(first, first + block);
    const times = [0, 0, 0];
    for (const row of members)
      picture
        .statesUpTo(row, Math.min(time, picture.length))
        .forEach((part, state) => (times[state] += part));
    times.forEach((part, state) => (all[state] += part));
    wedges.push({ name: rankList(members.map((row) => row.rank)), times });
  }
  const sum = all[0] + all[1] + all[2] || 1;
  const keys = ["running", "overhead", "blocked"].map((ink, state) =>
    element(
      "span",
      {},
      element("i", { style: `background: var(--${ink})` }),
      `${STATES[state]} ${percent(all[state] / sum)}`,
    ),
  );
  return [kiviat(wedges), element("div", { class: "legend" }, ...keys)];
}

/** @param {Picture} picture @param {string} title @param {View} view */
export function cursorCards(picture, title, view) {
  const { rows, mainRows, packed } = picture;
  const matrix = new Matrix(mainRows[0].rank, mainRows[mainRows.length - 1].rank, 1);
  const [heading, calls, count, states] = [
    element("h2"),
    element("div"),
    element("p", { class: "note" }),
    element("div"),
  ];
  let drawn = "";
  view.painters.push(() => {
    const time = view.cursor;
    const state = `${time} ${innerWidth} ${document.documentElement.dataset.theme}`;
    if (drawn === state) return;
    drawn = state;
    heading.textContent = `${title}At the cursor${picture.isSampled ? ", from the nearest sample" : ""}: `;
    heading.append(
      element(
        "span",
        { style: "text-transform: none" },
        instant(view.origin + time, view.time.length / 1000),
      ),
    );
    calls.replaceChildren(callsAt(picture, time));
    const queued = picture.arrows.filter((arrow) => arrow.sent <= time && time < arrow.received);
    matrix.draw(
      queued.map((arrow) => ({
        from: rows[arrow.from].rank,
        to: rows[arrow.to].rank,
        messages: 1,
        bytes: arrow.bytes,
      })),
      "messages",
    );
    count.textContent = `${whole(queued.length)} sent and not yet received${packed.shortestArrow > 0 ? `, of those that took ${duration(packed.shortestArrow)} or more` : ""}`;
    states.replaceChildren(...statesChart(picture, time));
  });
  return element(
    "div",
    { class: "columns cursor" },
    element("section", { class: "calls wide" }, heading, calls),
    card("Queued messages", { class: "queued" }, matrix.canvas, count),
    card("States up to the cursor", { class: "states" }, states),
  );
}
