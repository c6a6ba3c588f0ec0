// The tables and the chart of a comparison. Each row leads to its code in both runs.
import { bars } from "./charts.js";
import { card } from "./elements.js";
import { Tabs } from "./tabs.js";
import { change, duration, orDash, size, whole } from "./text.js";

/**
 * @import { Comparison, Difference } from "./answers.js"
 * @import { Search, Target } from "./search.js"
 */

/** @param {Comparison} comparison */
export function differenceCard({ causes, offsets, elapsed_ns }) {
  const all = elapsed_ns.new - elapsed_ns.base;
  const reasons = [...causes, ...offsets]
    .sort((a, b) => Math.abs(b.delta_ns) - Math.abs(a.delta_ns))
    .slice(0, 8);
  const rest = reasons.reduce((left, reason) => left - reason.delta_ns, all);
  const rows = [
    ...reasons.map(({ name, delta_ns }) => ({
      label: name,
      value: delta_ns,
      kind: delta_ns > 0 ? "poor" : "",
    })),
    { label: "all the rest", value: rest, kind: "base" },
    { label: "in all", value: all, kind: "base" },
  ];
  return card(
    "What made up the change in the elapsed time",
    { id: "difference" },
    bars(rows.map((row) => ({ ...row, text: change(row.value) }))),
  );
}

/** @param {Search} search @param {Comparison} comparison @param {string} cut What the tables leave out. */
export function diffTables(search, comparison, cut = "") {
  const { follow } = search;
  const { runs_ns } = comparison;
  const tabs = new Tabs(search);
  const typical =
    runs_ns.base.length + runs_ns.new.length > 2
      ? "All are of the run nearest to each side's mean. "
      : "";
  tabs.add(
    "Causes",
    [...comparison.causes, ...comparison.offsets],
    [
      ["elapsed time", (reason) => reason.delta_ns, change],
      ["rank", (reason) => reason.rank, String],
      ["code", (reason) => reason.name],
      ["its base", (reason) => reason.time_ns.base, duration],
      ["its new", (reason) => reason.time_ns.new, duration],
      ["its change", (reason) => reason.time_ns.new - reason.time_ns.base, change],
      ["others' waiting, summed", (reason) => reason.induced_wait_ns, orDash(change)],
    ],
    {
      remark: `The first column is what the code adds to the elapsed time, and "its" times are that one rank's. ${typical}`,
      ranksOf: ({ rank }) => [rank],
      follow: ({ instances }) => follow(null, [instances.base, instances.new]),
    },
  );
  tabs.add(
    "Code",
    comparison.code,
    [
      ["function", (code) => code.function],
      ["hottest line", (code) => code.site],
      ["base", (code) => code.time_ns.base, duration],
      ["new", (code) => code.time_ns.new, duration],
      ["change", (code) => code.delta_ns, orDash(change)],
      ["error", (code) => code.error_ns, duration],
    ],
    {
      remark: `Times come from samples, and are summed over the ranks. ${typical}`,
      follow: ({ function: title }) =>
        follow({ title, kind: "sample", key: "name", values: [title] }),
    },
  );

  /** @param {string} tab @param {string} subject @param {Difference[]} rows @param {Omit<Target, "title">} target @param {boolean} hasCalls */
  const add = (tab, subject, rows, target, hasCalls = true) => {
    /** @type {import("./table.js").Column<Difference>[]} */
    const columns = [
      [subject, (row) => row.name],
      ["base", (row) => row.time_ns.base + row.waiting_ns.base, duration],
      ["new", (row) => row.time_ns.new + row.waiting_ns.new, duration],
      ["own change", (row) => row.delta_ns, orDash(change)],
      ["in waiting", (row) => row.waiting_delta_ns, orDash(change)],
      ["on the critical path", (row) => row.critical_delta_ns, orDash(change)],
      ["base calls", (row) => row.calls.base, whole],
      ["new calls", (row) => row.calls.new, whole],
      ["base bytes", (row) => row.bytes.base, orDash(size)],
      ["new bytes", (row) => row.bytes.new, orDash(size)],
    ];
    tabs.add(tab, rows, columns.slice(0, hasCalls ? undefined : 6), {
      remark: `Times are the mean rank's within the elapsed time; base and new include the waiting. ${hasCalls ? "Calls and bytes are of all ranks. " : ""}${typical}${cut}`,
      follow: ({ name, labels }) =>
        follow({ title: name, values: [name, labels.base, labels.new].filter(Boolean), ...target }),
    });
  };
  add("Stretches of code", "stretch", comparison.stretches, { key: "label" }, false);
  add("Functions", "function", comparison.functions, { key: "call" });
  add("Call sites", "call site", comparison.sites, { key: "name" });
  add("Regions", "region", comparison.regions, { kind: "region", key: "name" });
  return tabs.card();
}
