// Compares the findings, meters and tables of a page with the answer's JSON.
import assert from "node:assert/strict";
import {
  assertShows,
  press,
  rowsOf,
  selectionOf,
  spanOf,
  textOf,
  textsOf,
  windowOf,
} from "./reader.js";

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const largestFirst = (rows, column) => rows.toSorted((a, b) => b[column] - a[column]);

function usageRows(entries) {
  const rows = entries
    .filter(([, own]) => own.calls > 0 || own.time_ns > 0)
    .map(([name, { calls, time_ns, blocked_ns, bytes, spread }]) => [
      ...[name, calls, time_ns, blocked_ns, bytes],
      ...[spread.min_ns, spread.mean_ns, spread.max_ns, spread.max_rank],
    ]);
  return largestFirst(rows, 2);
}

// The part of a row's words that names a call's place.
const placeOf = ({ sites }, call) =>
  call >= 0 && sites[call].site !== "unknown" ? [sites[call].name] : [];

function causeRows(report) {
  const { wait_causes, stretches } = report;
  const rows = new Map();
  for (const { rank, stretch, time_ns } of wait_causes) {
    const { call, kind, region, file_call } = stretches[stretch];
    const key = JSON.stringify([rank, call, kind, region, file_call]);
    rows.set(key, [time_ns + (rows.get(key)?.[0] ?? 0), rank, placeOf(report, call)]);
  }
  return largestFirst([...rows.values()], 0);
}

function reportTables(report) {
  const nameOf = (own) =>
    own.site === "unknown" ? own.function : `${own.function} at ${own.name}`;
  const placeOfStretch = (index) => placeOf(report, report.stretches[index].call);
  return {
    Functions: usageRows(Object.entries(report.functions)),
    Families: usageRows(Object.entries(report.families)),
    "Call sites": usageRows(report.sites.map((own) => [nameOf(own), own])),
    Regions: usageRows(Object.entries(report.regions)),
    Files: usageRows(Object.entries(report.files)),
    "File I/O by site": usageRows(report.file_sites.map((own) => [own.name, own])),
    Code: largestFirst(
      report.code.map((own) => [
        own.function,
        own.site,
        [],
        own.time_ns,
        own.error_ns,
        own.critical_ns,
        own.caused_ns,
      ]),
      3,
    ),
    Stretches: largestFirst(
      report.stretches.map(({ spread, ...own }) => [
        ...[placeOf(report, own.call), own.time_ns, own.critical_ns, own.caused_ns],
        ...[spread.mean_ns, spread.max_ns, spread.max_rank, own.hottest],
      ]),
      1,
    ),
    "Parallel regions": largestFirst(
      report.parallel_regions.map((own) => [
        own.site,
        own.count,
        own.time_ns,
        own.imbalance_ns,
        own.lock_ns,
      ]),
      2,
    ),
    Waits: report.waits.map((own) => [
      ...[own.time_ns, [], own.rank, nameOf(report.sites[own.call])],
      ...[own.caused_by_rank, placeOfStretch(own.cause), own.cause_ns],
    ]),
    Causes: causeRows(report),
    "On the critical path": report.critical_path.map((own) => [
      own.time_ns,
      own.time_ns / report.elapsed_ns,
      own.rank,
      placeOfStretch(own.stretch),
    ]),
    Ranks: report.by_rank.map((own) => [
      own.rank,
      own.host,
      own.running_ns,
      own.overhead_ns,
      own.blocked_ns,
      own.critical_ns,
    ]),
    Traffic: largestFirst(
      report.messages.traffic.map((own) => [own.from, own.to, own.messages, own.bytes]),
      3,
    ),
  };
}

