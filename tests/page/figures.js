// usage: node figures.js PAGE ANSWER.json [TABLES.json]
// TABLES.json has rows of the CSV export. Without it, the answer is a diff's.
import { readFileSync } from "node:fs";
import { withPage } from "./browser.js";
import { checkDiff, checkReport } from "./table_figures.js";
import { checkTimeline } from "./timeline_figures.js";

const [file, ...others] = process.argv.slice(2);
const [answer, tables] = others.map((name) => JSON.parse(readFileSync(name, "utf8")));

await withPage(file, async (page) => {
  if (!tables) return console.log(JSON.stringify(await checkDiff(page, answer)));
  await checkReport(page, answer, tables.steps);
  await checkTimeline(page, answer, tables);
});
