// The tables of a report. Each row leads to its instances on the timeline.
import { flowsOf } from "./matrix.js";
import { stepsOf } from "./steps.js";
import { Tabs } from "./tabs.js";
import { duration, orDash, percent, size, whole } from "./text.js";

/**
 * @import { PageRun, ShownPortion, Usage } from "./answers.js"
 * @import { Search, Target } from "./search.js"
 */

const SUMMED = "Times are summed over the ranks. ";

/** @param {Tabs} tabs @param {PageRun} run */
function addUsages(tabs, { report, notes }) {
  /** @param {string} tab @param {string} subject @param {[string, Usage][]} entries @param {Omit<Target, "title">} target @param {string} cut */
  const add = (tab, subject, entries, target, cut = "") =>
    tabs.add(
      tab,
      entries.filter(([, usage]) => usage.calls > 0 || usage.time_ns > 0),
      [
        [subject, ([name]) => name],
        ["calls", ([, usage]) => usage.calls, whole],
        ["time", ([, usage]) => usage.time_ns, duration],
        ["blocked", ([, usage]) => usage.blocked_ns, orDash(duration)],
        ["bytes", ([, usage]) => usage.bytes, orDash(size)],
        ["least a rank", ([, usage]) => usage.spread.min_ns, duration],
        ["mean", ([, usage]) => usage.spread.mean_ns, duration],
        ["most", ([, usage]) => usage.spread.max_ns, duration],
        ["on rank", ([, usage]) => usage.spread.max_rank, String],
      ],
      {
        sortedBy: "time",
        remark: SUMMED + cut,
        follow: ([title]) => tabs.search.follow({ title, values: [title], ...target }),
      },
    );
  /** @param {(Usage & {name: string})[]} sites @returns {[string, Usage][]} */
  const named = (sites) => sites.map((site) => [site.name, site]);
  add("Functions", "function", Object.entries(report.functions), { key: "call" });
  add("Families", "family", Object.entries(report.families), { key: "family" });
  add("Call sites", "call site", named(report.sites), { key: "name" }, notes.sites);
  add(
    "Regions",
    "region",
    Object.entries(report.regions),
    { kind: "region", key: "name" },
    notes.regions,
  );
  add("Files", "file", Object.entries(report.files), { kind: "file", key: "name" }, notes.files);
  add("File I/O by site", "site", named(report.file_sites), { key: "name" }, notes.file_sites);
}

/** @param {Tabs} tabs @param {PageRun} run */
function addCode(tabs, { report, stretches, notes }) {
  const { follow } = tabs.search;
  tabs.add(
    "Code",
    report.code,
    [
      ["function", (code) => code.function],
      ["hottest line", (code) => code.site],
      ["called from", (code) => code.call_path[1]?.function ?? ""],
      ["own time", (code) => code.time_ns, duration],
      ["error", (code) => code.error_ns, duration],
      ["on the critical path", (code) => code.critical_ns, orDash(duration)],
      ["causes waits", (code) => code.caused_ns, orDash(duration)],
    ],
    {
      sortedBy: "own time",
      remark: `${SUMMED}They come from samples. ${notes.code ?? ""}`,
      follow: ({ function: title }) =>
        follow({ title, kind: "sample", key: "name", values: [title] }),
    },
  );
  tabs.add(
    "Stretches",
    stretches,
    [
      ["code, or call without its waiting", (own) => own.label],
      ["time", (own) => own.time_ns, duration],
      ["on the critical path", (own) => own.critical_ns, orDash(duration)],
      ["causes waits", (own) => own.caused_ns, orDash(duration)],
      ["mean", (own) => own.spread.mean_ns, duration],
      ["most", (own) => own.spread.max_ns, duration],
      ["on rank", (own) => own.spread.max_rank, String],
      ["hottest function", (own) => own.hottest],
    ],
    {
      sortedBy: "time",
      remark: SUMMED + (notes.stretches ?? ""),
      follow: ({ label: title }) => follow({ title, key: "label", values: [title] }),
    },
  );
  tabs.add(
    "Parallel regions",
    report.parallel_regions,
    [
      ["at", (region) => region.site],
      ["runs", (region) => region.count, whole],
      ["time", (region) => region.time_ns, duration],
      ["idle at barriers", (region) => region.imbalance_ns, orDash(duration)],
      ["waiting for locks", (region) => region.lock_ns, orDash(duration)],
    ],
    {
      sortedBy: "time",
      remark: SUMMED + (notes.parallel_regions ?? ""),
      follow: ({ site: title }) =>
        follow({ title, kind: "parallel", key: "name", values: [title] }),
    },
  );
}

