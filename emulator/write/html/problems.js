// What is wrong with a job: the problems that `weft check` finds, and the last call paths of one that broke off.
import { button, card, element, note } from "./elements.js";
import { counted, rankList } from "./text.js";

/**
 * @import { PathTreeRow, Problem, Verdict } from "./answers.js"
 * @import { Follow } from "./search.js"
 */

/** @param {Problem} problem @param {Follow} follow */
function problemItem({ severity, text, count, calls }, follow) {
  const links = calls.slice(0, 8).map(({ call, site, ranks }) => {
    const title = site === "unknown" ? call : `${call} at ${site}`;
    const at = site === "unknown" ? {} : { key: /** @type {const} */ ("frame"), values: [site] };
    const rank = ranks.length === 1 ? ranks[0] : undefined;
    return button(`${title}, ${rank === undefined ? "ranks" : "rank"} ${rankList(ranks)}`, () =>
      follow({ title, call, rank, ...at }),
    );
  });
  return element(
    "li",
    {},
    element("b", { class: severity }, severity === "error" ? "Error: " : "Warning: "),
    `${text}${count > 1 ? ` This happens ${counted(count, "time")}.` : ""}`,
    element("div", { class: "choice" }, ...links),
  );
}

/** @param {Verdict} verdict @param {Follow} follow */
export const problemsCard = ({ findings, problems }, follow) =>
  card(
    "Errors in the use of MPI",
    { id: "problems" },
    element("p", {}, findings.join(" ")),
    problems.length > 0
      ? element("ul", {}, ...problems.map((problem) => problemItem(problem, follow)))
      : "",
  );

/** @param {PathTreeRow[]} rows */
export function pathTreeCard(rows) {
  if (rows.length === 0) return "";
  /** @param {"th" | "td"} tag @param {string[]} texts */
  const row = (tag, texts) => element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
  const table = element(
    "table",
    {},
    element("thead", {}, row("th", ["ranks", "function, and what it calls", "site"])),
    element("tbody", {}, ...rows.map((own) => row("td", [own.ranks, own.function, own.site]))),
  );
  return card(
    "Call paths at the end",
    { id: "path-tree", class: "wide" },
    element(
      "div",
      { class: "scroll", tabindex: 0, role: "group", "aria-label": "Call paths at the end" },
      table,
    ),
    note("At each fork, the branch with the fewest ranks comes first."),
  );
}
