// Compares a timeline's tips, searches and ranges with the CSV of the whole run.
// Each rank has one thread.
import assert from "node:assert/strict";
import { assertShows, figureOf, follow, plotOf, textOf, textsOf, tipAt } from "./reader.js";

const ROWS = 11;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const spreadOver = (items, count) =>
  items.filter((_, i) => i % Math.ceil(items.length / count) === 0);

class Timeline {
  constructor(page, report) {
    this.page = page;
    this.sites = report.sites;
    this.ranks = report.by_rank.map(({ rank }) => rank);
    [this.begin, this.end] = [report.begin_ns, report.begin_ns + report.elapsed_ns];
  }

  inside(begin, end) {
    return [begin, end].map((time) => clamp(time, this.begin, this.end));
  }

  async zoomTo(rank, begin, end, messages) {
    this.length = clamp(2 * (end - begin), 50, this.end - this.begin);
    this.from = clamp((begin + end - this.length) / 2, this.begin, this.end - this.length);
    this.rows = Math.min(ROWS, this.ranks.length);
    this.top = clamp(this.ranks.indexOf(rank) - 5, 0, this.ranks.length - this.rows);
    await follow(this.page, {
      time: [this.from - this.begin, this.length],
      rows: [this.top, this.rows],
      messages,
    });
  }

  // In fractions of the plot.
  pointOf(rank, time) {
    return [
      (time - this.from) / this.length,
      (this.ranks.indexOf(rank) - this.top + 0.5) / this.rows,
    ];
  }
}

// Returns whether the call shows by itself.
async function checkCall(timeline, call, isSummarised) {
  const [begin, end] = timeline.inside(call.begin_ns, call.end_ns);
  await timeline.zoomTo(call.rank, begin, end, false);
  const lines = await tipAt(timeline.page, ...timeline.pointOf(call.rank, (begin + end) / 2));
  const context = `${JSON.stringify(call)} ${lines.join(" | ")}`;
  assert.match(lines.at(-1), new RegExp(`^rank ${call.rank} on `), context);
  const [length, parts] = lines[1].split(": ");
  if (lines[0] === "Short calls and code, summed") {
    assert.ok(isSummarised && figureOf(length).value >= 0.99 * call.time_ns, context);
    return false;
  }
  const sites = timeline.sites.filter(
    (own) => own.function === call.function && own.site === (call.site || "unknown"),
  );
  assert.ok(
    sites.some(({ name }) => [call.function, `${call.function} at ${name}`].includes(lines[0])),
    context,
  );
  assertShows(length, call.time_ns, context);
  assertShows(/blocked for ([^,]+)/.exec(parts)?.[1] ?? "–", call.blocked_ns, context);
  assertShows(/overhead for (.+)/.exec(parts)?.[1] ?? "–", call.time_ns - call.blocked_ns, context);
  const cut = /cut by the window, which has (.+) of it/.exec(lines.join("\n"));
  assert.equal(cut !== null, end - begin < call.time_ns, context);
  if (cut) assertShows(cut[1], end - begin, context);
  return true;
}

// Returns false if another arrow passes so near that either may show.
async function checkMessage(timeline, message, all) {
  const { from, to, sent_ns, received_ns } = message;
  const [begin, end] = timeline.inside(sent_ns, received_ns);
  await timeline.zoomTo(from, begin, end, true);
  const { width, height } = await plotOf(timeline.page);
  const endsOf = (own) => [
    ...timeline.pointOf(own.from, own.sent_ns),
    ...timeline.pointOf(own.to, own.received_ns),
  ];
  const [x0, y0, x1, y1] = endsOf(message);
  const part = (begin + 0.3 * (end - begin) - sent_ns) / (received_ns - sent_ns);
  const [x, y] = [x0 + part * (x1 - x0), y0 + part * (y1 - y0)];
  const isNear = (other) => {
    const [ax, ay, bx, by] = endsOf(other).map((at, i) =>
      i % 2 ? (at - y) * height : (at - x) * width,
    );
    const along = clamp(
      (ax * (ax - bx) + ay * (ay - by)) / ((bx - ax) ** 2 + (by - ay) ** 2),
      0,
      1,
    );
    return Math.hypot(ax + along * (bx - ax), ay + along * (by - ay)) < 1.5;
  };
  if (y < 0 || y > 1 || all.filter(isNear).length > 1) return false;
  const lines = await tipAt(timeline.page, x, y);
  const context = `${JSON.stringify(message)} ${lines.join(" | ")}`;
  assert.equal(lines[0], `Message from rank ${from} to rank ${to}`, context);
  const [, bytes, tag, flight] = /(.+), tag (\d+), received after (.+)/.exec(lines[1]);
  [bytes, tag, flight].forEach((text, i) =>
    assertShows(text, [message.bytes, message.tag, received_ns - sent_ns][i], context),
  );
  assert.equal(/^cut by the window/.test(lines[2]), end - begin < received_ns - sent_ns, context);
  return true;
}

async function checkMessages(timeline, all) {
  const { page, ranks, begin, end } = timeline;
  const messages = all.filter(
    (own) =>
      own.received_ns > begin &&
      own.sent_ns < end &&
      ranks.includes(own.from) &&
      ranks.includes(own.to),
  );
  const cut = messages.filter((own) => own.sent_ns < begin || own.received_ns > end);
  let read = 0;
  for (const message of [...spreadOver(messages, 6), ...spreadOver(cut, 3)])
    read += await checkMessage(timeline, message, messages);
  assert.ok(read > 0);
  const { from, to } = messages[0];
  await follow(page, { lit: { title: "pair", rank: from, receiver: to } });
  const count = messages.filter((own) => own.from === from && own.to === to).length;
  assertShows(/([\d,]+) instance/.exec(await textOf(page, "#found"))[1], count, "arrows");
}

async function checkWholeRange({ page, ranks }, { elapsed_ns, by_rank }) {
  await follow(page, {
    range: { side: 0, firstRow: 0, lastRow: ranks.length - 1, from: 0, to: elapsed_ns },
  });
  const keys = (await textsOf(page, "#range .legend span")).join("\n");
  for (const [state, key] of [
    ["overhead", "overhead_ns"],
    ["blocked", "blocked_ns"],
  ]) {
    const time = by_rank.reduce((sum, own) => sum + own[key], 0);
    assertShows(new RegExp(`${state} (.+) \\(`).exec(keys)?.[1] ?? "–", time, state);
  }
}

export async function checkTimeline(page, report, tables) {
  const timeline = new Timeline(page, report);
  const isSummarised = (await textOf(page, ".summary")) !== "";
  const calls = tables.calls.filter((call) => {
    const [begin, end] = timeline.inside(call.begin_ns, call.end_ns);
    return (
      end - begin > 4 && timeline.ranks.includes(call.rank) && !/Init|Finalize/.test(call.function)
    );
  });
  const longest = calls.toSorted((a, b) => b.time_ns - a.time_ns).slice(0, 3);
  const waiting = calls.filter((call) => call.blocked_ns > 0);
  const cut = calls.filter((call) => call.begin_ns < timeline.begin || call.end_ns > timeline.end);
  let whole = 0;
  for (const call of [
    ...longest,
    ...spreadOver(calls, 7),
    ...spreadOver(waiting, 5),
    ...spreadOver(cut, 3),
  ])
    whole += await checkCall(timeline, call, isSummarised);
  assert.ok(whole > 0);
  if (!isSummarised) await checkMessages(timeline, tables.messages);
  await checkWholeRange(timeline, report);
  console.log(JSON.stringify({ isSummarised, cut: cut.length }));
}
