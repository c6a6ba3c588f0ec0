// Sortable tables, and those of a report and of a diff.
import { button, change, choice, duration, element, size, whole } from "./text.js";

/**
 * @import { Comparison, Difference, Reason, Usage } from "./answers.js"
 * @import { Place, Run } from "./data.js"
 */

/**
 * @template Item
 * @typedef {{name: string, value: (item: Item) => string | number,
 *   text?: (value: number, item: Item) => string}} Column A column with `text` holds numbers.
 */

const ROWS_AT_ONCE = 200;

/**
 * @template Item
 * @param {Item[]} items @param {Column<Item>[]} columns
 * @param {{sortedBy?: number, follow?: (item: Item) => void}} options
 */
export function table(items, columns, { sortedBy, follow } = {}) {
  const body = element("tbody");
  const more = button("Show more", () => addRows());
  /** @param {Column<Item>} column */
  const kindOf = (column) => ({ class: column.text ? "number" : "" });
  const addRows = () => {
    for (const item of items.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE)) {
      const cells = columns.map((column) =>
        element(
          "td",
          kindOf(column),
          column.text?.(Number(column.value(item)), item) ?? String(column.value(item)),
        ),
      );
      const row = body.appendChild(element("tr", follow ? { class: "link" } : {}, ...cells));
      row.addEventListener("click", () => follow?.(item));
    }
    more.hidden = body.rows.length === items.length;
  };
  /** @param {number} index */
  const sort = (index) => {
    const { value, text } = columns[index];
    const was = heads[index].getAttribute("aria-sort");
    const sign = (was ? was === "ascending" : text) ? -1 : 1;
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[index].setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
    items = [...items].sort(
      (a, b) =>
        sign *
        (text
          ? Number(value(a)) - Number(value(b))
          : String(value(a)).localeCompare(String(value(b)), "en", { numeric: true })),
    );
    body.replaceChildren();
    addRows();
  };
  const heads = columns.map((column, i) =>
    element(
      "th",
      kindOf(column),
      button(column.name, () => sort(i)),
    ),
  );
  if (sortedBy === undefined) addRows();
  else sort(sortedBy);
  return element(
    "div",
    { class: "scroll" },
    element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body),
    more,
  );
}

/** @param {Record<string, false | (() => HTMLElement)>} tabs @param {string} note */
function tabbed(tabs, note = "") {
  const shown = element("div");
  const makers = new Map(
    Object.entries(tabs).flatMap(([name, make]) => (make ? [[name, make]] : [])),
  );
  const names = choice([...makers.keys()], (name) =>
    shown.replaceChildren(makers.get(name)?.() ?? ""),
  );
  return element(
    "section",
    { id: "tables" },
    element("div", { class: "bar" }, element("h2", {}, "Tables"), names),
    shown,
    element("p", { class: "note" }, note),
  );
}

/** @param {(value: number) => string} text @returns {(value: number) => string} */
const orDash = (text) => (value) => (value === 0 ? "–" : text(value));

/** @param {string} name @param {[string, Usage][]} entries */
function usageTable(name, entries) {
  const used = entries.filter(([, usage]) => usage.calls > 0 || usage.time_ns > 0);
  return (
    used.length > 0 &&
    (() =>
      table(
        used,
        [
          { name, value: ([key]) => key },
          { name: "calls", value: ([, usage]) => usage.calls, text: whole },
          { name: "time", value: ([, usage]) => usage.time_ns, text: duration },
          { name: "blocked", value: ([, usage]) => usage.blocked_ns, text: orDash(duration) },
          { name: "bytes", value: ([, usage]) => usage.bytes, text: orDash(size) },
          { name: "least a rank", value: ([, usage]) => usage.spread.min_ns, text: duration },
          { name: "mean", value: ([, usage]) => usage.spread.mean_ns, text: duration },
          { name: "most", value: ([, usage]) => usage.spread.max_ns, text: duration },
          { name: "on rank", value: ([, usage]) => usage.spread.max_rank, text: String },
        ],
        { sortedBy: 2 },
      ))
  );
}

