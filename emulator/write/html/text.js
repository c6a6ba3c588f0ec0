// Numbers as text.

/** @param {number} value @param {string[]} units @param {number} step */
function scaled(value, units, step) {
  let unit = 0;
  for (; Math.abs(value) >= step - 0.5 && unit + 1 < units.length; unit++) value /= step;
  return `${Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3))} ${units[unit]}`;
}

/** @param {number} nanoseconds */
export const duration = (nanoseconds) => scaled(nanoseconds, ["ns", "µs", "ms", "s"], 1000);
/** @param {number} nanoseconds */
export const change = (nanoseconds) => (nanoseconds > 0 ? "+" : "") + duration(nanoseconds);
/** @param {number} bytes */
export const size = (bytes) => scaled(bytes, ["B", "KiB", "MiB", "GiB", "TiB"], 1024);
/** @param {number} count */
export const whole = (count) => count.toLocaleString("en");
/** @param {number} fraction */
export const percent = (fraction) => `${(100 * fraction).toFixed(fraction < 0.0995 ? 1 : 0)}%`;

/**
 * An instant, with the digits that tell it from one a step away.
 * @param {number} nanoseconds @param {number} step
 */
export function instant(nanoseconds, step) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(Math.abs(nanoseconds), step, 1)) / 3));
  const digits = Math.max(0, 3 * power - Math.floor(Math.log10(Math.max(step, 1))));
  return `${(nanoseconds / 1000 ** power).toFixed(digits)} ${["ns", "µs", "ms", "s"][power]}`;
}

/** @param {number[]} ranks In order. */
export function rankList(ranks) {
  const ranges = [];
  for (let first = 0, last = 0; first < ranks.length; first = ++last) {
    if (ranges.length === 3) return `${ranges.join(", ")} and ${ranks.length - first} more`;
    while (ranks[last + 1] <= ranks[last] + 1) last++;
    ranges.push(ranks[first] === ranks[last] ? ranks[first] : `${ranks[first]}–${ranks[last]}`);
  }
  return ranges.join(", ");
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {(value: number) => string} text @returns {(value: number) => string} */
export const orDash = (text) => (value) => (value === 0 ? "–" : text(value));

/** @param {import("./answers.js").PathFrame} frame */
export const frameText = (frame) =>
  frame.function === frame.site ? frame.site : `${frame.site} in ${frame.function}`;

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