/** @param {Tabs} tabs @param {PageRun} run */
function addWaits(tabs, { report, waits, causes, critical_path, notes }) {
  const { follow } = tabs.search;
  tabs.add(
    "Waits",
    waits,
    [
      ["time", (wait) => wait.time_ns, duration],
      ["kind", (wait) => wait.title],
      ["rank", (wait) => wait.rank, String],
      ["waits in", (wait) => wait.call_name],
      ["caused by rank", (wait) => wait.caused_by_rank, String],
      ["largest cause", (wait) => wait.cause_label],
      ["that code's part", (wait) => wait.cause_ns, duration],
    ],
    {
      sortedBy: "time",
      remark: `Each row is one rank's. ${notes.waits ?? ""}`,
      ranksOf: (wait) => [wait.rank, wait.caused_by_rank],
      follow: (own) =>
        follow(
          {
            title: own.call_name,
            key: "name",
            values: [own.call_name],
            rank: own.rank,
            wait: own.title,
          },
          [own],
        ),
    },
  );
  /** @param {string} cut */
  const options = (cut = "") => ({
    sortedBy: "time",
    remark: cut,
    /** @param {ShownPortion} own */
    ranksOf: (own) => [own.rank],
    /** @param {ShownPortion} own */
    follow: (own) =>
      follow(
        { title: own.label, key: "label", values: own.labels, rank: own.rank },
        own.end_ns > 0 ? [own] : [],
      ),
  });
  tabs.add(
    "Causes",
    causes,
    [
      ["time", (own) => own.time_ns, duration],
      ["rank", (own) => own.rank, String],
      ["makes others wait by taking longer in", (own) => own.label],
    ],
    options(`The waiting is summed over the ranks that wait. ${notes.causes ?? ""}`),
  );
  tabs.add(
    "On the critical path",
    critical_path,
    [
      ["time", (own) => own.time_ns, duration],
      ["share", (own) => own.time_ns / report.elapsed_ns, percent],
      ["rank", (own) => own.rank, String],
      ["code", (own) => own.label],
    ],
    options(notes.critical_path),
  );
}

/** @param {Tabs} tabs @param {PageRun} run */
function addRanks(tabs, { report, traffic }) {
  const { follow } = tabs.search;
  tabs.add(
    "Ranks",
    report.by_rank,
    [
      ["rank", (own) => own.rank, String],
      ["host", (own) => own.host],
      ["running", (own) => own.running_ns, duration],
      ["MPI overhead", (own) => own.overhead_ns, duration],
      ["blocked", (own) => own.blocked_ns, duration],
      ["on the critical path", (own) => own.critical_ns, duration],
    ],
    {
      ranksOf: ({ rank }) => [rank],
      follow: ({ rank }) => follow({ title: `Rank ${rank}`, rank }),
    },
  );
  const { block } = traffic;
  tabs.add(
    "Traffic",
    flowsOf(traffic),
    [
      ["from", (flow) => flow.from, String],
      ["to", (flow) => flow.to, String],
      ["messages", (flow) => flow.messages, whole],
      ["bytes", (flow) => flow.bytes, size],
    ],
    {
      sortedBy: "bytes",
      remark:
        block > 1
          ? `A row sums ${block} ranks from each of these on; weft report --json has the pairs.`
          : "",
      ranksOf: ({ from, to }) => [from, to],
      follow: ({ from, to }) =>
        follow({ title: `Messages from rank ${from} to rank ${to}`, rank: from, receiver: to }),
    },
  );
}

/** @param {Search} search @param {PageRun} run */
export function reportTables(search, run) {
  const tabs = new Tabs(search);
  for (const add of [addUsages, addCode, addWaits, addRanks]) add(tabs, run);
  const { steps, remark } = stepsOf(run, search.view.pictures[0]);
  tabs.add(
    "Steps",
    steps,
    [
      ["step", (step) => step.index, String],
      ["time", (step) => step.end_ns - step.begin_ns, duration],
      ["what is different in a slow one", (step) => step.difference],
    ],
    { sortedBy: "time", remark, follow: (step) => search.follow(null, [step]) },
  );
  return tabs.card();
}
