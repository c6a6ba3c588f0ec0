// The timeline's card: its lanes, controls and legend.
import { areaPanel } from "./area.js";
import { selectionPanel } from "./details.js";
import { button, choice, element, legendKey, note, toggle } from "./elements.js";
import { Lane } from "./lane.js";
import { colouringOf, modesOf } from "./palette.js";
import { searchBar } from "./search.js";
import { steer } from "./steering.js";
import { duration, instant } from "./text.js";

/**
 * @import { Search } from "./search.js"
 * @import { View } from "./view.js"
 */

const HELP = [
  "Mouse: the wheel zooms the time, and with Shift the rows. Drag to pan, and with Shift to select a range. Click to select a call and set the cursor.",
  "Touch: tap, drag, and pinch across for the time or down for the rows.",
  "Keys: + and − zoom the time, and Page Up and Down the rows; the arrows pan; 0 shows all. , and . move the cursor. Enter selects the call there; h and l the last and the next one; j and k another row. [ and ] set a range's corners. / searches, and n and N step. Escape clears.",
];

/** What a summary leaves out, and the command that shows the present view in full. @param {Lane} lane */
function summaryOf({ picture, view, rows, from, shift }) {
  const { grain, has_all_arrows } = picture.data;
  if (grain === 0 && has_all_arrows) return [];
  const { trace } = picture.run.report;
  const [first, last] = [Math.floor(rows.from), Math.ceil(rows.to) - 1].map(
    (row) => picture.rows[Math.min(row, picture.rows.length - 1)].rank,
  );
  const quoted = /^[\w./][\w./+=:,@-]*$/.test(trace)
    ? trace
    : `'${trace.replaceAll("'", "'\\''")}'`;
  const isZoomed = view.time.length < view.time.whole;
  const length = isZoomed ? view.time.length : picture.length / 100;
  const begin = Math.floor(
    picture.origin + Math.max(isZoomed ? from : view.cursor + shift - length / 2, 0),
  );
  const ranks = picture.mainRows.size > 8 || first > 0 ? ` --ranks ${first}-${last}` : "";
  const blocks = `what takes under ${duration(grain)} is summed in dotted blocks, which show the shares of their time, and `;
  return [
    `This large trace is summarised: ${grain > 0 ? blocks : ""}no messages are drawn. For every call and message in view: `,
    element(
      "code",
      {},
      `weft report ${quoted} --from ${begin}ns --to ${Math.ceil(begin + length)}ns${ranks} --html closer.html`,
    ),
  ];
}

/** @param {View} view */
function controlsOf(view) {
  /** @param {string} label @param {string} title @param {() => unknown} act */
  const zoom = (label, title, act) => button(label, () => view.jump(act), { title });
  /** @param {number} factor */
  const zoomRows = (factor) =>
    view.rows.forEach((rows, side) => {
      const row = view.picks.find((pick) => pick.side === side)?.row ?? -1;
      rows.zoom(
        factor,
        row >= rows.from && row < rows.to ? (row + 0.5 - rows.from) / rows.length : 0.5,
      );
    });
  const hasManyRows = view.rows.some((rows) => rows.least < rows.whole);
  /** @param {string} label @param {"showsArrows" | "showsPath" | "selectsArea"} setting */
  const flip = (label, setting) =>
    toggle(
      view,
      label,
      () => view[setting],
      () => (view[setting] = !view[setting]),
    );
  return [
    [flip("Messages", "showsArrows"), flip("Critical path", "showsPath")],
    [
      zoom("+", "Zoom in at the cursor", () => view.zoomAtCursor(2)),
      zoom("−", "Zoom out", () => view.zoomAtCursor(0.5)),
      ...(hasManyRows
        ? [zoom("Fewer rows", "", () => zoomRows(2)), zoom("More rows", "", () => zoomRows(0.5))]
        : []),
      zoom("All", "Show all", () => view.showAll()),
      flip("Select a range", "selectsArea"),
    ],
  ].map((buttons) => element("div", { class: "choice" }, ...buttons));
}

/** @param {Search} search @param {string[]} prefixes For each run. */
export function timelineCard(search, prefixes) {
  const { view } = search;
  const pictures = view.pictures.filter((picture) => picture !== undefined);
  if (pictures.length === 0) return "";
  const lanes = pictures.map(
    (own) => new Lane(own, view, `${prefixes[own.side]}Timeline. ${HELP[2]}`),
  );
  const modes = choice(view, "mode", modesOf(pictures));
  const legend = element("div", { class: "legend" });
  let colouring = colouringOf(pictures, "State");
  view.watch(modes.chosen, () => {
    colouring = colouringOf(pictures, modes.chosen());
    const marks = [
      pictures.some(({ run }) => run.snapshot) && "hatched: as it stayed after the last event",
      pictures.some(({ run }) => run.report.partial) &&
        "torn edges and dashed arrows: cut by the window",
    ];
    legend.replaceChildren(
      ...colouring.legend.flatMap(([name, ink]) => (name ? legendKey(name, ink) : [])),
      element("span", {}, element("i", { class: "path" }), "critical path"),
      ...marks.flatMap((text) => (text ? element("span", {}, text) : [])),
    );
  });

  const shown = element("span", { id: "window", class: "soft" });
  const notes = lanes.map(() => element("p", { class: "note summary" }));
  const hint = note();
  const { time, rows } = view;
  view.watch(
    () => [
      time,
      rows,
      view.shifts,
      view.cursor,
      view.looks,
      view.mode,
      view.showsArrows,
      view.showsPath,
      view.query,
      view.target,
      view.picks,
      view.area,
    ],
    () => {
      const { from, to, picture } = lanes[lanes.length - 1];
      shown.textContent = [from, to]
        .map((end) => instant(picture.origin + end, time.length / 100))
        .join(" to ");
      lanes.forEach((lane, i) => {
        lane.draw(colouring, search);
        notes[i].replaceChildren(...summaryOf(lane));
      });
      const omitted = new Set(lanes.flatMap((lane) => lane.omissions));
      hint.replaceChildren(
        ...(omitted.size > 0
          ? [element("b", {}, `Zoom in to see the ${[...omitted].join(" and the ")}.`)]
          : []),
      );
    },
  );
  for (const lane of lanes) steer(lane, search);
  return element(
    "section",
    { id: "timeline" },
    element(
      "div",
      { class: "bar" },
      element("h2", {}, "Timeline"),
      modes.node,
      ...controlsOf(view),
      shown,
    ),
    searchBar(search),
    ...lanes.flatMap(({ picture: { side, run, length }, canvas }) => [
      prefixes[side] &&
        element("h3", {}, `${prefixes[side]}${run.report.trace}, ${duration(length)}`),
      canvas,
    ]),
    legend,
    ...notes,
    hint,
    selectionPanel(view, prefixes),
    areaPanel(view, prefixes, search.follow),
    element(
      "details",
      { class: "note" },
      element("summary", {}, "Mouse, touch and keys"),
      ...HELP.map((text) => note(text)),
    ),
  );
}