function diffTables(diff) {
  const rowsOfParts = (parts, count) =>
    parts.map(({ time_ns, waiting_ns, calls, bytes, ...own }) =>
      [
        ...[own.name, time_ns.base + waiting_ns.base, time_ns.new + waiting_ns.new, own.delta_ns],
        ...[
          own.waiting_delta_ns,
          own.critical_delta_ns,
          calls.base,
          calls.new,
          bytes.base,
          bytes.new,
        ],
      ].slice(0, count),
    );
  return {
    Causes: [...diff.causes, ...diff.offsets].map(({ time_ns, ...own }) => [
      ...[own.delta_ns, own.rank, own.name, time_ns.base, time_ns.new],
      ...[time_ns.new - time_ns.base, own.induced_wait_ns],
    ]),
    Code: diff.code.map(({ time_ns, ...own }) => [
      own.function,
      own.site,
      time_ns.base,
      time_ns.new,
      own.delta_ns,
      own.error_ns,
    ]),
    "Stretches of code": rowsOfParts(diff.stretches, 6),
    Functions: rowsOfParts(diff.functions),
    "Call sites": rowsOfParts(diff.sites),
    Regions: rowsOfParts(diff.regions),
  };
}

// The first row of each leads to something on the timeline.
async function checkTables(page, tables) {
  const names = Object.keys(tables).filter((name) => tables[name].length > 0);
  const tabs = await textsOf(page, "#tables .choice button");
  assert.deepEqual(tabs.toSorted(), names.toSorted());
  for (const name of names) {
    await press(page, name, "#tables");
    const [rows, expected] = [await rowsOf(page, "#tables"), tables[name]];
    if (rows.length !== expected.length)
      assert.match(
        await textOf(page, "#tables .note"),
        new RegExp(`the ${rows.length} (largest|longest)`),
        name,
      );
    rows.forEach((cells, row) => {
      assert.equal(cells.length, expected[row].length, name);
      cells.forEach((text, i) => assertShows(text, expected[row][i], `${name} ${row} ${i}`));
    });
    await page.click("#tables td button");
    const isOutside = /nothing on|too short/.test(await textOf(page, "#found"));
    assert.equal((await selectionOf(page)).length === 0, isOutside, name);
  }
}

function assertIs(pick, { rank, begin_ns, end_ns }, context) {
  assert.match(pick.Rank, new RegExp(`^rank ${rank}\\b`), context);
  const { from, to, error } = spanOf(pick.Selected);
  assert.ok(
    Math.abs(from - begin_ns) <= error && Math.abs(to - end_ns) <= error,
    `${context}: ${pick.Selected}`,
  );
}

async function clickFinding(page, index, list = "#findings") {
  await page.click(`${list} li:nth-child(${index + 1}) button`);
  return selectionOf(page);
}

async function checkFindings(page, report) {
  const texts = report.findings.map(({ text }) => text);
  assert.deepEqual(await textsOf(page, "#findings li"), texts);
  assert.deepEqual(
    await textsOf(page, "#advice li"),
    report.advice.map(({ text }) => text),
  );
  for (const [index, { text, instance, function: name }] of report.advice.entries()) {
    if (!name && instance.rank < 0) continue;
    const [pick] = await clickFinding(page, index, "#advice");
    if (name) assert.equal(pick.subject, `A sample in ${name}`);
    else assertIs(pick, instance, text);
  }
  for (const [index, finding] of report.findings.entries()) {
    const { text, rank, begin_ns, end_ns } = finding;
    if (finding.function) {
      assert.equal((await clickFinding(page, index))[0].subject, `A sample in ${finding.function}`);
    } else if (rank >= 0) {
      assertIs((await clickFinding(page, index))[0], finding, text);
      const { from, to, error } = await windowOf(page);
      const last = report.begin_ns + report.elapsed_ns;
      assert.ok(
        from - error <= Math.max(begin_ns, report.begin_ns) && to + error >= Math.min(end_ns, last),
        text,
      );
      const subject = /^(?:Several ranks, r|R)ank (\d+) (?:most, make|makes|computes)/.exec(text);
      if (subject && report.by_rank.some((own) => own.rank === +subject[1]))
        assert.equal(rank, +subject[1], text);
    }
  }
}

