// What a reader sees on a page, and does to it. Nothing here shares code with the page.
import assert from "node:assert/strict";
import { drawn } from "./browser.js";

const UNITS = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9, "%": 0.01 };
["B", "KiB", "MiB", "GiB"].forEach((unit, power) => (UNITS[unit] = 1024 ** power));

// Its value, and half of its last digit.
export function figureOf(text) {
  if (text === "–") return { value: 0, error: 0 };
  const match = /^([-+]?[\d,]+(?:\.(\d+))?) ?(\S*)$/.exec(text);
  assert.ok(match, `"${text}" is no figure`);
  const [, digits, decimals = "", unit] = match;
  const scale = UNITS[unit] ?? 1;
  const value = Number(digits.replaceAll(",", "")) * scale;
  const error = (0.5001 * scale) / 10 ** decimals.length;
  // Three digits are meant, also where zeros are left off.
  const isShort = unit !== "%" && !text.includes("0 ") && value !== 0;
  return { value, error: isShort ? Math.min(error, 0.00501 * Math.abs(value)) : error };
}

export function assertShows(text, expected, context) {
  const message = `${context}: "${text}" for ${expected}`;
  if (typeof expected === "string") return assert.equal(text, expected, message);
  if (Array.isArray(expected))
    return assert.ok(
      expected.every((part) => text.includes(part)),
      message,
    );
  const { value, error } = figureOf(text);
  assert.ok(Math.abs(value - expected) <= error, message);
}

export async function textsOf(page, selector) {
  await drawn(page);
  return page.$$eval(selector, (nodes) =>
    nodes.filter((node) => node.checkVisibility()).map((node) => node.innerText),
  );
}

export const textOf = async (page, selector) => (await textsOf(page, selector))[0] ?? "";

// All of them, after "Show more" has been pressed to the end.
export async function rowsOf(page, card) {
  await drawn(page);
  return page.$eval(card, (node) => {
    const more = node.querySelector(".scroll > button");
    while (!more.hidden) more.click();
    return [...node.querySelectorAll("tbody tr")].map((row) =>
      [...row.cells].map((cell) => cell.textContent),
    );
  });
}

export async function buttonOf(page, label, card = "main") {
  const place = await page.$eval(
    card,
    (node, text) =>
      [...node.querySelectorAll("button")].findIndex((own) => own.textContent === text),
    label,
  );
  assert.ok(place >= 0, `${card} has no button "${label}"`);
  return (await page.$$(`${card} button`))[place];
}

export async function press(page, label, card) {
  const node = await buttonOf(page, label, card);
  await (page.viewport().hasTouch ? node.tap() : node.click());
  await drawn(page);
}

// "1 ms to 3 ms"
export function spanOf(text) {
  const [from, to = from] = text.replace(/ \(.*/, "").split(" to ").map(figureOf);
  return { from: from.value, to: to.value, length: to.value - from.value, error: to.error };
}

export const windowOf = async (page) => spanOf(await textOf(page, "#window"));

// For each run: the heading, and the facts by their labels.
export async function selectionOf(page) {
  await drawn(page);
  return page.$$eval("#selection .pick", (picks) =>
    picks.map((pick) => ({
      subject: pick.querySelector("h3").textContent,
      ...Object.fromEntries(
        [...pick.querySelectorAll("dt")].map((term) => [
          term.textContent,
          term.nextSibling.textContent,
        ]),
      ),
    })),
  );
}

// The first lane without its labels.
export const plotOf = (page) =>
  page.$eval(".lane", (lane) => {
    lane.scrollIntoView({ block: "nearest" });
    const { x, y, height } = lane.getBoundingClientRect();
    return { x: x + 84, y: y + 22, width: lane.clientWidth - 84, height: height - 22 };
  });

// By fractions of the plot.
export async function pointAt(page, across, down) {
  const { x, y, width, height } = await plotOf(page);
  return [x + across * width, y + down * height];
}

export async function tipAt(page, across, down) {
  await page.mouse.move(...(await pointAt(page, across, down)));
  return textsOf(page, "#tip div");
}

// As a link to the page does.
export async function follow(page, settings) {
  const pairs = Object.entries(settings).map(([name, value]) => [name, JSON.stringify(value)]);
  await page.evaluate(
    (hash) =>
      new Promise((done) => {
        if (location.hash.slice(1) === hash) return done();
        addEventListener("hashchange", () => done(), { once: true });
        location.hash = hash;
      }),
    String(new URLSearchParams(pairs)),
  );
  await drawn(page);
}
