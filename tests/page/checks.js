// Uses a page as a reader would. usage: node checks.js CHECK FILE [EXPECTED...]
import assert from "node:assert/strict";
import { drawn, withPage } from "./browser.js";

const [check, file, ...expected] = process.argv.slice(2);

async function textOf(page, selector) {
  await drawn(page);
  return page.locator(selector).first().innerText();
}

// The start and the length of the time that shows, in ns.
async function windowOf(page) {
  const units = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 };
  const [from, to] = (await textOf(page, "#window"))
    .split(" to ")
    .map((end) => parseFloat(end) * units[end.split(" ")[1]]);
  return { from, length: to - from };
}

// A point of the first lane, by fractions of its plot.
async function pointAt(page, across, down) {
  const lane = page.locator(".lane").first();
  await lane.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await lane.boundingBox();
  return [x + 84 + across * (width - 84), y + 22 + down * (height - 22)];
}

async function imageOf(page) {
  await drawn(page);
  return page
    .locator(".lane")
    .first()
    .evaluate((canvas) => canvas.toDataURL());
}

const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();

const checks = {
  // Of a run in which rank 0 waits for rank 1 nearly all the time.
  async timeline(page, [site]) {
    const all = await windowOf(page);
    await page.mouse.move(...(await pointAt(page, 0.6, 0.25)));
    assert.match(
      await textOf(page, "#tip"),
      new RegExp(
        `MPI_Recv at ${site} in late_sender\nblocked for \\d+ ms\nfrom rank 1, tag 0, 4 B`,
      ),
    );
    await page.mouse.click(...(await pointAt(page, 0.7, 0.75)));
    assert.match(
      await textOf(page, ".calls tbody"),
      /0\sblocked\sMPI_Recv.*from rank 1.*\s+1\srunning/,
    );
    assert.match(await textOf(page, ".states .legend"), /blocked (4\d|5\d)%/);

    await page.mouse.wheel(0, -600);
    await page.waitForTimeout(200);
    const zoomed = await windowOf(page);
    assert.ok(zoomed.length < all.length / 2);
    await page.mouse.move(...(await pointAt(page, 0.2, 0.5)));
    await page.mouse.down();
    await page.mouse.move(...(await pointAt(page, 0.5, 0.5)));
    await page.mouse.up();
    const dragged = await windowOf(page);
    assert.ok(Math.abs((zoomed.from - dragged.from) / zoomed.length - 0.3) < 0.05);
    await page.keyboard.press("ArrowRight");
    assert.ok((await windowOf(page)).from > dragged.from);
    await page.keyboard.press("+");
    assert.ok((await windowOf(page)).length < zoomed.length * 0.8);
    await page.keyboard.press("0");
    assert.deepEqual(await windowOf(page), all);

    for (const name of ["Messages", "Critical path", "Function", "Light or dark"]) {
      const before = await imageOf(page);
      await press(page, name);
      assert.ok((await imageOf(page)) !== before, name);
    }
    assert.match(await textOf(page, "#timeline .legend"), /MPI_Recv/);
    assert.equal(await textOf(page, ".summary"), "");
  },

  async tables(page) {
    const column = (number) => page.locator(`#tables td:nth-child(${number})`).allInnerTexts();
    await press(page, "calls");
    const counts = (await column(2)).map(Number);
    assert.deepEqual(
      counts,
      counts.toSorted((a, b) => b - a),
    );
    await press(page, "calls");
    assert.deepEqual((await column(2)).map(Number), counts.toReversed());
    await press(page, "function");
    assert.equal((await column(1))[0], "MPI_Allreduce");
    await press(page, "Call sites");
    assert.match((await column(1)).join(), /MPI_Barrier at faults\.c:\d+ in line_up/);

    const all = await windowOf(page);
    await page.locator("#findings button").first().click();
    assert.ok((await windowOf(page)).length < all.length * 0.9);
    assert.match(await textOf(page, ".calls tbody"), /0\sblocked\sMPI_Allreduce/);
  },

  async names(page, [name]) {
    for (const tab of ["Regions", "Files"]) {
      await press(page, tab);
      assert.ok(
        (await textOf(page, "#tables td")).includes(
          name.replaceAll("/", tab === "Files" ? "" : "/"),
        ),
      );
    }
    await press(page, "Region");
    assert.ok((await textOf(page, "#timeline .legend")).includes(name));
    assert.ok((await textOf(page, "#findings")).includes(name));
    assert.ok((await textOf(page, "header")).includes(name));
    assert.equal(await page.locator("img, script").count(), 1);
  },

  async tasks(page) {
    await press(page, "Task type");
    assert.match(
      await textOf(page, "#timeline .legend"),
      /task at openmp\.c:\d+[^]*OpenMP runtime/,
    );
  },

  async deadlock(page) {
    assert.match(await textOf(page, "#findings li"), /^Deadlock: rank 0/);
    assert.equal(await page.locator("#wait-graph path.cycle").count(), 2);
    assert.match(
      await textOf(page, ".calls tbody"),
      /blocked\sMPI_Send at faults.c:\d+ in head_to_head\sto rank 1, tag 0, 4 MiB/,
    );
    assert.match(await textOf(page, ".queued .note"), /^2 sent/);
  },

  async diff(page, [site]) {
    assert.equal(await page.locator(".lane").count(), 2);
    assert.ok((await textOf(page, "#difference")).includes(site));
    const all = await windowOf(page);
    await page.locator("#findings button").first().click();
    assert.ok((await windowOf(page)).length < all.length * 0.9);
  },

  // Prints the command for a closer window.
  async large(page) {
    await page.mouse.move(...(await pointAt(page, 0.5, 0.999)));
    assert.match(await textOf(page, "#tip"), /rank 40[89]\d/);
    await page.locator(".lane").focus();
    for (let i = 0; i < 8; i++) await page.keyboard.press("PageUp");
    await page.keyboard.press("+");
    assert.match(await textOf(page, ".summary"), /summarised/);
    console.log(await textOf(page, ".summary code"));
  },
};

await withPage(file, (page) => checks[check](page, expected));