async function checkShares(page, { budget, efficiency, messages }) {
  const shares = Object.values(budget).filter((share) => share >= 0.0005);
  const factors = Object.values(efficiency).filter((factor) => factor !== null);
  for (const [card, values] of [
    ["#budget", shares],
    ["#efficiency", factors],
  ]) {
    const texts = (await textsOf(page, `${card} b`)).sort((a, b) => parseFloat(a) - parseFloat(b));
    assert.equal(texts.length, values.length, card);
    values.sort((a, b) => a - b).forEach((value, i) => assertShows(texts[i], value, card));
  }
  const sizes = await textsOf(page, ".sizes .soft");
  assert.equal(sizes.length, messages.sizes.length);
  messages.sizes.forEach((own, i) =>
    sizes[i]
      .split(" with ")
      .forEach((text, part) => assertShows(text, [own.messages, own.bytes][part], "sizes")),
  );
}

export async function checkReport(page, report, steps) {
  assertShows(
    /ranks?, ([^,]+)/.exec(await textOf(page, "header span"))[1],
    report.elapsed_ns,
    "header",
  );
  const caused = /causes (.*) waiting/.exec(await textOf(page, "#flame [role=status]"))[1];
  assertShows(
    caused === "no" ? "–" : caused,
    sum(report.stretches, (own) => own.caused_ns),
    "flame",
  );
  await checkShares(page, report);
  await checkFindings(page, report);
  const ofRank = steps.filter((step) => step.rank === report.steps.rank);
  const Steps = largestFirst(
    ofRank.map((step) => [step.step, step.time_ns, []]),
    1,
  );
  await checkTables(page, { ...reportTables(report), Steps });
  await press(page, "Waits", "#tables");
  const [all, listed] = [
    sum(Object.values(report.wait_kinds), Number),
    sum(report.waits, (own) => own.time_ns),
  ];
  if (listed < 0.99 * all)
    assertShows(
      /of all (.*) of waiting/.exec(await textOf(page, "#tables .note"))[1],
      all,
      "waits",
    );
}

// Returns the headings of what the sentences on functions lead to.
export async function checkDiff(page, diff) {
  assert.deepEqual(await textsOf(page, "#findings li"), diff.findings);
  const sides = (await textOf(page, "header span")).split("→");
  ["base", "new"].forEach((key, side) => {
    const [, elapsed, runs, typical] =
      /ranks?, (\S+ \w+)(?: in the mean of (\d+) runs; shown: (\S+ \w+))?/.exec(sides[side]);
    assertShows(elapsed, diff.elapsed_ns[key], "header");
    assertShows(typical ?? elapsed, diff.typical_ns[key], "header");
    assert.equal(Number(runs ?? 1), diff.runs_ns[key].length);
  });
  assert.ok(diff.finding_causes.some((cause) => cause >= 0));
  for (const [index, cause] of diff.finding_causes.entries()) {
    if (cause < 0) continue;
    const { instances, rank } = diff.causes[cause];
    const expected = [instances.base, instances.new].filter((own) => own.rank >= 0);
    const picks = await clickFinding(page, index);
    assert.equal(picks.length, expected.length);
    picks.forEach((pick, side) => assertIs(pick, expected[side], diff.findings[index]));
    assert.equal(instances.new.rank, rank);
  }
  const shown = [];
  for (const [index, name] of diff.finding_functions.entries()) {
    assert.equal(Boolean(name), diff.findings[index].startsWith("A function got"));
    if (!name) continue;
    const subjects = (await clickFinding(page, index)).map((pick) => pick.subject);
    for (const subject of subjects)
      assert.equal(subject.replace(/^(Base|New): /, ""), `A sample in ${name}`);
    shown.push(...subjects);
  }
  await checkTables(page, diffTables(diff));
  return shown;
}