/** @param {Run} run @param {(place: Place) => void} follow */
export function reportTables({ report, isCut, slowSteps }, follow) {
  return tabbed(
    {
      Functions: usageTable("function", Object.entries(report.functions)),
      Families: usageTable("family", Object.entries(report.families)),
      "Call sites": usageTable(
        "call site",
        report.sites.map((site) => [site.name, site]),
      ),
      Code:
        report.code.length > 0 &&
        (() =>
          table(
            report.code,
            [
              { name: "function", value: (code) => code.function },
              { name: "hottest line", value: (code) => code.site },
              { name: "called from", value: (code) => code.call_path[1]?.function ?? "" },
              { name: "own time", value: (code) => code.time_ns, text: duration },
              { name: "error", value: (code) => code.error_ns, text: duration },
              {
                name: "on the critical path",
                value: (code) => code.critical_ns,
                text: orDash(duration),
              },
              { name: "causes waits", value: (code) => code.caused_ns, text: orDash(duration) },
            ],
            { sortedBy: 3 },
          )),
      Regions: usageTable("region", Object.entries(report.regions)),
      Files: usageTable("file", Object.entries(report.files)),
      "File I/O by site": usageTable(
        "site",
        report.file_sites.map((site) => [site.name, site]),
      ),
      "Parallel regions":
        report.parallel_regions.length > 0 &&
        (() =>
          table(
            report.parallel_regions,
            [
              { name: "at", value: (region) => region.site },
              { name: "runs", value: (region) => region.count, text: whole },
              { name: "time", value: (region) => region.time_ns, text: duration },
              {
                name: "idle at barriers",
                value: (region) => region.imbalance_ns,
                text: orDash(duration),
              },
              {
                name: "waiting for locks",
                value: (region) => region.lock_ns,
                text: orDash(duration),
              },
            ],
            { sortedBy: 2 },
          )),
      "Slow steps":
        slowSteps.length > 0 &&
        (() =>
          table(
            report.steps.outliers.map((step, i) => ({
              ...step,
              rank: report.steps.rank,
              end_ns: step.begin_ns + step.time_ns,
              difference: slowSteps[i],
            })),
            [
              { name: "step", value: (step) => step.index, text: String },
              { name: "time", value: (step) => step.time_ns, text: duration },
              { name: "what is different", value: (step) => step.difference },
            ],
            { sortedBy: 1, follow },
          )),
      Waits:
        report.waits.length > 0 &&
        (() =>
          table(
            report.waits,
            [
              { name: "time", value: (wait) => wait.time_ns, text: duration },
              { name: "kind", value: (wait) => wait.kind },
              { name: "rank", value: (wait) => wait.rank, text: String },
              { name: "waits in", value: (wait) => wait.site },
              { name: "caused by rank", value: (wait) => wait.caused_by_rank, text: String },
              { name: "in", value: (wait) => wait.cause_site },
            ],
            { sortedBy: 0, follow },
          )),
      Ranks: () =>
        table(report.by_rank, [
          { name: "rank", value: (rank) => rank.rank, text: String },
          { name: "host", value: (rank) => rank.host },
          { name: "running", value: (rank) => rank.running_ns, text: duration },
          { name: "MPI overhead", value: (rank) => rank.overhead_ns, text: duration },
          { name: "blocked", value: (rank) => rank.blocked_ns, text: duration },
          { name: "on the critical path", value: (rank) => rank.critical_ns, text: duration },
        ]),
    },
    `Times are summed over the ranks.${isCut ? " The longest tables are cut; weft report --json has all rows." : ""}`,
  );
}

/** @param {Comparison} comparison @param {(reason: Reason) => void} follow */
export function diffTables(comparison, follow) {
  /** @param {string} name @param {Difference[]} rows */
  const differences = (name, rows) =>
    rows.length > 0 &&
    (() =>
      table(rows, [
        { name, value: (row) => row.name },
        { name: "base", value: (row) => row.time_ns.base, text: duration },
        { name: "new", value: (row) => row.time_ns.new, text: duration },
        { name: "own change", value: (row) => row.delta_ns, text: orDash(change) },
        { name: "in waiting", value: (row) => row.waiting_delta_ns, text: orDash(change) },
        {
          name: "on the critical path",
          value: (row) => row.critical_delta_ns,
          text: orDash(change),
        },
      ]));
  return tabbed(
    {
      Causes: () =>
        table(
          [...comparison.causes, ...comparison.offsets],
          [
            { name: "change", value: (reason) => reason.delta_ns, text: change },
            { name: "rank", value: (reason) => reason.rank, text: String },
            { name: "code", value: (reason) => reason.name },
            { name: "base", value: (reason) => reason.time_ns.base, text: duration },
            { name: "new", value: (reason) => reason.time_ns.new, text: duration },
            {
              name: "waiting in others",
              value: (reason) => reason.induced_wait_ns,
              text: orDash(change),
            },
          ],
          { follow },
        ),
      Code:
        comparison.code.length > 0 &&
        (() =>
          table(comparison.code, [
            { name: "function", value: (code) => code.function },
            { name: "hottest line", value: (code) => code.site },
            { name: "base", value: (code) => code.time_ns.base, text: duration },
            { name: "new", value: (code) => code.time_ns.new, text: duration },
            { name: "change", value: (code) => code.delta_ns, text: orDash(change) },
            { name: "error", value: (code) => code.error_ns, text: duration },
          ])),
      "Stretches of code": differences("stretch", comparison.stretches),
      Functions: differences("function", comparison.functions),
      "Call sites": differences("call site", comparison.sites),
      Regions: differences("region", comparison.regions),
    },
    "The table of code sums all ranks. Apart from it and the causes, times are those of the mean rank.",
  );
}
