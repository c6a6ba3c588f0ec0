// What the mouse, fingers and keys do on a lane.
import { nearestArrow, tipAt } from "./details.js";
import { actOnKeys, explainOnHover } from "./elements.js";
import { AXIS, GUTTER } from "./lane.js";
import { asPick } from "./picture.js";
import { MESSAGE } from "./search.js";
import { clamp } from "./text.js";

/**
 * @import { Lane } from "./lane.js"
 * @import { Row } from "./picture.js"
 * @import { Search } from "./search.js"
 */

/** @param {Lane} lane @param {Row} row @param {number} time */
function selectAt({ picture, view }, row, time) {
  const item = picture.itemAt(row, time);
  view.picks = item ? [asPick(item)] : [];
}

/** @param {Lane} lane @param {[number, Row][]} corners Two times, each with a row. */
function selectArea({ picture, view }, corners) {
  const times = corners.map(([time]) => Math.round(clamp(time, 0, picture.length)));
  const rows = corners.map(([, row]) => row.index);
  const [from, to] = [Math.min(...times), Math.max(...times)];
  view.area = {
    side: picture.side,
    from,
    to,
    firstRow: Math.min(...rows),
    lastRow: Math.max(...rows),
  };
}

/** A label selects what its row does at the cursor. @param {Lane} lane @param {PointerEvent} event */
function click(lane, { offsetX: x, offsetY: y }) {
  const { view, picture } = lane;
  if (x >= GUTTER) view.cursor = Math.round(lane.timeAt(x) - lane.shift);
  if (y < AXIS) return;
  const arrow = x >= GUTTER && nearestArrow(lane, x, y, 3);
  if (!arrow) return selectAt(lane, lane.rowAt(y), view.cursor + lane.shift);
  const row = arrow.from >= 0 ? arrow.from : arrow.to;
  view.picks = [{ side: picture.side, row, begin: arrow.sent, end: arrow.received, code: MESSAGE }];
}

/** @param {Lane} lane */
function followWheel(lane) {
  const { view, rows } = lane;
  const { time } = view;
  /** @param {WheelEvent} event */
  const turn = (event) => {
    event.preventDefault();
    const { deltaX, deltaY, shiftKey, offsetX, offsetY } = event;
    const factor =
      1.002 ** (-(deltaY || (shiftKey ? deltaX : 0)) * (event.deltaMode === 0 ? 1 : 30));
    if (shiftKey) rows.zoom(factor, Math.max(offsetY - AXIS, 0) / lane.height);
    else if (Math.abs(deltaX) > Math.abs(deltaY)) time.pan(deltaX / lane.width);
    else time.zoom(factor, Math.max(offsetX - GUTTER, 0) / lane.width);
    view.changed();
  };
  lane.canvas.addEventListener("wheel", turn, { passive: false });
}

/** Two fingers zoom the time, or the rows if one is above the other. @param {Lane} lane @param {PointerEvent} before @param {PointerEvent} now @param {PointerEvent} other */
function pinch(lane, before, now, other) {
  const axis =
    Math.abs(now.offsetX - other.offsetX) >= Math.abs(now.offsetY - other.offsetY)
      ? "offsetX"
      : "offsetY";
  const factor =
    (Math.abs(now[axis] - other[axis]) + 1) / (Math.abs(before[axis] - other[axis]) + 1);
  if (axis === "offsetX") lane.view.time.zoom(factor, (other.offsetX - GUTTER) / lane.width);
  else lane.rows.zoom(factor, (other.offsetY - AXIS) / lane.height);
}

