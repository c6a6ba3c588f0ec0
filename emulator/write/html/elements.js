// Elements, made so that text from a trace can never become markup.

/**
 * @import { View } from "./view.js"
 * @typedef {Record<string, string | number>} Attributes
 */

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

/** @param {(Node | string)[]} children */
export const note = (...children) => element("p", { class: "note" }, ...children);

/** @param {string} name @param {string} ink */
export const legendKey = (name, ink) =>
  element("span", {}, element("i", { style: `background: var(--${ink})` }), name);

/** @param {string} label @param {() => void} act @param {Attributes} attributes */
export function button(label, act, attributes = {}) {
  const node = element("button", attributes, label);
  node.addEventListener("click", act);
  return node;
}

/** A button that shows a part of the view's state. @param {View} view @param {string} label @param {() => boolean} isOn @param {() => void} act */
export function toggle(view, label, isOn, act) {
  const node = button(label, () => view.jump(act));
  view.watch(isOn, () => node.setAttribute("aria-pressed", String(isOn())));
  return node;
}

/**
 * Buttons of which one is pressed. A setting that is none of the labels stands for the first.
 * @param {View} view @param {"mode" | "tab" | "order" | "flameColour"} setting @param {string[]} labels
 */
export function choice(view, setting, labels) {
  const chosen = () => (labels.includes(view[setting]) ? view[setting] : labels[0]);
  const buttons = labels.map((label) =>
    toggle(
      view,
      label,
      () => chosen() === label,
      () => (view[setting] = label),
    ),
  );
  return { node: element("div", { class: "choice" }, ...buttons), chosen };
}

/** @param {string} name Of a colour in page.css. */
export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** A canvas's context in CSS pixels, cleared. @param {HTMLCanvasElement} canvas @param {number} height */
export function freshContext(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

/**
 * The tip follows what is under the mouse, also when that changes and the mouse does not move.
 * @param {View} view @param {HTMLElement} node @param {(x: number, y: number) => string[]} linesAt
 */
export function explainOnHover(view, node, linesAt) {
  const tip = /** @type {HTMLElement} */ (document.getElementById("tip"));
  /** @type {PointerEvent | undefined} */
  let mouse;
  const explain = () => {
    if (!mouse) return;
    const { clientX, clientY, buttons } = mouse;
    const { left, top } = node.getBoundingClientRect();
    const isOver = buttons === 0 && document.elementFromPoint(clientX, clientY) === node;
    const lines = isOver ? linesAt(clientX - left, clientY - top) : [];
    tip.hidden = lines.length === 0;
    tip.replaceChildren(...lines.map((line) => element("div", {}, line)));
    tip.style.left = "0";
    tip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(clientY + 18, innerHeight - tip.offsetHeight - 8)}px`;
  };
  node.addEventListener("pointerleave", () => {
    mouse = undefined;
    tip.hidden = true;
  });
  for (const kind of /** @type {const} */ (["pointermove", "pointerup"]))
    node.addEventListener(kind, (event) => {
      mouse = event.pointerType === "touch" ? undefined : event;
      explain();
    });
  addEventListener("scroll", explain);
  view.afterPainting.push(explain);
}

/** @param {HTMLElement} node @param {Record<string, () => unknown>} keys @param {View} view */
export function actOnKeys(node, keys, view) {
  node.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
    view.changed();
  });
}
