// Keeps the view in the fragment of the URL, for a reload, the browser's Back, and a link.

/**
 * @import { Range, View } from "./view.js"
 * @typedef {{get: () => unknown, set: (value: any) => void}} Setting
 */

/** @param {unknown} value @returns {value is number[]} */
const areNumbers = (value) => Array.isArray(value) && value.every(Number.isFinite);

/** A link may be old, or edited by hand, so each setting takes only what it can use. @param {View} view */
function settingsOf(view) {
  /** @param {Range} range @returns {Setting} */
  const ofRange = (range) => ({
    get: () => [range.from, range.length].map((value) => Math.round(value * 1000) / 1000),
    set: (value) => areNumbers(value) && value.length === 2 && range.show(value[0], value[1]),
  });
  /** @template {keyof View} Key @param {Key} key @param {(value: any) => boolean} isValid @returns {Setting} */
  const plain = (key, isValid = (value) => typeof value === typeof view[key]) => ({
    get: () => view[key],
    set: (value) => isValid(value) && (view[key] = value),
  });
  /** @param {number} side @param {number} row */
  const isRow = (side, row) => view.pictures[side]?.rows[row] !== undefined;
  /** @type {Record<string, Setting>} */
  const settings = {
    time: ofRange(view.time),
    cursor: plain("cursor"),
    shifts: plain("shifts", (value) => areNumbers(value) && value.length === view.shifts.length),
    colours: plain("mode"),
    messages: plain("showsArrows"),
    path: plain("showsPath"),
    search: plain("query"),
    lit: plain("target", (value) => value === null || typeof value?.title === "string"),
    order: plain("order"),
    selected: plain(
      "picks",
      (value) =>
        Array.isArray(value) &&
        value.every(
          (own) => isRow(own?.side, own?.row) && areNumbers([own.begin, own.end, own.code]),
        ),
    ),
    range: plain(
      "area",
      (own) =>
        own === null ||
        (isRow(own.side, own.firstRow) &&
          isRow(own.side, own.lastRow) &&
          areNumbers([own.from, own.to])),
    ),
    table: plain("tab"),
    sorts: plain("sorts", (value) => value instanceof Object && areNumbers(Object.values(value))),
    flame: plain("flameRoot"),
    flameColours: plain("flameColour"),
  };
  view.rows.forEach((range, side) => (settings[side > 0 ? "newRows" : "rows"] = ofRange(range)));
  return Object.entries(settings);
}

/** @param {View} view */
export function keepInAddress(view) {
  const settings = settingsOf(view);
  const defaults = new Map(settings.map(([name, { get }]) => [name, JSON.stringify(get())]));
  const fragment = () =>
    settings
      .map(([name, { get }]) => [name, JSON.stringify(get())])
      .filter(([name, text]) => text !== defaults.get(name))
      .map(
        ([name, text]) =>
          `${name}=${encodeURIComponent(text).replace(/%(5B|5D|2C|3A)/g, decodeURIComponent)}`,
      )
      .join("&");

  let [written, changedAt, timer] = ["", -Infinity, 0];
  const read = () => {
    clearTimeout(timer);
    const given = new URLSearchParams(location.hash.slice(1));
    for (const [name, { set }] of settings) {
      set(JSON.parse(defaults.get(name) ?? ""));
      try {
        if (given.has(name)) set(JSON.parse(given.get(name) ?? ""));
      } catch {
        // It keeps its default.
      }
    }
    [written, changedAt] = [fragment(), -Infinity];
    view.changed();
  };
  read();
  addEventListener("hashchange", read);

  // A gesture is one entry of the history. Browsers limit how often a page may rewrite that.
  view.afterPainting.push(() => {
    const [text, hasJumped] = [fragment(), view.hasJumped];
    view.hasJumped = false;
    if (text === written) return;
    clearTimeout(timer);
    if (hasJumped || performance.now() - changedAt > 1000) {
      history.replaceState(null, "", `#${written}`);
      history.pushState(null, "", `#${text}`);
    } else {
      timer = setTimeout(() => history.replaceState(null, "", `#${text}`), 60);
    }
    [written, changedAt] = [text, hasJumped ? -Infinity : performance.now()];
  });
}
