// Who waited for whom when a run broke off.
import { card, element, rankList, shape } from "./text.js";

/**
 * @import { RankStatus, Snapshot } from "./answers.js"
 * @typedef {{members: RankStatus[], isOnCycle: boolean, x: number, y: number}} Box
 */

const MOST_BOXES = 10;
const [BOX_WIDTH, BOX_HEIGHT] = [190, 58];

/** More ranks than fit share a box by what they do; those on a cycle come first. @param {Snapshot} snapshot */
function boxesOf({ ranks, deadlock }) {
  const onCycle = new Set(deadlock);
  const apart = new Set(
    ranks.length <= MOST_BOXES
      ? ranks.map(({ rank }) => rank)
      : deadlock.length <= 6
        ? deadlock
        : [],
  );
  /** @type {Map<string, Box>} */
  const boxes = new Map();
  for (const status of ranks) {
    const isOnCycle = onCycle.has(status.rank);
    const key = JSON.stringify(
      apart.has(status.rank) ? status.rank : [isOnCycle, status.state, status.call, status.site],
    );
    const box = boxes.get(key) ?? { members: [], isOnCycle, x: 0, y: 0 };
    boxes.set(key, box);
    box.members.push(status);
  }
  return [...boxes.values()].sort((a, b) => Number(b.isOnCycle) - Number(a.isOnCycle));
}

/** From the edge of one box to that of another, bent so that the way back stays apart. @param {Box} from @param {Box} to */
function edgeBetween(from, to) {
  if (from === to) return `M${from.x - 30} ${from.y - BOX_HEIGHT / 2}c-10 -45 70 -45 60 -4`;
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const bend = { x: (from.x + to.x) / 2 + dy / 8, y: (from.y + to.y) / 2 - dx / 8 };
  /** @param {Box} box */
  const edge = (box) => {
    const reach = Math.min(
      (BOX_WIDTH / 2 + 4) / Math.abs(bend.x - box.x),
      (BOX_HEIGHT / 2 + 4) / Math.abs(bend.y - box.y),
    );
    return `${box.x + reach * (bend.x - box.x)} ${box.y + reach * (bend.y - box.y)}`;
  };
  return `M${edge(from)}Q${bend.x} ${bend.y} ${edge(to)}`;
}

/** @param {Box} box */
function drawBox({ members, isOnCycle, x, y }) {
  const [{ state, call, site, last_call, last_site }] = members;
  const lines = [
    `${members.length > 1 ? "ranks" : "rank"} ${rankList(members.map(({ rank }) => rank))}`,
    call ?? `${state.replace("_", " ")}${last_call ? `, after ${last_call}` : ""}`,
    site ?? last_site ?? "",
  ];
  return shape(
    "g",
    {},
    shape("title", {}, lines.join("\n")),
    shape("rect", {
      x: x - BOX_WIDTH / 2,
      y: y - BOX_HEIGHT / 2,
      width: BOX_WIDTH,
      height: BOX_HEIGHT,
      rx: 8,
      class: isOnCycle ? "cycle" : "",
    }),
    ...lines.map((line, i) =>
      shape(
        "text",
        { x, y: y - 11 + 15 * i, "text-anchor": "middle", class: i === 0 ? "name" : "" },
        line.length > 30 ? `${line.slice(0, 29)}…` : line,
      ),
    ),
  );
}

/** @param {Snapshot} snapshot */
export function waitGraphCard(snapshot) {
  const all = boxesOf(snapshot);
  const boxes = all.slice(0, MOST_BOXES);
  const [across, down] =
    boxes.length === 1
      ? [0, 0]
      : [
          Math.max(240, 52 * boxes.length),
          boxes.length === 2 ? 0 : Math.max(95, 22 * boxes.length),
        ];
  /** @type {Map<number, Box>} */
  const boxOf = new Map();
  boxes.forEach((box, i) => {
    const angle = (2 * Math.PI * i) / boxes.length;
    [box.x, box.y] = [-across * Math.cos(angle), -down * Math.sin(angle)];
    for (const { rank } of box.members) boxOf.set(rank, box);
  });
  const [width, height] = [2 * across + BOX_WIDTH + 20, 2 * down + BOX_HEIGHT + 80];
  const graph = shape(
    "svg",
    {
      viewBox: `${-width / 2} ${-height / 2} ${width} ${height}`,
      style: `height: ${height}px`,
      role: "img",
    },
    shape(
      "marker",
      {
        id: "head",
        viewBox: "0 0 10 10",
        refX: 8,
        refY: 5,
        markerWidth: 12,
        markerHeight: 12,
        markerUnits: "userSpaceOnUse",
        orient: "auto",
      },
      shape("polygon", { points: "0 0 10 5 0 10", fill: "var(--ink)" }),
    ),
  );
  for (const box of boxes) {
    for (const target of new Set(
      box.members.flatMap((status) => status.waits_for.map((rank) => boxOf.get(rank))),
    )) {
      if (target)
        graph.append(
          shape("path", {
            d: edgeBetween(box, target),
            class: box.isOnCycle && target.isOnCycle ? "cycle" : "",
            "marker-end": "url(#head)",
          }),
        );
    }
  }
  graph.append(...boxes.map(drawBox));
  const note = `An arrow leads to the rank that is waited for${snapshot.deadlock.length > 0 ? "; the heavy ones are the deadlock" : ""}.`;
  return card(
    "Who waits for whom at the end",
    { id: "wait-graph" },
    graph,
    element(
      "p",
      { class: "note" },
      all.length > boxes.length
        ? `${note} weft inspect lists ${all.length - boxes.length} more groups of ranks.`
        : note,
    ),
  );
}
