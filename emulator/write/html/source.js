// The lines of the program's source, with their times.
import { card, element, note } from "./elements.js";
import { Table } from "./table.js";
import { duration, orDash } from "./text.js";

/**
 * @import { SourceFile } from "./answers.js"
 * @import { Search } from "./search.js"
 */

/** @param {Search} search @param {SourceFile[]} files */
export function sourceCard(search, files) {
  if (files.length === 0) return "";
  const parts = files.map(({ path, name, doubt, lines }, i) => {
    const table = new Table(
      search.view,
      `source${i}`,
      [
        ["line", (line) => line.number, String],
        ["own time", (line) => line.own_ns, orDash(duration)],
        ["in what it calls", (line) => line.below_ns, orDash(duration)],
        ["its MPI calls", (line) => line.mpi_ns, orDash(duration)],
        ["blocked", (line) => line.blocked_ns, orDash(duration)],
        ["source", (line) => line.text],
      ],
      lines,
      {
        remark: doubt,
        follow: ({ number }) =>
          search.follow({
            title: `${name}:${number}`,
            key: "frame",
            values: [`${name}:${number}`],
          }),
      },
    );
    return element(
      "details",
      i === 0 ? { open: "" } : {},
      element("summary", {}, path),
      table.node,
    );
  });
  return card(
    "Source",
    { id: "source" },
    ...parts,
    note(
      "Only lines that have time show, with three on either side. Times are summed over the threads.",
    ),
  );
}
