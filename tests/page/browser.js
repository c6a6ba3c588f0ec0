// Opens a page in a headless browser, and fails on any console error or request.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const BROWSERS = {
  chromium: { browser: "chrome", args: ["--no-sandbox", "--disable-gpu", "--disable-quic"] },
  "firefox-esr": { browser: "firefox" },
};

export async function withPage(file, use, { browser: name = "chromium", ...viewport } = {}) {
  const executablePath = execFileSync("which", [name]).toString().trim();
  const browser = await puppeteer.launch({ executablePath, ...BROWSERS[name] });
  try {
    const page = await browser.newPage();
    await page.setViewport({ width: 1400, height: 900, ...viewport });
    const url = pathToFileURL(file).href;
    const troubles = [];
    page.on("console", (message) => troubles.push(message.text()));
    page.on("pageerror", (error) => troubles.push(error.stack));
    page.on("dialog", (dialog) => troubles.push(dialog.message()));
    page.on("request", (request) => {
      const [wanted] = request.url().split("#");
      if (wanted !== url && !wanted.startsWith("data:")) troubles.push(wanted);
    });
    await page.goto(url);
    await shown(page).catch(() => assert.fail(troubles.join("\n")));
    await use(page);
    assert.deepEqual(troubles, []);
  } finally {
    await browser.close();
  }
}

export async function shown(page) {
  await page.waitForSelector("#findings");
  await drawn(page);
}

export const drawn = (page) =>
  page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
