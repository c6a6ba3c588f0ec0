// The time steps of the main loop, as a chart.
import { card, colour, element, explainOnHover, freshContext, note } from "./elements.js";
import { counted, duration, whole } from "./text.js";

/**
 * @import { PageRun } from "./answers.js"
 * @import { Picture } from "./picture.js"
 * @import { Search } from "./search.js"
 */

/** @param {PageRun} run @param {Picture | undefined} picture */
export function stepsOf({ report, slow_steps }, picture) {
  const { rank, count, outliers, median_ns } = report.steps;
  const differences = new Map(
    outliers.map(({ index }, i) => [index, slow_steps[i] || "it is slow"]),
  );
  const steps = (picture?.extras ?? [])
    .filter((own) => picture?.data.codes[own.code].kind === "step")
    .map(({ number, begin, end }) => ({
      index: number,
      rank,
      begin_ns: report.begin_ns + begin,
      end_ns: report.begin_ns + end,
      difference: differences.get(number) ?? "",
    }));
  const cut = steps.length < count ? ` These are the ${whole(steps.length)} longest.` : "";
  return {
    steps,
    remark: `Rank ${rank} makes ${counted(count, "step")}, of ${duration(median_ns)} at the median.${cut}`,
  };
}

/** A column of pixels shows the longest of its steps. @param {Search} search @param {PageRun} run */
export function stepsCard(search, run) {
  const { view } = search;
  const { steps, remark } = stepsOf(run, view.pictures[0]);
  if (steps.length === 0) return "";
  const [LEFT, HEIGHT] = [60, 110];
  const canvas = element("canvas", {
    class: "steps",
    role: "img",
    "aria-label": `${remark} The table Steps lists them.`,
  });
  /** @param {(typeof steps)[number]} step */
  const lengthOf = (step) => step.end_ns - step.begin_ns;
  const byLength = [...steps].sort((a, b) => lengthOf(b) - lengthOf(a));
  const pitch = () => (canvas.clientWidth - LEFT) / run.report.steps.count;
  /** @param {number} x */
  const stepAt = (x) =>
    byLength.find(
      (step) => Math.abs(LEFT + (step.index + 0.5) * pitch() - x) <= Math.max(pitch() / 2, 1.5),
    );
  explainOnHover(view, canvas, (x) => {
    const step = stepAt(x);
    return step
      ? [`Step ${step.index}: ${duration(lengthOf(step))}`, step.difference].filter(Boolean)
      : [];
  });
  canvas.addEventListener("click", (event) => {
    const step = stepAt(event.offsetX);
    if (step) search.follow(null, [step]);
  });
  view.watch(
    () => view.looks,
    () => {
      const context = freshContext(canvas, HEIGHT + 16);
      const [most, width] = [lengthOf(byLength[0]), pitch()];
      const [usual, slow] = ["c0", "blocked"].map(colour);
      for (const step of byLength) {
        const height = ((HEIGHT - 6) * lengthOf(step)) / most;
        context.fillStyle = step.difference ? slow : usual;
        context.fillRect(
          LEFT + step.index * width,
          HEIGHT - height,
          Math.max(width - (width > 3 ? 1 : 0), 1),
          height,
        );
      }
      context.fillStyle = colour("soft");
      context.fillText("step 0", LEFT, HEIGHT + 9);
      context.textAlign = "right";
      context.fillText(String(run.report.steps.count - 1), canvas.clientWidth, HEIGHT + 9);
      context.fillText(duration(most), LEFT - 6, 7);
      context.fillText("0", LEFT - 6, HEIGHT - 4);
    },
  );
  return card(
    "Time steps",
    { id: "steps" },
    canvas,
    note(remark, run.slow_steps.length > 0 ? " The slow ones are orange." : ""),
  );
}
