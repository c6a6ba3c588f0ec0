// The flame graph: each function below its caller, as wide as its time with all that it calls.
import { button, choice, element, note } from "./elements.js";
import { parseQuery } from "./search.js";
import { duration, percent } from "./text.js";

/**
 * @import { FlameNode, PageRun } from "./answers.js"
 * @import { Search } from "./search.js"
 */

const FRAME_HEIGHT = 22;

/** The callers of the root, and all below it that are wide enough. @param {FlameNode[]} nodes @param {number[][]} callees @param {number} root */
function layOut(nodes, callees, root) {
  /** @type {{id: number, left: number, width: number, depth: number}[]} */
  const frames = [];
  for (let id = root; id >= 0; id = nodes[id].caller)
    frames.unshift({ id, left: 0, width: 1, depth: 0 });
  frames.forEach((frame, depth) => (frame.depth = depth));
  for (let next = frames.length - 1; next < frames.length; next++) {
    let { left } = frames[next];
    for (const id of callees[frames[next].id]) {
      const width = nodes[id].time_ns / nodes[root].time_ns;
      if (width >= 0.003) frames.push({ id, left, width, depth: frames[next].depth + 1 });
      left += width;
    }
  }
  return frames;
}

/** @param {Search} search @param {PageRun} run */
export function flameCard(search, { flame: nodes, report }) {
  if (nodes.length < 2) return "";
  const { view } = search;
  /** @type {number[][]} */
  const callees = nodes.map(() => []);
  nodes.forEach(({ caller }, id) => callees[caller]?.push(id));
  for (const ids of callees) ids.sort((a, b) => nodes[b].time_ns - nodes[a].time_ns);
  const rootId = () => (nodes[view.flameRoot] ? view.flameRoot : 0);
  /** @param {FlameNode} node */
  const describe = ({ name, time_ns, caused_ns }) =>
    `${name}: ${duration(time_ns)} (${percent(time_ns / nodes[0].time_ns)}), and causes ${caused_ns > 0 ? duration(caused_ns) : "no"} waiting`;

  const colours = choice(view, "flameColour", ["Code or MPI", "Waiting caused"]);
  const [graph, readout] = [
    element("div", { class: "flame" }),
    element("span", { role: "status" }),
  ];
  const instances = button("Its instances", () => {
    const { name: title, is_mpi } = nodes[rootId()];
    search.follow({ title, key: is_mpi ? "call" : "frame", values: [title] });
  });
  view.watch(
    () => [rootId(), colours.chosen(), view.query],
    () => {
      const { hasWords, fits } = parseQuery(view.query);
      const frames = layOut(nodes, callees, rootId());
      const hadFocus = graph.contains(document.activeElement);
      const buttons = frames.map(({ id, left, width, depth }) => {
        const node = nodes[id];
        const heat = node.caused_ns / (nodes[0].caused_ns || 1);
        const fill =
          colours.chosen() === "Waiting caused"
            ? `hsl(20 ${Math.round(90 * Math.sqrt(heat))}% ${Math.round(90 - 28 * heat)}%)`
            : node.is_mpi
              ? "#f0c241"
              : "#a9d0ec";
        return button(node.name, () => view.jump(() => (view.flameRoot = id)), {
          title: describe(node),
          "aria-label": describe(node),
          class: hasWords && fits(node.name) ? "lit" : "",
          style: `left: ${100 * left}%; width: ${100 * width}%; top: ${depth * FRAME_HEIGHT}px; background: ${fill}`,
        });
      });
      graph.replaceChildren(...buttons);
      graph.style.height = `${(Math.max(...frames.map(({ depth }) => depth)) + 1) * FRAME_HEIGHT}px`;
      if (hadFocus) buttons[frames.findIndex(({ id }) => id === rootId())].focus();
      readout.textContent = describe(nodes[rootId()]);
      instances.hidden = rootId() === 0;
    },
  );
  const outside =
    report.sampling.samples > 0 ? "the CPU time of the samples" : "the code between the calls";
  const estimate = report.code_causes.some((cause) => cause.function)
    ? " Waiting that the samples cannot pin on a function is divided among the calls by estimate."
    : "";
  return element(
    "section",
    { id: "flame" },
    element("div", { class: "bar" }, element("h2", {}, "Flame graph"), colours.node),
    graph,
    element("p", {}, readout, " ", instances),
    note(
      `Widths are ${outside} and the time in MPI, summed over the threads. Click a function to zoom to it.${estimate}`,
    ),
  );
}
