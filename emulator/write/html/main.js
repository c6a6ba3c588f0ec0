// Puts the page together.
import { keepInAddress } from "./address.js";
import { bars, meter } from "./charts.js";
import { cursorCards } from "./cursor.js";
import { diffTables, differenceCard } from "./diff_cards.js";
import { button, card, element, note } from "./elements.js";
import { flameCard } from "./flame.js";
import { Matrix, flowsOf } from "./matrix.js";
import { Picture } from "./picture.js";
import { pathTreeCard, problemsCard } from "./problems.js";
import { reportTables } from "./report_tables.js";
import { Search } from "./search.js";
import { sourceCard } from "./source.js";
import { stepsCard } from "./steps.js";
import { counted, duration, size, whole } from "./text.js";
import { timelineCard } from "./timeline.js";
import { View } from "./view.js";
import { waitGraphCard } from "./wait_graph.js";

/** @import { PageData, PageRun, ShownFinding } from "./answers.js" */

/** @param {string} base64 @returns {Promise<PageData>} */
function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")),
  ).json();
}

/** @param {(Node | string)[]} cards */
const columns = (...cards) =>
  cards.some(Boolean) ? element("div", { class: "columns" }, ...cards) : "";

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

/** @param {PageData} page @param {View} view */
function header({ runs, comparison }, view) {
  const facts = runs.map(({ report }, side) => {
    const key = side === 0 ? "base" : "new";
    const count = comparison?.runs_ns[key].length ?? 1;
    const one = `${duration(report.elapsed_ns)}${report.run.id && `, run ${report.run.id}`}`;
    const time =
      comparison && count > 1
        ? `${duration(comparison.elapsed_ns[key])} in the mean of ${count} runs; shown: ${one}`
        : one;
    return `${report.trace}: ${counted(report.ranks, "rank")}, ${time}`;
  });
  const { program } = runs[runs.length - 1].report;
  return element(
    "header",
    {},
    element("h1", {}, program || "Run"),
    element("span", { class: "soft" }, facts.join("  →  ")),
    themeButton(view),
  );
}

/** @param {ShownFinding} finding @param {Search} search */
function findingItem({ text, instances, function: title }, search) {
  const isShown = search.view.pictures.some((picture, side) =>
    picture?.mainRows.has(instances[side]?.rank),
  );
  const follow = () =>
    search.follow(
      title ? { title, kind: "sample", key: "name", values: [title] } : null,
      instances,
    );
  return element(
    "li",
    {},
    isShown || title
      ? button(text, follow, { title: "Show on the timeline" })
      : element("p", {}, text),
  );
}

/** @param {PageData} page @param {Search} search */
function answers({ runs, findings, comparison }, search) {
  const newest = runs[runs.length - 1];
  const factors = newest.factors.map(({ title, is_poor }) =>
    meter(
      title,
      runs.flatMap((run) =>
        run.factors.filter((own) => own.title === title).map((own) => own.value),
      ),
      is_poor,
    ),
  );
  const advice = comparison ? [] : newest.report.advice;
  const said = card(
    "Findings",
    { class: "wide" },
    element("ul", { id: "findings" }, ...findings.map((finding) => findingItem(finding, search))),
    ...(advice.length > 0
      ? [
          element("h2", {}, "Advice, with what each change alone would save"),
          element(
            "ul",
            { id: "advice" },
            ...advice.map((own) => findingItem({ ...own, instances: [own.instance] }, search)),
          ),
        ]
      : []),
  );
  const budget = newest.budget.map(({ title, value, is_poor }) => meter(title, [value], is_poor));
  const shares = [
    comparison ? "" : card("Budget of all threads' time", { id: "budget" }, ...budget),
    card("Efficiency", { id: "efficiency" }, ...factors),
  ];
  // Those of the time before a deadlock say nothing.
  return newest.snapshot?.deadlock.length && !comparison
    ? said
    : columns(said, element("div", { class: "beside" }, ...shares));
}

/** @param {PageRun} run @param {string} title @param {View} view */
function messageCards({ report, traffic }, title, view) {
  const flows = flowsOf(traffic);
  if (flows.length === 0) return "";
  const ranks = new Set([...traffic.senders, ...flows.map(({ to }) => to)]);
  if (traffic.block === 1) for (const { rank } of report.by_rank) ranks.add(rank);
  const matrix = new Matrix(
    view,
    "bytes",
    [...ranks].sort((a, b) => a - b),
    traffic.block,
  );
  matrix.flows = flows;
  const sizes = report.messages.sizes.map(({ min_bytes, messages, bytes }) => ({
    label: min_bytes > 0 ? `from ${size(min_bytes)}` : "empty",
    value: messages,
    text: `${whole(messages)} with ${size(bytes)}`,
  }));
  return columns(
    card(`${title}Bytes between ranks`, { class: "traffic" }, matrix.node),
    card(`${title}Messages by size`, { class: "wide sizes" }, bars(sizes)),
  );
}

/** @param {PageData} page */
function show(page) {
  const { runs, comparison, version } = page;
  const newest = runs[runs.length - 1];
  const { report, snapshot, verdict } = newest;
  const view = new View(
    runs.map((run, side) => (run.picture ? new Picture(run, run.picture, side) : undefined)),
  );
  const search = new Search(view);
  const prefixes = comparison ? ["Base: ", "New: "] : [""];
  const problems = verdict ? problemsCard(verdict, search.follow) : "";
  const isWrong = (verdict?.errors ?? 0) > 0 && !snapshot;
  keepInAddress(view);
  document.title = `${report.program || report.trace} – weft ${comparison ? "diff" : "report"}`;
  document
    .querySelector("main")
    ?.replaceChildren(
      header(page, view),
      answers(page, search),
      isWrong ? problems : "",
      snapshot ? columns(waitGraphCard(snapshot, view), pathTreeCard(newest.path_tree)) : "",
      comparison ? differenceCard(comparison) : "",
      timelineCard(search, prefixes),
      comparison
        ? diffTables(search, comparison, newest.notes.comparison)
        : reportTables(search, newest),
      ...view.pictures.map((picture, side) =>
        picture ? cursorCards(picture, prefixes[side], view) : "",
      ),
      flameCard(search, newest),
      sourceCard(search, newest.sources),
      comparison ? "" : stepsCard(search, newest),
      ...runs.map((run, side) => messageCards(run, prefixes[side], view)),
      isWrong ? "" : problems,
      note(
        `Made by weft ${version}.${view.pictures.includes(undefined) ? " A saved report has no timeline." : ""}`,
      ),
    );
  addEventListener("resize", () => view.changed());
}

show(await unpack(document.getElementById("data")?.textContent ?? ""));
