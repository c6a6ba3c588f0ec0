// The timeline's card: its lanes, controls, legend and details.
import { STATES, envelopeOf, rowName } from "./data.js";
import { GUTTER, Lane } from "./lane.js";
import { colouringOf, modesOf } from "./palette.js";
import { button, choice, duration, element, explainOnHover, instant, size } from "./text.js";

/**
 * @import { Picture, Place } from "./data.js"
 * @import { View } from "./view.js"
 */

const HELP =
  "Wheel or + and − zoom; Shift+wheel or Page Up and Down zoom the rows. Drag or the arrow keys pan. Click or , and . set the cursor. 0 shows all.";

/** @param {Lane} lane @param {number} x @param {number} y */
function detailsAt(lane, x, y) {
  const { picture, view } = lane;
  const arrow = lane.drawnArrows.find((candidate) => {
    const [x0, y0, x1, y1] = lane.endsOf(candidate);
    const along = Math.min(
      Math.max(
        ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2),
        0,
      ),
      1,
    );
    return Math.hypot(x0 + along * (x1 - x0) - x, y0 + along * (y1 - y0) - y) < 2;
  });
  if (arrow)
    return [
      `Message from ${rowName(picture.rows[arrow.from])} to ${rowName(picture.rows[arrow.to])}`,
      `${size(arrow.bytes)}, tag ${arrow.tag}, received after ${duration(arrow.received - arrow.sent)}`,
    ];

  const time = lane.timeAt(x);
  const row = picture.rows[Math.floor(lane.rowAt(y))];
  const cell =
    row && x >= GUTTER && lane.rowAt(y) >= lane.rows.from ? picture.cellAt(row, time) : undefined;
  if (!cell) return [];
  const run = row.cells.find(time);
  const length =
    time >= picture.length
      ? " when the trace ends"
      : picture.isSampled
        ? ", in a sample"
        : ` for ${duration(row.cells.ends[run] - row.cells.begin(run))}`;
  const task = picture.packed.taskTypes[row.tasks.at(time) - 1];
  return [
    cell.name,
    `${cell.state === 0 && row.idle.at(time) ? "idle or in the OpenMP runtime" : STATES[cell.state] + length}`,
    envelopeOf(cell),
    cell.region && `region ${cell.region}`,
    task ? `task type ${task}` : "",
    `${rowName(row)} on ${picture.hosts.get(row.rank) ?? "?"}, at ${instant(view.origin + time, view.time.length / 1000)}`,
  ].filter(Boolean);
}

/** @param {Lane} lane */
function steer(lane) {
  const { canvas, view, rows } = lane;
  const { time } = view;
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const factor =
        1.002 **
        (-(event.deltaY || (event.shiftKey ? event.deltaX : 0)) * (event.deltaMode === 0 ? 1 : 30));
      if (event.shiftKey) rows.zoom(factor, (lane.rowAt(event.offsetY) - rows.from) / rows.length);
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) time.pan(event.deltaX / lane.width);
      else time.zoom(factor, Math.max(event.offsetX - GUTTER, 0) / lane.width);
      view.changed();
    },
    { passive: false },
  );

  let [lastX, lastY, moved, holdsCursor] = [0, 0, 0, false];
  /** @param {PointerEvent} event */
  const placeCursor = (event) =>
    (view.cursor = Math.min(Math.max(lane.timeAt(event.offsetX), time.from), time.to));
  canvas.addEventListener("pointerdown", (event) => {
    [lastX, lastY, moved, holdsCursor] = [
      event.clientX,
      event.clientY,
      0,
      Math.abs(lane.x(view.cursor) - event.offsetX) < 5,
    ];
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    const [dx, dy] = [lastX - event.clientX, lastY - event.clientY];
    [lastX, lastY, moved] = [event.clientX, event.clientY, moved + Math.hypot(dx, dy)];
    if (holdsCursor) placeCursor(event);
    else {
      time.pan(dx / lane.width);
      rows.pan(dy / lane.height);
    }
    view.changed();
  });
  canvas.addEventListener("pointerup", (event) => {
    if (moved < 4) placeCursor(event);
    view.changed();
  });

  const cursorAt = () =>
    view.cursor >= time.from && view.cursor <= time.to
      ? (view.cursor - time.from) / time.length
      : 0.5;
  /** @param {number} steps */
  const moveCursor = (steps) =>
    (view.cursor = Math.min(
      Math.max(time.from + (cursorAt() + steps / 100) * time.length, time.from),
      time.to,
    ));
  /** @type {Record<string, () => unknown>} */
  const keys = {
    "+": () => time.zoom(1.5, cursorAt()),
    "=": () => time.zoom(1.5, cursorAt()),
    "-": () => time.zoom(1 / 1.5, cursorAt()),
    PageUp: () => rows.zoom(1.5),
    PageDown: () => rows.zoom(1 / 1.5),
    ArrowLeft: () => time.pan(-0.1),
    ArrowRight: () => time.pan(0.1),
    ArrowUp: () => rows.pan(-0.1),
    ArrowDown: () => rows.pan(0.1),
    ",": () => moveCursor(-1),
    ".": () => moveCursor(1),
    0: () => [time.zoom(0), rows.zoom(0)],
  };
  canvas.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
    view.changed();
  });
  explainOnHover(canvas, (event) => detailsAt(lane, event.offsetX, event.offsetY));
}

