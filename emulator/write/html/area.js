// The profile of a selected range of time and ranks.
import { spanText } from "./details.js";
import { button, element, legendKey } from "./elements.js";
import { STATE_INKS } from "./palette.js";
import { BLOCKED, STATES } from "./picture.js";
import { Table } from "./table.js";
import { duration, orDash, percent, rankList, whole } from "./text.js";

/**
 * @import { Picture } from "./picture.js"
 * @import { Follow } from "./search.js"
 * @import { Area, View } from "./view.js"
 * @typedef {{name: string, label: string, count: number, time: number, blocked: number}} Sum
 */

/** @param {Picture} picture @param {Area} area */
function profileOf(picture, { firstRow, lastRow, from, to }) {
  const { cells, codes } = picture.data;
  const rows = picture.rows.slice(firstRow, lastRow + 1);
  /** @type {Map<string, Sum>} */
  const sums = new Map();
  const ofCells = cells.map(({ code, is_block }) => {
    const label = is_block ? "" : codes[code].label;
    const sum = sums.get(label) ?? {
      name: label || "short calls and code, summed",
      label,
      count: 0,
      time: 0,
      blocked: 0,
    };
    sums.set(label, sum);
    return sum;
  });
  for (const row of rows) {
    for (let i = row.find(from); i < row.ends.length && row.begin(i) < to; i++) {
      const sum = ofCells[row.data.cells[i]];
      if (sum?.label) sum.count++;
    }
    picture.eachPart(row, from, to, (begin, end, state, cell, share) => {
      ofCells[cell].time += (end - begin) * share;
      if (state === BLOCKED) ofCells[cell].blocked += (end - begin) * share;
    });
  }
  const states = picture.timesByState(rows, from, to);
  return { rows, states, sums: [...sums.values()].filter((sum) => sum.time > 0) };
}

/** @param {View} view @param {string[]} prefixes For each run. @param {Follow} follow */
export function areaPanel(view, prefixes, follow) {
  let all = 1;
  const table = new Table(
    view,
    "range",
    [
      ["call or code", (sum) => sum.name],
      ["instances", (sum) => sum.count, orDash(whole)],
      ["time", (sum) => sum.time, duration],
      ["share", (sum) => sum.time / all, percent],
      ["blocked", (sum) => sum.blocked, orDash(duration)],
    ],
    /** @type {Sum[]} */ ([]),
    {
      sortedBy: "time",
      remark:
        "Times are summed over the selected rows, and only as far as they lie in the range. A block that the range cuts counts in proportion.",
      follow: ({ label }) => label && follow({ title: label, key: "label", values: [label] }),
    },
  );
  const [title, legend] = [element("h3"), element("div", { class: "legend" })];
  const zoomToIt = () => {
    const { area } = view;
    if (!area) return;
    view.time.show(area.from - view.shifts[area.side], area.to - area.from);
    view.rows[area.side].show(area.firstRow, area.lastRow - area.firstRow + 1);
  };
  const node = element(
    "div",
    { id: "range", class: "panel" },
    button("Clear the range", () => view.jump(() => (view.area = null))),
    button("Zoom to it", () => view.jump(zoomToIt)),
    title,
    legend,
    table.node,
  );
  view.watch(
    () => view.area,
    () => {
      const { area } = view;
      const picture = area && view.pictures[area.side];
      node.hidden = !picture;
      if (!picture) return;
      const { rows, states, sums } = profileOf(picture, area);
      all = states.reduce((sum, time) => sum + time) || 1;
      const ranks = rankList(rows.map((row) => row.rank));
      title.textContent = `${prefixes[area.side]}${duration(area.to - area.from)} of ${rows[0].rank === rows.at(-1)?.rank ? "rank" : "ranks"} ${ranks}, from ${spanText(picture, area.from, area.to)}`;
      legend.replaceChildren(
        ...states.flatMap((time, state) =>
          time > 0
            ? legendKey(
                `${STATES[state]} ${duration(time)} (${percent(time / all)})`,
                STATE_INKS[state],
              )
            : [],
        ),
      );
      table.show(sums);
    },
  );
  return node;
}
