// Puts the page together.
import { Matrix, bars, meter } from "./charts.js";
import { cursorCards } from "./cursor.js";
import { Picture, unpack } from "./data.js";
import { diffTables, reportTables } from "./tables.js";
import { button, card, change, duration, element, size, whole } from "./text.js";
import { timelineCard } from "./timeline.js";
import { View } from "./view.js";
import { waitGraphCard } from "./wait_graph.js";

/**
 * @import { Comparison, Reason } from "./answers.js"
 * @import { Page, Place, Run } from "./data.js"
 */

/** @param {View} view */
function themeButton(view) {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} isDark */
  const use = (isDark) => {
    dataset.theme = isDark ? "dark" : "light";
    view.changed();
  };
  use(system.matches);
  system.addEventListener("change", () => use(system.matches));
  return button("Light or dark", () => use(dataset.theme !== "dark"));
}

/** @param {Run} run @param {string} title @param {View} view */
function messageCards({ report, block }, title, view) {
  const { traffic, sizes } = report.messages;
  if (traffic.length === 0) return "";
  const ranks = traffic.flatMap(({ from, to }) => [from, to]).sort((a, b) => a - b);
  const matrix = new Matrix(ranks[0], ranks[ranks.length - 1] + block - 1, block);
  let drawn = "";
  view.painters.push(() => {
    const state = `${innerWidth} ${document.documentElement.dataset.theme}`;
    if (drawn !== state) matrix.draw(traffic, "bytes");
    drawn = state;
  });
  const rows = sizes.map(({ min_bytes, messages, bytes }) => ({
    label: min_bytes > 0 ? `from ${size(min_bytes)}` : "empty",
    value: messages,
    text: `${whole(messages)} with ${size(bytes)}`,
  }));
  return element(
    "div",
    { class: "columns" },
    card(`${title}Bytes between ranks`, { class: "traffic" }, matrix.canvas),
    card(`${title}Messages by size`, { class: "wide sizes" }, bars(rows)),
  );
}

/** @param {Comparison} comparison */
function differenceCard({ stretches }) {
  const parts = stretches.flatMap(({ name, delta_ns, waiting_delta_ns }) => [
    { label: name, value: delta_ns, kind: delta_ns > 0 ? "poor" : "" },
    { label: `waiting in ${name}`, value: waiting_delta_ns, kind: "base" },
  ]);
  parts.sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
  const shown = parts
    .slice(0, 8)
    .filter((part) => Math.abs(part.value) * 100 > Math.abs(parts[0].value));
  const rest = {
    label: "all the rest",
    value: parts.slice(shown.length).reduce((sum, part) => sum + part.value, 0),
    kind: "base",
  };
  return card(
    "What made up the difference, for the mean rank",
    { id: "difference" },
    bars([...shown, rest].map((part) => ({ ...part, text: change(part.value) }))),
  );
}

/** @param {Page} page */
function show({ runs, comparison, version }) {
  const newest = runs[runs.length - 1];
  const pictures = runs.map((run) => run.picture && new Picture(run, run.picture));
  const names = comparison ? ["Base", "New"] : [""];
  const length = Math.max(...runs.map((run) => run.report.elapsed_ns * (run.snapshot ? 1.15 : 1)));
  const view = new View(length, comparison ? 0 : newest.report.begin_ns);
  if (newest.snapshot) view.cursor = newest.report.elapsed_ns * 1.075;

  const titles = new Map(
    pictures.flatMap((picture, i) =>
      picture
        ? [
            [
              picture,
              comparison ? `${names[i]}: ${runs[i].report.trace}, ${duration(picture.length)}` : "",
            ],
          ]
        : [],
    ),
  );
  const timeline = titles.size > 0 ? timelineCard(titles, view) : undefined;
  /** @param {number} side @param {Place} place */
  const reveal = (side, place) => pictures[side] && timeline?.reveal(pictures[side], place);
  /** @param {Reason} reason */
  const revealReason = (reason) => reveal(reason.delta_ns > 0 ? 1 : 0, reason);

  /** @param {string} text @param {false | undefined | (() => void)} follow */
  const finding = (text, follow) =>
    element(
      "li",
      {},
      follow ? button(text, follow, { title: "Show on the timeline" }) : element("p", {}, text),
    );
  const { snapshot, report } = newest;
  const findings = comparison
    ? comparison.findings.map((text) => {
        const cause = comparison.causes.find(
          ({ rank, description }) => text.startsWith(`Rank ${rank} `) && text.includes(description),
        );
        return finding(
          text,
          cause && pictures[cause.delta_ns > 0 ? 1 : 0] && (() => revealReason(cause)),
        );
      })
    : [
        ...(snapshot?.findings ?? []).map((text) =>
          finding(text, () =>
            reveal(0, {
              rank: snapshot?.deadlock[0] ?? -1,
              begin_ns: report.begin_ns + report.elapsed_ns,
              end_ns: report.begin_ns + length,
            }),
          ),
        ),
        ...report.findings
          .slice(0, snapshot?.deadlock.length ? 1 : undefined)
          .map((found) => finding(found.text, found.rank >= 0 && (() => reveal(0, found)))),
        ...report.advice.map((advice) => finding(advice.text, false)),
      ];
  const meters = newest.factors.map(([name]) =>
    meter(
      name,
      runs.flatMap((run) =>
        run.factors.filter(([other]) => other === name).map(([, value]) => value),
      ),
    ),
  );

  document.title = `${report.program || report.trace} – weft ${comparison ? "diff" : "report"}`;
  const facts = runs
    .map(
      (run) =>
        `${run.report.trace}: ${whole(run.report.ranks)} ranks, ${duration(run.report.elapsed_ns)}` +
        (run.report.run.id && `, run ${run.report.run.id}`),
    )
    .join("  →  ");
  const prefixes = names.map((name) => name && `${name}: `);
  document
    .querySelector("main")
    ?.replaceChildren(
      element(
        "header",
        {},
        element("h1", {}, report.program || "Run"),
        element("span", { class: "soft" }, facts),
        themeButton(view),
      ),
      element(
        "div",
        { class: "columns" },
        card("Findings", { class: "wide" }, element("ul", { id: "findings" }, ...findings)),
        card("Efficiency", { id: "efficiency" }, ...meters),
        comparison
          ? ""
          : card(
              "Budget",
              { id: "budget" },
              ...newest.budget.map(([name, share]) => meter(name, [share], name !== "useful work")),
            ),
      ),
      ...(snapshot ? [waitGraphCard(snapshot)] : []),
      ...(timeline ? [timeline.node] : []),
      ...(comparison ? [differenceCard(comparison), diffTables(comparison, revealReason)] : []),
      ...pictures.flatMap((picture, i) =>
        picture ? [cursorCards(picture, prefixes[i], view)] : [],
      ),
      ...runs.map((run, i) => messageCards(run, prefixes[i], view)),
      comparison ? "" : reportTables(newest, (place) => reveal(0, place)),
      element(
        "p",
        { class: "note" },
        `Made by weft ${version}.${pictures.includes(undefined) ? " A saved report has no timeline." : ""}`,
      ),
    );
  addEventListener("resize", () => view.changed());
}

show(await unpack(document.getElementById("data")?.textContent ?? ""));
