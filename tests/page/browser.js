// Opens a page in headless Chromium, and fails on any console error or request.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export async function withPage(file, use, options = {}) {
  const executablePath =
    process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  const browser = await chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic"],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
    const url = pathToFileURL(file).href;
    const troubles = [];
    page.on("console", (message) => troubles.push(message.text()));
    page.on("pageerror", (error) => troubles.push(error.stack));
    page.on("dialog", (dialog) => troubles.push(dialog.message()));
    page.on("request", (request) => request.url() === url || troubles.push(request.url()));
    await page.goto(url);
    await page.waitForSelector("#findings").catch(() => assert.fail(troubles.join("\n")));
    await drawn(page);
    await use(page);
    assert.deepEqual(troubles, []);
  } finally {
    await browser.close();
  }
}

export const drawn = (page) =>
  page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