/** @param {Lane} lane */
function followPointers(lane) {
  const { canvas, view, rows } = lane;
  /** @type {Map<number, PointerEvent>} */
  const pointers = new Map();
  /** @param {PointerEvent} event @returns {[number, Row]} */
  const cornerAt = (event) => [lane.timeAt(event.offsetX), lane.rowAt(event.offsetY)];
  /** @type {[number, Row] | undefined} */
  let anchor;
  let [moved, holdsCursor] = [0, false];
  canvas.addEventListener("pointerdown", (event) => {
    pointers.set(event.pointerId, event);
    canvas.setPointerCapture(event.pointerId);
    moved = pointers.size > 1 ? Infinity : 0;
    anchor = event.shiftKey || view.selectsArea ? cornerAt(event) : undefined;
    holdsCursor =
      event.offsetX >= GUTTER && Math.abs(lane.x(view.cursor + lane.shift) - event.offsetX) < 5;
  });
  canvas.addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId);
    if (!before) return;
    pointers.set(event.pointerId, event);
    const [dx, dy] = [before.clientX - event.clientX, before.clientY - event.clientY];
    const other = [...pointers.values()].find((own) => own !== event);
    moved += Math.hypot(dx, dy);
    if (other) {
      pinch(lane, before, event, other);
    } else if (anchor) {
      selectArea(lane, [anchor, cornerAt(event)]);
    } else if (holdsCursor) {
      view.cursor = Math.round(clamp(lane.timeAt(event.offsetX), lane.from, lane.to) - lane.shift);
    } else {
      view.time.pan(dx / lane.width);
      rows.pan(dy / lane.height);
    }
    view.changed();
  });
  canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("pointerup", (event) => {
    const isClick =
      pointers.delete(event.pointerId) && moved < (event.pointerType === "touch" ? 10 : 4);
    if (isClick) view.jump(() => click(lane, event));
  });
  // A finger scrolls the page, unless it has rows to move or a range to select.
  view.painters.push(
    () =>
      (canvas.style.touchAction = view.selectsArea || rows.length < rows.whole ? "none" : "pan-y"),
  );
}

/** @param {Lane} lane @param {Search} search */
function followKeys(lane, search) {
  const { view, rows, picture } = lane;
  const { time } = view;
  const ownPick = () => view.picks.find((pick) => pick.side === picture.side);
  const ownRow = () =>
    picture.rows[ownPick()?.row ?? Math.min(Math.ceil(rows.from), picture.rows.length - 1)];
  const now = () => view.cursor + lane.shift;
  /** @param {number} steps */
  const moveCursor = (steps) =>
    (view.cursor = Math.round(
      clamp(view.cursor + (steps * time.length) / 100, time.from, time.to),
    ));
  /** @param {number} steps */
  const changeRow = (steps) => {
    const row =
      picture.rows[clamp(ownRow().index + (ownPick() ? steps : 0), 0, picture.rows.length - 1)];
    const point = { side: picture.side, row: row.index, begin: now(), end: now(), code: -1 };
    selectAt(lane, row, now());
    if (view.picks.length === 0) view.picks = [point];
    rows.include(row.index, row.index + 1);
  };
  /** @param {number} steps */
  const changeItem = (steps) => {
    const [row, pick] = [ownRow(), ownPick()];
    const index = pick ? row.find(pick.begin) + steps : row.find(now());
    const item = picture.item(row, index) ?? picture.item(row, index + steps);
    if (!item) return;
    view.picks = [asPick(item)];
    view.cursor = (Math.max(item.begin, 0) + Math.min(item.end, picture.length)) / 2 - lane.shift;
    time.include(view.cursor - time.length / 10, view.cursor + time.length / 10);
  };
  /** @type {[number, Row] | undefined} */
  let corner;
  /** @param {boolean} isFirst */
  const setCorner = (isFirst) => {
    if (isFirst || !corner) corner = [now(), ownRow()];
    const ends = ownPick()
      ? [corner[1], ownRow()]
      : [picture.rows[0], picture.rows[picture.rows.length - 1]];
    selectArea(lane, [
      [corner[0], ends[0]],
      [now(), ends[1]],
    ]);
  };
  actOnKeys(
    lane.canvas,
    {
      "+": () => view.zoomAtCursor(1.5),
      "=": () => view.zoomAtCursor(1.5),
      "-": () => view.zoomAtCursor(1 / 1.5),
      PageUp: () => rows.zoom(1.5),
      PageDown: () => rows.zoom(1 / 1.5),
      ArrowLeft: () => time.pan(-0.1),
      ArrowRight: () => time.pan(0.1),
      ArrowUp: () => rows.pan(-0.1),
      ArrowDown: () => rows.pan(0.1),
      ",": () => moveCursor(-1),
      ".": () => moveCursor(1),
      0: () => view.showAll(),
      Enter: () => changeRow(0),
      j: () => changeRow(1),
      k: () => changeRow(-1),
      h: () => changeItem(-1),
      l: () => changeItem(1),
      "[": () => setCorner(true),
      "]": () => setCorner(false),
      n: () => search.step(1),
      N: () => search.step(-1),
      "/": () => document.querySelector("input")?.focus(),
      Escape: () => ([view.picks, view.area, view.target] = [[], null, null]),
    },
    view,
  );
}

/** @param {Lane} lane @param {Search} search */
export function steer(lane, search) {
  followWheel(lane);
  followPointers(lane);
  followKeys(lane, search);
  explainOnHover(lane.view, lane.canvas, (x, y) => tipAt(lane, x, y));
}
