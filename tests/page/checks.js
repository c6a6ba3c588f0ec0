// Uses a page as a reader would. usage: node checks.js CHECK[,CHECK...] WITH FILE [EXPECTED...]
// WITH is a key of SETUPS.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import axe from "axe-core";
import { drawn, shown, withPage } from "./browser.js";
import * as reader from "./reader.js";

const { buttonOf, figureOf, follow, pointAt, press, rowsOf, selectionOf } = reader;
const { textOf, textsOf, tipAt, windowOf } = reader;

const SETUPS = {
  chromium: {},
  firefox: { browser: "firefox-esr" },
  touch: { width: 420, height: 860, hasTouch: true, isMobile: true },
};
const [names, setup, file, ...expected] = process.argv.slice(2);

async function imageOf(page) {
  await drawn(page);
  return page.$eval(".lane", (canvas) => canvas.toDataURL());
}

async function pick(page, across, down) {
  const point = await pointAt(page, across, down);
  await (page.viewport().hasTouch ? page.touchscreen.tap(...point) : page.mouse.click(...point));
}

async function drag(page, from, to) {
  const [start, end] = [await pointAt(page, ...from), await pointAt(page, ...to)];
  if (page.viewport().hasTouch) {
    const finger = await page.touchscreen.touchStart(...start);
    await finger.move(...end);
    // A finger that leaves while it moves starts a fling, and the next tap would only stop that.
    await setTimeout(150);
    await finger.end();
  } else {
    await page.mouse.move(...start);
    await page.mouse.down();
    await page.mouse.move(...end);
    await page.mouse.up();
  }
}

async function zoomByGesture(page) {
  const [near, far, other] = await Promise.all(
    [0.55, 0.9, 0.45].map((at) => pointAt(page, at, 0.5)),
  );
  if (!page.viewport().hasTouch) {
    await page.mouse.move(...near);
    return page.mouse.wheel({ deltaY: -600 });
  }
  const fingers = [
    await page.touchscreen.touchStart(...other),
    await page.touchscreen.touchStart(...near),
  ];
  await fingers[1].move(...far);
  for (const finger of fingers) await finger.end();
}

async function keys(page, ...names) {
  for (const name of names) await page.keyboard.press(name);
  await drawn(page);
}

const cursorOf = async (page) => figureOf(await textOf(page, ".calls h2 span")).value;
const untilWindowIsNot = (page, text) =>
  page.waitForFunction((old) => document.getElementById("window").textContent !== old, {}, text);