/** What a summary leaves out, and the command that shows the present view in full. @param {Lane} lane */
function summaryOf({ picture, view, rows }) {
  const { tick, shortestArrow } = picture.packed;
  if (!picture.isSampled && shortestArrow === 0) return [];
  const { trace, begin_ns } = picture.run.report;
  const [first, last] = [Math.floor(rows.from), Math.ceil(rows.to) - 1].map(
    (row) => picture.rows[Math.min(row, picture.rows.length - 1)].rank,
  );
  const quoted = /^[\w./][\w./+=:,@-]*$/.test(trace)
    ? trace
    : `'${trace.replaceAll("'", "'\\''")}'`;
  const length = view.time.length < view.time.whole ? view.time.length : picture.length / 100;
  const from = Math.floor(
    begin_ns +
      (view.time.length < view.time.whole ? view.time.from : Math.max(view.cursor - length / 2, 0)),
  );
  const ranks = picture.mainRows.length > 8 || first > 0 ? ` --ranks ${first}-${last}` : "";
  return [
    `This large trace is summarised: ${picture.isSampled ? `each row is sampled every ${duration(tick)}` : "the rows are whole"}`,
    shortestArrow > 0
      ? `, and only messages that took ${duration(shortestArrow)} or more are kept`
      : "",
    ". For a closer window: ",
    element(
      "code",
      {},
      `weft report ${quoted} --from ${from}ns --to ${Math.ceil(from + length)}ns${ranks} --html closer.html`,
    ),
  ];
}

/**
 * @param {Map<Picture, string>} titles @param {View} view
 * @returns {{node: HTMLElement, reveal: (picture: Picture, place: Place) => void}}
 */
export function timelineCard(titles, view) {
  const pictures = [...titles.keys()];
  const lanes = pictures.map(
    (picture) =>
      new Lane(
        picture,
        view,
        element("canvas", { class: "lane", tabindex: 0, "aria-label": `Timeline. ${HELP}` }),
        512 / pictures.length,
      ),
  );
  const legend = element("div", { class: "legend" });
  let colouring = colouringOf(pictures, "State");
  const modes = choice(modesOf(pictures), (mode) => {
    colouring = colouringOf(pictures, mode);
    legend.replaceChildren(
      ...colouring.legend
        .slice(1)
        .map(([name, ink]) =>
          element("span", {}, element("i", { style: `background: var(--${ink})` }), name),
        ),
      element("span", {}, element("i", { class: "path" }), "critical path"),
      element(
        "span",
        {},
        pictures.some((picture) => picture.run.snapshot)
          ? "hatched: as it stayed after the last event"
          : "",
      ),
    );
    view.changed();
  });
  /** @param {string} label @param {"showsArrows" | "showsPath"} setting */
  const toggle = (label, setting) => {
    const node = button(
      label,
      () => {
        view[setting] = !view[setting];
        node.setAttribute("aria-pressed", String(view[setting]));
        view.changed();
      },
      { "aria-pressed": "true" },
    );
    return node;
  };
  /** @param {string} label @param {string} title @param {number} factor */
  const zoom = (label, title, factor) =>
    button(
      label,
      () => {
        view.time.zoom(factor);
        if (factor === 0) lanes.forEach((lane) => lane.rows.zoom(0));
        view.changed();
      },
      { title },
    );

  const shown = element("span", { id: "window", class: "soft" });
  const node = element(
    "section",
    { id: "timeline" },
    element(
      "div",
      { class: "bar" },
      element("h2", {}, "Timeline"),
      modes,
      element(
        "div",
        { class: "choice" },
        toggle("Messages", "showsArrows"),
        toggle("Critical path", "showsPath"),
      ),
      element(
        "div",
        { class: "choice" },
        zoom("+", "Zoom in", 2),
        zoom("−", "Zoom out", 0.5),
        zoom("All", "Show all", 0),
      ),
      shown,
    ),
  );
  const notes = lanes.map(() => element("p", { class: "note summary" }));
  const hint = element("p", { class: "note" });
  for (const lane of lanes) {
    node.append(
      titles.get(lane.picture) ? element("h3", {}, titles.get(lane.picture) ?? "") : "",
      lane.canvas,
    );
    steer(lane);
  }
  node.append(legend, ...notes, hint);

  view.painters.push(() => {
    const { time, origin } = view;
    shown.textContent = [time.from, time.to]
      .map((end) => instant(origin + end, time.length / 100))
      .join(" to ");
    lanes.forEach((lane, i) => {
      lane.draw(colouring);
      notes[i].replaceChildren(...summaryOf(lane));
    });
    const omitted = lanes.find((lane) => lane.omissions)?.omissions;
    hint.replaceChildren(omitted ? element("b", {}, `Zoom in to see the ${omitted}. `) : "", HELP);
  });

  /** @param {Picture} picture @param {Place} place */
  const reveal = (picture, { rank, begin_ns, end_ns }) => {
    const lane = lanes[pictures.indexOf(picture)];
    const [from, to] = [begin_ns, end_ns].map((time) => time - picture.run.report.begin_ns);
    const length = Math.max(3 * (to - from), 30 * picture.packed.tick);
    const row = picture.rows.findIndex((candidate) => candidate.rank === rank);
    lanes.forEach(
      (other) => (other.marked = other === lane && row >= 0 ? { row, from, to } : undefined),
    );
    view.cursor = (from + to) / 2;
    view.time.show(view.cursor - length / 2, length);
    lane.rows.show(row - 16, 32);
    node.scrollIntoView({ block: "nearest" });
    lane.canvas.focus({ preventScroll: true });
    view.changed();
  };
  return { node, reveal };
}
