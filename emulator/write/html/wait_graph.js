// Who waited for whom when a run broke off. The boxes are text in one column, which fits any window.
import { card, element, note, shape } from "./elements.js";
import { rankList } from "./text.js";

/**
 * @import { RankStatus, Snapshot } from "./answers.js"
 * @import { View } from "./view.js"
 * @typedef {{members: RankStatus[], isOnCycle: boolean}} Box
 */

const MAX_BOXES = 10;

/** More ranks than fit share a box by what they do; those on a cycle come first. @param {Snapshot} snapshot */
function boxesOf({ ranks, deadlock }) {
  const onCycle = new Set(deadlock);
  const apart = new Set(
    ranks.length <= MAX_BOXES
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
    const box = boxes.get(key) ?? { members: [], isOnCycle };
    boxes.set(key, box);
    box.members.push(status);
  }
  return [...boxes.values()].sort((a, b) => Number(b.isOnCycle) - Number(a.isOnCycle));
}

/** @param {Box} box */
function boxElement({ members, isOnCycle }) {
  const [{ state, call, site, last_call, last_site }] = members;
  const awaited = [...new Set(members.flatMap((status) => status.waits_for))].sort((a, b) => a - b);
  const place = site ?? last_site;
  return element(
    "li",
    { class: isOnCycle ? "cycle" : "" },
    element(
      "b",
      {},
      `${members.length > 1 ? "ranks" : "rank"} ${rankList(members.map(({ rank }) => rank))}`,
    ),
    awaited.length > 0 ? element("span", { class: "soft" }, ` for ${rankList(awaited)}`) : "",
    element(
      "div",
      {},
      `${call ?? `${state.replace("_", " ")}${last_call ? `, after ${last_call}` : ""}`}${place ? ` at ${place}` : ""}`,
    ),
  );
}

/** Down on the right and up on the left, so that the way back stays apart. @param {HTMLElement} from @param {HTMLElement} to @param {number} distance In boxes. */
function edgeBetween(from, to, distance) {
  const side = distance >= 0 ? 1 : -1;
  const x = from.offsetLeft + (side > 0 ? from.offsetWidth : 0);
  const [top, bottom] = [from, to].map(
    (box, i) => box.offsetTop + box.offsetHeight / 2 + (i === 0 ? 8 : -8) * side,
  );
  const reach = x + side * Math.min(28 + 6 * Math.abs(distance), 60);
  return `M${x} ${top}C${reach} ${top} ${reach} ${bottom} ${x + 3 * side} ${bottom}`;
}

/** @param {Snapshot} snapshot @param {View} view */
export function waitGraphCard(snapshot, view) {
  const all = boxesOf(snapshot);
  const boxes = all.slice(0, MAX_BOXES);
  const nodes = boxes.map(boxElement);
  const places = new Map(
    boxes.flatMap((box, place) => box.members.map(({ rank }) => [rank, place])),
  );
  const head = shape(
    "marker",
    {
      id: "head",
      viewBox: "0 0 10 10",
      refX: 8,
      refY: 5,
      markerWidth: 11,
      markerHeight: 11,
      markerUnits: "userSpaceOnUse",
      orient: "auto",
    },
    shape("polygon", { points: "0 0 10 5 0 10", fill: "var(--ink)" }),
  );
  const arrows = shape("svg", { "aria-hidden": "true" });
  view.watch(
    () => view.looks,
    () => {
      arrows.replaceChildren(head);
      boxes.forEach((box, from) => {
        for (const to of new Set(
          box.members.flatMap((status) => status.waits_for.map((rank) => places.get(rank))),
        )) {
          if (to === undefined) continue;
          const kind = box.isOnCycle && boxes[to].isOnCycle ? "cycle" : "";
          arrows.append(
            shape("path", {
              d: edgeBetween(nodes[from], nodes[to], to - from),
              class: kind,
              "marker-end": "url(#head)",
            }),
          );
        }
      });
    },
  );
  return card(
    "Who waits for whom at the end",
    { id: "wait-graph" },
    element("div", { class: "graph" }, arrows, element("ul", {}, ...nodes)),
    note(
      `An arrow leads to the rank that is waited for${snapshot.deadlock.length > 0 ? "; the heavy ones are the deadlock" : ""}.`,
      all.length > boxes.length
        ? ` weft inspect lists ${all.length - boxes.length} more groups of ranks.`
        : "",
    ),
  );
}