const checks = {
  // Of a run in which rank 0 waits for rank 1 nearly all the time.
  async smoke(page, [site]) {
    const [all, allText] = [await windowOf(page), await textOf(page, "#window")];
    await press(page, "Messages");
    await pick(page, 0.6, 0.25);
    const [call] = await selectionOf(page);
    assert.equal(call.subject, `MPI_Recv at ${site} in late_sender`);
    assert.match(call.Length, /^\d+ ms: blocked for \d+ ms, then MPI overhead for/);
    assert.match(call.Arguments, /^from rank 1, tag 0, 4 B/);
    assert.equal(call.Partner, "waits for rank 1 (late sender)");
    assert.match(call.Cause, /caused by rank 1/);
    assert.ok(call["Call path"].startsWith(`${site} in late_sender`));
    assert.match(
      await textOf(page, ".calls tbody"),
      /0\s+blocked\s+MPI_Recv.*from rank 1.*\s+1\s+running/,
    );
    assert.match(await textOf(page, ".states .legend"), /blocked (4\d|5\d)%/);

    await zoomByGesture(page);
    await untilWindowIsNot(page, allText);
    await page.waitForFunction(() => location.hash.includes("time="));
    const zoomed = await windowOf(page);
    assert.ok(zoomed.length < all.length * 0.9);
    await drag(page, [0.2, 0.5], [0.3, 0.5]);
    assert.ok(Math.abs((zoomed.from - (await windowOf(page)).from) / zoomed.length - 0.1) < 0.03);
    assert.deepEqual(await selectionOf(page), [call]);

    await press(page, "All");
    assert.deepEqual(await windowOf(page), all);
    await press(page, "Select a range");
    await drag(page, [0.5, 0.25], [0.75, 0.25]);
    const [, length] = /^(.*) of rank 0, from/.exec(await textOf(page, "#range h3"));
    assert.ok(Math.abs(figureOf(length).value / all.length - 0.25) < 0.02);
    const [[name, count, time, share]] = await rowsOf(page, "#range");
    assert.deepEqual([name.includes(site), count, time, share], [true, "1", length, "100%"]);

    await page.type("#timeline input", "recv rank 0");
    assert.match(await textOf(page, "#found"), /^1 of 1 instance, \d+ ms in all/);
    assert.deepEqual(
      (await rowsOf(page, "#tables")).map(([function_]) => function_),
      ["MPI_Recv"],
    );
    await press(page, "Clear");
    for (const name of ["Messages", "Critical path", "Function", "Light or dark"]) {
      const before = await imageOf(page);
      await press(page, name);
      assert.ok((await imageOf(page)) !== before, name);
    }
    assert.match(await textOf(page, "#timeline .legend"), /MPI_Recv/);
    assert.equal(await textOf(page, ".summary"), "");

    await press(page, "Ranks", "#tables");
    await press(page, "+");
    const viewOf = () =>
      textsOf(page, "#window, #selection, #range h3, #tables th, #timeline .legend");
    const before = await viewOf();
    await page.reload();
    await shown(page);
    assert.deepEqual(await viewOf(), before);
    await page.evaluate(() => history.back());
    await untilWindowIsNot(page, before[0]);
    assert.deepEqual(await windowOf(page), all);
  },

  // Of the same run.
  async pointer(page) {
    await follow(page, { messages: false });
    await pick(page, 0.8, 0.25);
    const [cursor, [before]] = [await cursorOf(page), (await tipAt(page, 0.3, 0.25)).slice(-1)];
    await keys(page, "+");
    assert.notEqual((await textsOf(page, "#tip div")).at(-1), before);
    await press(page, "+");
    const { from, length } = await windowOf(page);
    assert.ok(Math.abs((cursor - from) / length - 0.8) < 0.03);
    const [x, y] = await pointAt(page, 0, 0.75);
    await page.mouse.click(x - 20, y);
    assert.match((await selectionOf(page))[0].Rank, /^rank 1 /);
    assert.ok(Math.abs((await cursorOf(page)) - cursor) < length / 100);
  },

  async keyboard(page) {
    await follow(page, { time: "damaged", selected: [{ side: 9 }] });
    await page.focus(".lane");
    await keys(page, "Enter");
    assert.match((await selectionOf(page))[0].subject, /^MPI_Recv/);
    await keys(page, "j");
    assert.match((await selectionOf(page))[0].Length, /^\d+ ms: running/);
    await keys(page, "l");
    assert.match((await selectionOf(page))[0].subject, /^MPI_Send/);
    await keys(page, "[", ",", ",", "]");
    assert.match(await textOf(page, "#range h3"), /of rank 1, from/);
    await page.focus(".traffic canvas");
    await keys(page, "ArrowDown", "ArrowDown");
    assert.equal(
      await textOf(page, ".traffic [role=status]"),
      "From rank 1 to rank 0: 1 message, 4 B",
    );
    await (await buttonOf(page, "MPI_Recv", "#tables")).focus();
    await keys(page, "Enter");
    assert.match(await textOf(page, "#found"), /^MPI_Recv: 1 of 1 instance/);
  },

  async accessible(page) {
    await page.evaluate(axe.source);
    await pick(page, 0.5, 0.25);
    await keys(page, "[", ".", "]");
    await page.type("#timeline input", "MPI");
    for (const theme of ["light", "dark"]) {
      const { violations } = await page.evaluate(() => globalThis.axe.run());
      const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
      assert.deepEqual(
        serious.map(({ id, nodes }) => `${theme}: ${id} ${nodes[0].html}`),
        [],
      );
      await press(page, "Light or dark");
    }
    await press(page, "Clear");
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  },

  async tables(page) {
    const column = async (number) => (await rowsOf(page, "#tables")).map((row) => row[number]);
    await press(page, "calls");
    const counts = (await column(1)).map(Number);
    assert.deepEqual(
      counts,
      counts.toSorted((a, b) => b - a),
    );
    await press(page, "calls");
    assert.deepEqual((await column(1)).map(Number), counts.toReversed());
    await page.$eval("#tables .scroll", (node) => {
      node.style.height = "80px";
      node.scrollTop = 30;
    });
    await press(page, "Call sites");
    assert.match((await column(0)).join(), /MPI_Barrier at faults\.c:\d+ in line_up/);
    await press(page, "state");
    await pick(page, 0.3, 0.5);
    await press(page, "Functions");
    assert.deepEqual((await column(1)).map(Number), counts.toReversed());
    assert.equal(await page.$eval("#tables .scroll", (node) => node.scrollTop), 30);
    assert.equal(await textOf(page, ".calls [aria-sort]"), "state");
  },

  async search(page) {
    const stepThrough = async (order) => {
      await follow(page, { search: "allreduce", order });
      const spans = [];
      for (let step = 0; step < 4; step++) {
        await press(page, "Next");
        const [{ Selected, Length }] = await selectionOf(page);
        spans.push([reader.spanOf(Selected).from, figureOf(Length.split(":")[0]).value]);
      }
      return spans;
    };
    const begins = (await stepThrough("by time")).map(([begin]) => begin);
    assert.deepEqual(
      begins,
      begins.toSorted((a, b) => a - b),
    );
    const lengths = (await stepThrough("by length")).map(([, length]) => length);
    assert.deepEqual(
      lengths,
      lengths.toSorted((a, b) => b - a),
    );
    const [[, calls, time]] = await rowsOf(page, "#tables");
    assert.equal(await textOf(page, "#found"), `4 of ${calls} instances, ${time} in all`);
    await follow(page, {});
  },

  // Of a run in which the function makes the others wait, at the site.
  async code(page, [site, name]) {
    const frame = async () =>
      (await buttonOf(page, name, "#flame")).evaluate((node) => [
        node.title,
        node.style.background,
      ]);
    const [title, plain] = await frame();
    assert.match(title, /and causes [\d.]+ ms waiting/);
    await press(page, "Waiting caused");
    assert.notEqual((await frame())[1], plain);
    const line = (await rowsOf(page, "#source")).find(([number]) => number === site.split(":")[1]);
    assert.match(line[5], /MPI_Allreduce/);
    await press(page, "Call sites");
    const row = (await rowsOf(page, "#tables")).find(([own]) => own.includes(`at ${site} `));
    assert.deepEqual(line.slice(3, 5), row.slice(2, 4));
  },

  async polls(page) {
    await follow(page, { messages: false });
    assert.match(
      (await tipAt(page, 0.5, 0.25)).join("\n"),
      /^MPI_Test.*\n\d+ ms: blocked.*\na loop of polls/,
    );
  },

  async noSource(page) {
    assert.equal(await page.$("#source"), null);
  },

  async names(page, [name]) {
    for (const tab of ["Regions", "Files"]) {
      await press(page, tab);
      const own = name.replaceAll("/", tab === "Files" ? "" : "/");
      assert.ok((await textOf(page, "#tables td")).includes(own));
    }
    await press(page, "Region");
    for (const part of ["#timeline .legend", "#findings", "header"])
      assert.ok((await textOf(page, part)).includes(name));
    assert.equal((await page.$$("img, script")).length, 1);
  },

  async tasks(page) {
    await press(page, "Task type");
    assert.match(
      await textOf(page, "#timeline .legend"),
      /task at openmp\.c:\d+[^]*OpenMP runtime/,
    );
  },

  async deadlock(page) {
    assert.match(readFileSync(file, "utf8"), /<div id="plain"><p>Deadlock: rank 0/);
    assert.match(await textOf(page, "#findings li"), /^Deadlock: rank 0/);
    assert.equal((await page.$$("#wait-graph path.cycle")).length, 2);
    assert.match(await textOf(page, "#wait-graph li"), /^rank 0 for 1\sMPI_Send at faults.c:\d+/);
    assert.match(await textOf(page, "#path-tree"), /0, 1\s+main[^]*head_to_head/);
    assert.match(await textOf(page, "#problems"), /Error: Deadlock/);
    assert.match(
      await textOf(page, ".calls tbody"),
      /blocked\s+MPI_Send at faults.c:\d+ in head_to_head\s+to rank 1, tag 0, 4 MiB/,
    );
    assert.match(await textOf(page, ".queued .note"), /^2 sent/);
    await page.click("#findings button");
    assert.match((await selectionOf(page))[0].subject, /^MPI_Send/);
    await press(page, "All");
    // The trace ends as the later of the two enters its call.
    for (const down of [0.25, 0.75]) {
      await pick(page, 0.97, down);
      const [{ subject, Cut }] = await selectionOf(page);
      assert.deepEqual([subject.split(" ")[0], Cut], ["MPI_Send", "it never returns"]);
    }
  },

  // Of a ring. Prints the command for a closer window.
  async large(page) {
    assert.match((await tipAt(page, 0.5, 0.999)).at(-1), /rank 40[89]\d/);
    await page.focus(".lane");
    await keys(page, ...Array(8).fill("PageUp"), "+");
    assert.match(await textOf(page, ".summary"), /summarised/);
    console.log(await textOf(page, ".summary code"));
    await page.focus(".traffic canvas");
    await keys(page, "ArrowDown", "Enter", "Enter", "ArrowRight");
    const [, from, to] = /^From rank (\d+) to rank (\d+): 40 messages/.exec(
      await textOf(page, ".traffic [role=status]"),
    );
    assert.equal(to - from, 1);
  },

  // For the benchmark: from the request for the file until the page has answered a key.
  async seconds(page) {
    await page.focus(".lane");
    await keys(page, "+");
    console.log((await page.evaluate(() => performance.now())) / 1000);
  },
};

await withPage(
  file,
  async (page) => {
    for (const name of names.split(",")) await checks[name](page, expected);
  },
  SETUPS[setup],
);
