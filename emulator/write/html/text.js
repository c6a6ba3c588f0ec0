// Numbers as text, and elements made so that text from a trace can never become markup.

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

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} node @param {Attributes} attributes @param {(Node | string)[]} children
 */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {(Node | string)[]} children
 */
export const element = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {(Node | string)[]} children */
export const shape = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} title @param {Attributes} attributes @param {(Node | string)[]} children */
export const card = (title, attributes, ...children) =>
  element("section", attributes, element("h2", {}, title), ...children);

/** @param {string} label @param {() => void} act @param {Attributes} attributes */
export function button(label, act, attributes = {}) {
  const node = element("button", attributes, label);
  node.addEventListener("click", act);
  return node;
}

/**
 * Buttons of which one is pressed, at first the first.
 * @param {string[]} labels @param {(label: string) => void} choose
 */
export function choice(labels, choose) {
  /** @param {string} chosen */
  const press = (chosen) => {
    buttons.forEach((node, i) => node.setAttribute("aria-pressed", String(labels[i] === chosen)));
    choose(chosen);
  };
  const buttons = labels.map((label) => button(label, () => press(label)));
  press(labels[0]);
  return element("div", { class: "choice" }, ...buttons);
}

/** @param {HTMLElement} node @param {(event: PointerEvent) => string[]} linesAt */
export function explainOnHover(node, linesAt) {
  const tip = /** @type {HTMLElement} */ (document.getElementById("tip"));
  node.addEventListener("pointerleave", () => (tip.hidden = true));
  node.addEventListener("pointermove", (event) => {
    const lines = event.buttons === 0 ? linesAt(event) : [];
    tip.hidden = lines.length === 0;
    tip.replaceChildren(...lines.map((line) => element("div", {}, line)));
    tip.style.left = "0";
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.clientY + 18, innerHeight - tip.offsetHeight - 8)}px`;
  });
}
